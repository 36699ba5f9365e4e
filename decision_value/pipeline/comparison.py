"""Two model versions on the matches that neither saw."""

from typing import NamedTuple

import polars as pl

from decision_value.analysis import bootstrap, measures
from decision_value.analysis.scorecard import comparison_table
from decision_value.errors import StoreError
from decision_value.results import Results
from decision_value.store.manifests import Split


def _shared(first: Results, second: Results) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Both versions' decisions, row for row, and the held-out matches that both valued from the same content."""
    # Format 1 hashed a match's content in another way.
    same_hashing = (first.manifest.code is None) == (second.manifest.code is None)
    ours, theirs = (results.table("matches").filter(split=Split.HELD_OUT) for results in (first, second))
    matches = ours.join(theirs, on=["match_id", "content_hash"] if same_hashing else ["match_id"], how="semi")
    if matches.is_empty():
        raise StoreError(
            f"No valued match is held out from both {first.version} and {second.version}, so they cannot be compared."
        )
    keys = ["match_id", "action_id", "event_id"]
    ours = first.decisions.join(matches, on="match_id", how="semi").join(second.decisions, on=keys, how="semi")
    return ours.sort(keys), second.decisions.join(ours, on=keys, how="semi").sort(keys), matches


def compare(first: Results, second: Results, names: tuple[str, str]) -> pl.DataFrame:
    """Paired differences, first minus second, by season and metric."""
    same_reward = first.settings.reward == second.settings.reward
    return comparison_table(*_shared(first, second), names, same_reward)


class Contest(NamedTuple):
    """Correlations with later xG in the possession, which neither model defines."""

    challenger: float
    champion: float
    low: float | None  # of the difference
    high: float | None
    matches: int

    def won(self, margin: float) -> bool:
        return self.challenger >= self.champion - margin


def contest(challenger: Results, champion: Results) -> Contest:
    *tables, matches = _shared(challenger, champion)
    new, old = (measures.later_xg_correlation(table, "dv")[0] for table in tables)
    _, low, high = bootstrap.summarise(new - old)
    return Contest(float(new[0]), float(old[0]), low, high, len(matches))

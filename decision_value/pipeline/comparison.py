"""Two model versions on the matches that neither saw."""

from typing import NamedTuple

import polars as pl

from decision_value.analysis import bootstrap, measures
from decision_value.analysis.scorecard import comparison_table
from decision_value.errors import StoreError
from decision_value.pipeline import values
from decision_value.pipeline.steps import Task
from decision_value.store.home import Home


def _shared(home: Home, versions: tuple[str, str]) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """Both versions' decisions, row for row, in held-out matches that both valued from the same content."""
    tasks = [Task(home, version) for version in versions]
    if missing := [task.version for task in tasks if not task.artefact(values.matches).record()]:
        raise StoreError(f"Model {missing[0]} has no tables yet.")
    first, second = (task.table(values.matches).filter(split="held_out") for task in tasks)
    matches = first.join(second, on=["match_id", "content_hash"], how="semi")
    if matches.is_empty():
        raise StoreError(
            f"No valued match is held out from both {versions[0]} and {versions[1]}, so they cannot be compared."
        )
    tables = [task.table(values.decisions).join(matches, on="match_id", how="semi") for task in tasks]
    return [table.sort("match_id", "action_id") for table in tables], matches


def compare(home: Home, versions: tuple[str, str], names: tuple[str, str]) -> pl.DataFrame:
    """Paired differences, first minus second, by season and metric."""
    (first, second), matches = _shared(home, versions)
    same_reward = len({Task(home, version).settings.reward for version in versions}) == 1
    return comparison_table(first, second, matches, names, same_reward)


class Contest(NamedTuple):
    """Correlations with later xG in the possession, which neither model defines."""

    challenger: float
    champion: float
    low: float | None  # of the difference
    high: float | None
    matches: int

    def won(self, margin: float) -> bool:
        return self.challenger >= self.champion - margin


def contest(home: Home, challenger: str, champion: str) -> Contest:
    tables, matches = _shared(home, (challenger, champion))
    new, old = (measures.later_xg_correlation(table, "dv")[0] for table in tables)
    return Contest(float(new[0]), float(old[0]), *bootstrap.summarise(new - old)[1:], len(matches))

"""Model versions on the matches that none of them saw."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from decision_value.errors import StoreError
from decision_value.estimation import bootstrap
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.results import Results
from decision_value.scorecard import measures
from decision_value.scorecard.scoring import comparison_table
from decision_value.store.manifests import Split
from decision_value.store.snapshots import Snapshot


def _shared(first: Results, second: Results) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Both versions' decisions, row for row, and the held-out matches that both valued from the same content."""
    # A match's hash is of what is read from it, and each format reads more.
    same_hashing = first.manifest.format == second.manifest.format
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


class SharedScores(NamedTuple):
    """One version's scores, and the matches that they were measured on."""

    metrics: dict[str, float]
    description: str
    matches: list[dict[str, Any]]


_SCORED = ["match_id", "action_id", "episode", "type", "restart", "view", "dv", "net_xg", "later_xg"]
_NAMED = ["match_id", "competition", "season", "home_team", "away_team", "content_hash"]


def _scores(decisions: pl.DataFrame, matches: pl.DataFrame) -> SharedScores:
    metrics = {"held_out/matches": float(len(matches)), "held_out/decisions": float(len(decisions))}
    for measure in (measures.net_xg_correlation, measures.later_xg_correlation):
        figures = zip(("", "_low", "_high"), bootstrap.summarise(measure(decisions, "dv")[0]), strict=True)
        metrics |= {f"held_out/{measure.__name__}{end}": value for end, value in figures if value is not None}
    dv, counted = decisions["dv"].to_numpy(), decisions["net_xg"].to_numpy()
    metrics |= {"held_out/mean_dv": float(dv.mean()), "held_out/mean_net_xg": float(counted.mean())}
    metrics["held_out/squared_error"] = float(np.mean((dv - counted) ** 2))
    seasons = matches.group_by("competition", "season", maintain_order=True).len().rows()
    description = "; ".join(f"{count} of {competition} {season}" for competition, season, count in seasons)
    return SharedScores(metrics, description, matches.rows(named=True))


def shared_scores(snapshots: list[Snapshot]) -> dict[str, SharedScores]:
    """By version, on the open-play decisions that all of them valued and none learned from.

    A version that would leave the ones before it no match is scored on its own held-out matches instead.
    """
    groups: list[tuple[pl.DataFrame, list[Snapshot]]] = []
    for snapshot in snapshots:
        if snapshot.manifest.code is None or "decisions.parquet" not in snapshot:
            continue
        own = snapshot.table("matches").filter(split=Split.HELD_OUT).select(_NAMED)
        shared = groups[0][0].join(own, on=["match_id", "content_hash"], how="semi") if groups else own.clear()
        if len(shared):
            groups[0] = shared, [*groups[0][1], snapshot]
        elif len(own):
            groups.append((own, [snapshot]))
    scores: dict[str, SharedScores] = {}
    keys = ["match_id", "action_id"]
    for matches, members in groups:
        wanted = IS_OPEN_PLAY & pl.col("match_id").is_in(matches["match_id"].to_list())
        tables = [member.table("decisions", _SCORED).filter(wanted) for member in members]
        for member, table in zip(members, tables, strict=True):
            for other in tables:
                table = table.join(other.select(keys), on=keys, how="semi", maintain_order="left")
            scores |= {member.manifest.version: _scores(table, matches)} if len(table) else {}
    return scores

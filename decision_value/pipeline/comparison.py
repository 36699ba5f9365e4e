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
from decision_value.store.records import READING
from decision_value.store.snapshots import Snapshot


def paired_decisions(
    first: Snapshot, second: Snapshot, columns: list[str] | None = None
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Both versions' decisions, row for row, and the held-out matches that both valued from the same content."""
    # A match's hash is of what is read from it, so hashes compare only where it was read alike.
    read_alike = len({snapshot.manifest.code.revisions.get(READING) for snapshot in (first, second)}) == 1
    ours, theirs = (snapshot.table("matches", split=Split.HELD_OUT.value) for snapshot in (first, second))
    matches = ours.join(theirs, on=["match_id", "content_hash"] if read_alike else ["match_id"], how="semi")
    if matches.is_empty():
        names = f"{first.manifest.version} and {second.manifest.version}"
        raise StoreError(f"No valued match is held out from both {names}, so they cannot be compared.")
    keys = ["match_id", "action_id", "event_id"]
    ours, theirs = (
        s.table("decisions", columns and keys + columns, split=Split.HELD_OUT.value) for s in (first, second)
    )
    ours = ours.join(matches, on="match_id", how="semi").join(theirs, on=keys, how="semi")
    return ours.sort(keys), theirs.join(ours, on=keys, how="semi").sort(keys), matches


def compare(first: Results, second: Results, names: tuple[str, str]) -> pl.DataFrame:
    """Paired differences, first minus second, by season and metric."""
    same_reward = first.settings.reward == second.settings.reward
    return comparison_table(*paired_decisions(first.snapshot, second.snapshot), names, same_reward)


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
        metrics |= {f"compare/{measure.__name__}{end}": value for end, value in figures if value is not None}
    dv, counted = decisions["dv"].to_numpy(), decisions["net_xg"].to_numpy()
    metrics |= {"held_out/mean_dv": float(dv.mean()), "held_out/mean_net_xg": float(counted.mean())}
    metrics["compare/rms_error_per_100"] = 100 * float(np.sqrt(np.mean((dv - counted) ** 2)))  # MLflow shows 3 decimals
    seasons = matches.group_by("competition", "season", maintain_order=True).len().rows()
    description = "; ".join(f"{count} of {competition} {season}" for competition, season, count in seasons)
    return SharedScores(metrics, description, matches.rows(named=True))


def shared_scores(snapshots: list[Snapshot]) -> dict[str, SharedScores]:
    """By version, on the open-play decisions that all of them valued and none learned from.

    A version that would leave the ones before it no match is scored on its own held-out matches instead.
    """
    groups: list[tuple[pl.DataFrame, list[Snapshot]]] = []
    for snapshot in snapshots:
        if "decisions.parquet" not in snapshot:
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
        wanted = IS_OPEN_PLAY & pl.col("net_xg").is_not_null() & pl.col("match_id").is_in(matches["match_id"].to_list())
        tables = [member.table("decisions", _SCORED).filter(wanted) for member in members]
        for member, table in zip(members, tables, strict=True):
            for other in tables:
                table = table.join(other.select(keys), on=keys, how="semi", maintain_order="left")
            scores |= {member.manifest.version: _scores(table, matches)} if len(table) else {}
    return scores

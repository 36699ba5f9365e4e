"""Asset checks. Each lists its offenders."""

from collections.abc import Callable
from typing import Any

import dagster as dg
import polars as pl

from decision_value.pipeline import matches, rewarding, values
from decision_value.pipeline.steps import Task
from dv_resources.store import StoreResource

MIN_COVERAGE = 0.6
MIN_KEEPERS_AT_RIGHT_END = 0.95
FINITE = (
    "x",
    "y",
    "aim_x",
    "aim_y",
    "reward",
    "realised_return",
    "dv",
    "state_value",
    "advantage",
    "execution",
    "regret",
)


def _per_match(task: Task, offence: Callable[[Task], object], severity: dg.AssetCheckSeverity) -> dg.AssetCheckResult:
    offenders = {str(match.match_id): found for match in task.each() if (found := offence(match))}
    metadata: dict[str, Any] = {"matches": len(task.usable), "offenders": dg.MetadataValue.json(offenders)}
    return dg.AssetCheckResult(passed=not offenders, severity=severity, metadata=metadata)


def _below(store: StoreResource, fact: str, floor: float) -> dg.AssetCheckResult:
    def offence(match: Task) -> str:
        value = match.facts(matches.freeze_frames)[fact]
        return f"{value:.1%}" if value < floor else ""

    return _per_match(Task(store.open()), offence, dg.AssetCheckSeverity.WARN)


@dg.asset_check(asset="episodes", description="At least 60% of each match's open-play decisions have a usable frame.")
def frame_coverage(store: StoreResource) -> dg.AssetCheckResult:
    return _below(store, "frame_coverage", MIN_COVERAGE)


@dg.asset_check(
    asset="episodes", description="In each match, 95% of the opposing keepers seen are in the half attacked."
)
def orientation(store: StoreResource) -> dg.AssetCheckResult:
    return _below(store, "keeper_at_right_end", MIN_KEEPERS_AT_RIGHT_END)


@dg.asset_check(
    asset="decisions",
    description="Every SPADL action is left out for a reason, or has one raster, one reward and one value.",
)
def transitions_in_equal_out(store: StoreResource) -> dg.AssetCheckResult:
    task = Task(store.open(), store.version())
    valued = dict(task.table(values.decisions, columns=["match_id"])["match_id"].value_counts().iter_rows())

    def offence(match: Task) -> dict[str, object]:
        counts = {
            step.name: match.facts(step).get("rows")
            for step in (matches.episodes, matches.pcm_rasters, rewarding.rewards)
        }
        counts["actions not left out"] = match.facts(matches.spadl_actions)["rows"] - sum(
            match.facts(matches.episodes)["left_out"].values()
        )
        counts["decisions"] = valued.get(match.match_id)
        return counts if len(set(counts.values())) > 1 else {}

    return _per_match(task, offence, dg.AssetCheckSeverity.ERROR)


@dg.asset_check(asset="decisions", blocking=True, description="Every place, reward and value is a finite number.")
def finite_values(store: StoreResource) -> dg.AssetCheckResult:
    task = Task(store.open(), store.version())
    table = task.table(values.decisions, columns=["match_id", *FINITE])
    broken = table.filter(~pl.all_horizontal(pl.col(FINITE).is_finite().fill_null(False)))
    counts = dict(broken["match_id"].value_counts().iter_rows())
    return _per_match(task, lambda match: counts.get(match.match_id), dg.AssetCheckSeverity.ERROR)


CHECKS = [frame_coverage, orientation, transitions_in_equal_out, finite_values]

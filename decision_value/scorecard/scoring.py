"""The scorecard: DV beside its peers, on the same held-out decisions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap
from decision_value.estimation.intervals import mean_with_interval
from decision_value.football.actions import IS_OPEN_PLAY, TYPES, View
from decision_value.pitch import THIRDS
from decision_value.ratings.contributions import SCALED_VALUE_ADDED
from decision_value.ratings.impact_weights import Weights
from decision_value.ratings.standings import SEASON
from decision_value.scorecard import foretelling, measures
from decision_value.scorecard.measures import Draws

OURS = ("dv", "advantage", "regret", "choice", "value_added")
CALIBRATED = ("dv", "dv_recorded_ends", "dv_no_frame", "xt")
PEERS = ("dv_recorded_ends", "dv_no_frame", "xt", "xt_added", "vaep", "obv", "xg", "retention")
# Per-decision checks of the critic, each reported as its mean.
PROBES = (
    "own_half_pass_below_shot",
    "middle_third_best_is_clearance",
    "pass_with_shot_as_best",
    "opponent_in_lane_lowers",
    "opponent_at_target_lowers",
)
SCORE_SCHEMA = {
    "competition_id": pl.Int64,
    "season_id": pl.Int64,
    "model": pl.String,
    "metric": pl.String,
    "value": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "n": pl.Int64,
}
_PAIRED_SCHEMA = {
    "against": pl.String,
    "lead": pl.Float64,
    "lead_low": pl.Float64,
    "lead_high": pl.Float64,
    "verdict": pl.String,
}

# The parts of the decisions that calibration is also measured in.
GROUPS = {
    **{f"{third}_third": pl.col("zone").str.starts_with(third) for third in THIRDS},
    **{kind: (pl.col("type") == kind) & IS_OPEN_PLAY for kind in TYPES},
    "restart": ~IS_OPEN_PLAY,
    **{f"view_{view}": pl.col("view") == view for view in View},
    "best_option_taken": pl.col("regret") == 0,
    "best_option_passed_up": pl.col("regret") > 0,
}

# The columns of `decisions` that the measures read.
NEEDED = [
    *(*SEASON, "match_id", "action_id", "split", "episode", "team_id", "player_id", "position", "type", "restart"),
    *("view", "zone", *OURS, "state_value", "xt", "obv", "xg", "net_xg", "later_xg", "realised_return"),
]
FEWEST = 50  # decisions in a group
_UNPAIRED = (None,) * len(_PAIRED_SCHEMA)

Measure = Callable[[pl.DataFrame, str], Draws]


def ranking_measures(matches: pl.DataFrame) -> dict[str, tuple[Measure, str]]:
    """The measures on which higher is better, each with the column of ours that is meant to do well on it."""
    return {
        "net_xg_correlation": (measures.net_xg_correlation, "dv"),
        "later_xg_correlation": (measures.later_xg_correlation, "dv"),
        "points_spearman": (partial(measures.points_spearman, matches=matches), "dv"),
        "later_points_spearman": (partial(measures.points_spearman, matches=matches, later=True), "dv"),
        "reliability": (partial(measures.split_half_reliability, within_position=False), "choice"),
        "reliability_within_position": (measures.split_half_reliability, "choice"),
        **{
            f"foretells_{name}{suffix}": (partial(measures.foretells, later=later, within_team=bool(suffix)), "choice")
            for name, later in (("value_added", SCALED_VALUE_ADDED), ("net_xg", pl.col("net_xg")))
            for suffix in ("", "_within_team")
        },
    }


def paired(
    ours: Draws, theirs: Draws, names: tuple[str, str]
) -> tuple[float | None, float | None, float | None, str | None]:
    """Our lead on the same resamples, its interval, and who is ahead."""
    if ours[1] != theirs[1]:
        return None, None, None, None
    lead, low, high = bootstrap.summarise(ours[0] - theirs[0])
    if low is None or high is None:
        return None, None, None, None
    if low <= 0 <= high:
        return lead, low, high, "no clear difference"
    return lead, low, high, f"{names[0] if low > 0 else names[1]} ahead"


def _rows(metric: str, scored: dict[str, Draws], ours: str) -> Iterator[tuple[object, ...]]:
    """Each model's score, and a peer's with the lead of `ours` over it."""
    for name, draws in scored.items():
        versus = _UNPAIRED if name in (*OURS, ours) else (ours, *paired(scored[ours], draws, (ours, name)))
        yield name, metric, *bootstrap.summarise(draws[0]), draws[1], *versus


def _ranking_rows(decisions: pl.DataFrame, matches: pl.DataFrame, models: list[str]) -> Iterator[tuple[object, ...]]:
    """Ours and the peers on open play, each peer with our lead over it."""
    tests = ranking_measures(matches) | {"return_correlation": (measures.return_correlation, "dv")}
    open_play = decisions.filter(IS_OPEN_PLAY)
    for metric, (measure, ours) in tests.items():
        names = [*models, "xg_difference"] if "points" in metric else models
        yield from _rows(metric, {name: measure(open_play, name) for name in names}, ours)


def _checks(decisions: pl.DataFrame, models: list[str]) -> Iterator[tuple[str, str, Draws]]:
    """Calibration over all decisions and in each of `GROUPS`, and the probes."""
    for name in (name for name in CALIBRATED if name in models):
        for calibration in (measures.calibration_ratio, measures.calibration_slope):
            yield name, calibration.__name__, calibration(decisions, name)
    for group, condition in GROUPS.items():
        if len(rows := decisions.filter(condition)) >= FEWEST:
            for calibration in (measures.calibration_ratio, measures.calibration_slope, measures.calibration_gap):
                yield "dv", f"{calibration.__name__}_{group}", calibration(rows, "dv")
    for probe in PROBES:
        yield "dv", probe, measures.mean_of(decisions, probe)


def _season_rows(decisions: pl.DataFrame, matches: pl.DataFrame) -> Iterator[tuple[object, ...]]:
    models = [name for name in (*OURS, *PEERS) if name in decisions.columns and decisions[name].is_not_null().any()]
    yield from _ranking_rows(decisions, matches, models)
    for name, metric, (draws, count) in _checks(decisions, models):
        yield name, metric, *bootstrap.summarise(draws), count, *_UNPAIRED


def scorecard_table(held_out: pl.DataFrame, matches: pl.DataFrame) -> pl.DataFrame:
    """One row per season, model and metric. A measure that the season is too small for has no row."""
    rows = [
        (*season, *row)
        for season, decisions in held_out.partition_by(SEASON, as_dict=True).items()
        for row in _season_rows(decisions, matches)
    ]
    return pl.DataFrame(rows, schema=SCORE_SCHEMA | _PAIRED_SCHEMA, orient="row").drop_nulls("value")


def foretelling_table(appearances: pl.DataFrame, strengths: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    """More rows of the scorecard, from one season's appearances with their sums of `xt_added` and `vaep`."""
    tests = {
        "next_margin_correlation": foretelling.by_teams(appearances, strengths),
        "later_margin_correlation": foretelling.by_players(appearances, weights),
        "points_spearman": foretelling.with_points(appearances, weights),
    }
    season, rows = appearances.select(SEASON).row(0), []
    for metric, scored in tests.items():
        if scored:
            rows += [(*season, *row) for row in _rows(metric, scored, ours=next(iter(scored)))]
    return pl.DataFrame(rows, schema=SCORE_SCHEMA | _PAIRED_SCHEMA, orient="row").drop_nulls("value")


def calibration_table(held_out: pl.DataFrame) -> pl.DataFrame:
    """Mean DV, realised return and net xG in each decile of DV."""
    by = [*SEASON, "decile"]
    rows = held_out.with_columns(decile=measures.decile("dv").over(SEASON))
    table = rows.group_by(by).agg(pl.col("dv").mean(), n=pl.len())
    for counted in ("realised_return", "net_xg"):
        table = table.join(mean_with_interval(rows, counted, by, by), on=by)
    return table.drop("^.*_(variance|spread)$").sort(by)


def comparison_table(
    first: pl.DataFrame, second: pl.DataFrame, matches: pl.DataFrame, names: tuple[str, str], same_reward: bool
) -> pl.DataFrame:
    """Paired differences between two models' values of the same decisions, given in the same order."""
    tests = ranking_measures(matches)
    if same_reward:
        tests["return_correlation"] = measures.return_correlation, "dv"
    rows = []
    tests = {name: test for name, test in tests.items() if first[test[1]].count() and second[test[1]].count()}
    first, second = first.filter(IS_OPEN_PLAY), second.filter(IS_OPEN_PLAY)
    for season, a in first.partition_by(SEASON, as_dict=True).items():
        b = second.filter(**dict(zip(SEASON, season, strict=True)))
        for metric, (measure, column) in tests.items():
            (ours, count), theirs = measure(a, column), measure(b, column)
            values = float(ours[0]), float(theirs[0][0])
            if np.isfinite(values).all():
                rows.append((*season, metric, *values, count, *paired((ours, count), theirs, names)))
    columns = [*SEASON, "metric", "first", "second", "n", "difference", "low", "high", "verdict"]
    return pl.DataFrame(rows, schema=columns, orient="row")

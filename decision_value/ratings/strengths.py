"""Each team's strength before each match, from earlier matches and this one's starting eleven alone."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from decision_value.estimation.intervals import Z
from decision_value.ratings.appearances import NINETIES
from decision_value.ratings.impact_weights import SIDE, Weights
from decision_value.ratings.plus_minus import PlusMinus
from decision_value.ratings.standings import SEASON

SIDES = ["match_id", "team_id"]


def with_days(appearances: pl.DataFrame) -> pl.DataFrame:
    """In the order of play, numbered by `day`. Matches without a date come last, each a day of its own, as listed."""
    day = pl.coalesce(pl.col("date").cast(pl.String), pl.col("match_id").cast(pl.String)).rle_id()
    return appearances.sort("date", nulls_last=True, maintain_order=True).with_columns(day=day)


def _before(earlier: pl.DataFrame, elevens: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    fit = PlusMinus(earlier, weights, elevens)
    sides, held = fit.line_ups(elevens, SIDES, pl.lit(1.0))
    if len(starters := earlier.filter("started")):
        usual = fit.line_ups(starters, ["team_id"], 1 / pl.col("match_id").n_unique().over("team_id"))[1]
        held -= usual.mean(axis=0)
        held *= starters.group_by("match_id").agg(NINETIES.max()).median()["minutes"].item()  # from per 90 to a match
    strength, margin = fit.mean(held), Z * np.sqrt(fit.variance(held))
    return sides.with_columns(
        strength=strength, strength_low=strength - margin, strength_high=strength + margin, home=fit.home
    )


def strength_table(appearances: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    """One row per team and match of one season, with the `expected_margin` beside the real one."""
    rows = with_days(appearances)
    days = rows.filter("started").partition_by("day", as_dict=True)
    with threadpool_limits(1, "blas"):  # the fits are small, and waiting threads only slow them
        strengths = pl.concat(_before(rows.filter(pl.col("day") < day), own, weights) for (day,), own in days.items())
    sides = rows.select(*SEASON, *SIDES, "date", "at_home", "margin", "xg_margin").unique(SIDES, maintain_order=True)
    table = sides.join(strengths, on=SIDES, maintain_order="left")
    opponent = pl.col("strength").sum().over("match_id") - pl.col("strength")
    return table.with_columns(
        opponent_id=pl.col("team_id").reverse().over("match_id"),
        played_before=pl.int_range(pl.len()).over("team_id"),
        expected_margin=pl.col("strength") - opponent + SIDE * pl.col("home"),
    ).drop("home")

"""Strength and impact beside plainer measures, at foretelling the goal margins of later matches.

Any earlier match may be known, but only held-out ones are foretold.
"""

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap
from decision_value.ratings.appearances import NINETIES, beyond_position
from decision_value.ratings.impact import impact_table
from decision_value.ratings.impact_weights import SIDE, Weights, variances
from decision_value.ratings.plus_minus import PlusMinus
from decision_value.ratings.standings import points_for
from decision_value.ratings.strengths import SIDES, with_days
from decision_value.scorecard.measures import MIN_TEAMS, Draws
from decision_value.store.manifests import Split

PLAYED_BEFORE = 2  # matches that each side needs
FEWEST = 6  # matches to foretell
_MARGINS = {"goal_difference": "margin", "xg_difference": "xg_margin"}
_HELD_OUT = pl.col("split") == Split.HELD_OUT
_SUMS = ["xt_added", "vaep", "moves"]


def _correlations(sides: pl.DataFrame, models: list[str]) -> dict[str, Draws]:
    """Of each model's lead for the home side with the margin, from one row per side."""
    leads = sides.group_by("match_id").agg((pl.col(models) * SIDE).sum(), y=(SIDE * pl.col("margin")).first())
    if len(leads := leads.sort("match_id")) < FEWEST:
        return {}
    units = np.arange(len(leads)), bootstrap.resample(len(leads))
    return {
        name: (bootstrap.correlation(leads[name].to_numpy(), leads["y"].to_numpy(), *units), len(leads))
        for name in models
    }


def by_teams(appearances: pl.DataFrame, strengths: pl.DataFrame) -> dict[str, Draws]:
    """Before each match: `strength`, and each side's mean difference so far in goals, xG and each of `_SUMS`."""
    sums = appearances.group_by(SIDES).agg(pl.first("split"), pl.col(_SUMS).sum().cast(pl.Float64))
    sides = strengths.join(sums, on=SIDES, maintain_order="left")
    sides = sides.with_columns(pl.col(_SUMS) * 2 - pl.col(_SUMS).sum().over("match_id"), **_MARGINS)
    models = [*_MARGINS, *_SUMS]
    sides = sides.with_columns(pl.col(models).cum_sum().shift().over("team_id") / pl.col("played_before"))
    return _correlations(
        sides.filter(_HELD_OUT, pl.min("played_before").over("match_id") >= PLAYED_BEFORE), ["strength", *models]
    )


def by_players(appearances: pl.DataFrame, weights: Weights) -> dict[str, Draws]:
    """Players' ratings from earlier matches, summed over the elevens of the held-out ones in the later half.

    Each peer is a rate per 90, shrunk as far as its own noise asks. Goals and xG are his team's margins.
    """
    rows = with_days(appearances)
    is_early = pl.col("day") < pl.max_horizontal(pl.median("day"), pl.col("day").filter(_HELD_OUT).min())
    earlier, elevens = rows.filter(is_early), rows.filter(~is_early, _HELD_OUT, "started")
    if earlier.is_empty() or elevens.is_empty():
        return {}
    fit = PlusMinus(earlier, weights, elevens)
    sides, held = fit.line_ups(elevens, SIDES, pl.lit(1.0))
    peers = beyond_position(earlier, _SUMS).with_columns(**{n: pl.col(m) * NINETIES for n, m in _MARGINS.items()})
    models = [*_MARGINS, *_SUMS]
    rates = peers.group_by("player_id").agg(
        pl.sum(name) / (NINETIES.sum() + variances(peers, pl.col(name)).prior_nineties) for name in models
    )
    summed = elevens.select(*SIDES, "player_id", "at_home", "margin").join(rates, on="player_id", how="left")
    summed = summed.group_by(SIDES).agg(pl.first("at_home", "margin"), pl.col(models).sum())
    return _correlations(summed.join(sides.with_columns(impact=fit.mean(held)), on=SIDES), ["impact", *models])


def with_points(appearances: pl.DataFrame, weights: Weights) -> dict[str, Draws]:
    """Spearman's ρ of the teams' strengths with their points per match in the same matches (Table 5.4)."""
    appearances = appearances.filter(_HELD_OUT)
    points = appearances.unique(SIDES).group_by("team_id").agg(points=points_for(pl.col("margin")).mean())
    if len(points) < MIN_TEAMS:
        return {}
    teams = impact_table(appearances, weights, points.select("team_id")).join(points, "team_id", maintain_order="left")
    return {
        "strength": (bootstrap.rank_correlation(teams["impact"].to_numpy(), teams["points"].to_numpy()), len(teams))
    }

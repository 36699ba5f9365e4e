"""The scorecard's measures. Each scores one column of one season's decisions, and gives bootstrap draws and n."""

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap
from decision_value.estimation.halves import across_halves, per_match
from decision_value.football.actions import IS_SEEN
from decision_value.pitch import Array
from decision_value.ratings.standings import team_results

Draws = tuple[Array, int]
UNDEFINED: Draws = (np.array([np.nan]), 0)
HALF = 75  # decisions that a player needs in each half of a split
MIN_TEAMS = 4
ON_THE_WAY = pl.col("type").is_in(["pass", "carry", "take_on"])
_UNITS = ("match_id", "episode")  # what is resampled


def _pair(table: pl.DataFrame, first: str, second: str) -> tuple[Array, Array]:
    return table[first].cast(pl.Float64).to_numpy(), table[second].cast(pl.Float64).to_numpy()


def mean_of(decisions: pl.DataFrame, column: str) -> Draws:
    rows = decisions.drop_nulls(column)
    if rows.is_empty():
        return UNDEFINED
    return bootstrap.mean(rows[column].cast(pl.Float64).to_numpy(), *bootstrap.units_of(rows)), len(rows)


def later_xg_correlation(decisions: pl.DataFrame, column: str) -> Draws:
    """Pearson's r with the xG that the team goes on to create in the possession, over passes, carries and take-ons."""
    rows = decisions.lazy().filter(ON_THE_WAY).select(*_UNITS, column, "later_xg").drop_nulls().collect()
    if not len(rows):
        return UNDEFINED
    return bootstrap.correlation(*_pair(rows, column, "later_xg"), *bootstrap.units_of(rows)), len(rows)


def net_xg_correlation(decisions: pl.DataFrame, column: str) -> Draws:
    """Pearson's r with the counted net xG, over the passes, carries and take-ons that were seen, or all if none was."""
    counted = ON_THE_WAY & (IS_SEEN | ~IS_SEEN.any())
    rows = decisions.lazy().filter(counted).select(*_UNITS, column, "net_xg").drop_nulls().collect()
    if not len(rows):
        return UNDEFINED
    return bootstrap.correlation(*_pair(rows, column, "net_xg"), *bootstrap.units_of(rows)), len(rows)


def return_correlation(decisions: pl.DataFrame, column: str) -> Draws:
    rows = decisions.drop_nulls(column)
    return bootstrap.correlation(*_pair(rows, column, "realised_return"), *bootstrap.units_of(rows)), len(rows)


def calibration_ratio(decisions: pl.DataFrame, column: str) -> Draws:
    """Mean value over mean realised return, which for the default reward is the counted net xG."""
    units = bootstrap.units_of(decisions)
    value, realised = (bootstrap.sums(part, *units) for part in _pair(decisions, column, "realised_return"))
    return bootstrap.ratio(value, realised), len(decisions)


def calibration_gap(decisions: pl.DataFrame, column: str) -> Draws:
    """Mean value less mean realised return. Unlike their ratio, it makes sense where both are near zero."""
    return mean_of(decisions.with_columns(gap=pl.col(column) - pl.col("realised_return")), "gap")


def decile(column: str) -> pl.Expr:
    return ((pl.col(column).rank("ordinal") - 1) * 10 // pl.len() + 1).cast(pl.Int64)


def calibration_slope(decisions: pl.DataFrame, column: str) -> Draws:
    """The slope of mean realised return on mean value, across the value's deciles."""
    (unit, weights), tenth = bootstrap.units_of(decisions), decisions.select(decile(column)).to_series().to_numpy()
    x, y = (
        np.stack([bootstrap.mean(part[tenth == i], unit[tenth == i], weights) for i in np.unique(tenth)])
        for part in _pair(decisions, column, "realised_return")
    )
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    return bootstrap.ratio((x * y).sum(axis=0), (x * x).sum(axis=0)), len(decisions)


def _across_halves(decisions: pl.DataFrame, column: str, later: pl.Expr, within: list[str]) -> Draws:
    who = ["player_id", *within]
    played = per_match(decisions, who, first=pl.col(column), second=later)
    return across_halves(played, who, [[name] for name in within] or [[]], "first", "second", HALF)


def split_half_reliability(decisions: pl.DataFrame, column: str, within_position: bool = True) -> Draws:
    """Pearson's r between players' plain means in random halves of their matches, with 75 decisions in each."""
    return _across_halves(decisions, column, pl.col(column), ["position"] if within_position else [])


def foretells(decisions: pl.DataFrame, column: str, later: pl.Expr, within_team: bool = False) -> Draws:
    """The same between one half's mean and the other's of `later`, within position, and within team if asked."""
    return _across_halves(decisions, column, later, ["position", "team_id"] if within_team else ["position"])


def _team_matches(decisions: pl.DataFrame, column: str) -> pl.DataFrame:
    """A sum and a weight per team and match. xG is a rate per match, as it is always quoted; the rest, per decision."""
    per_match = column in ("xg", "xg_difference")
    value = pl.col("xg" if per_match else column)
    table = decisions.group_by("team_id", "match_id", maintain_order=True).agg(
        y=value.sum(), n=1 if per_match else value.count()
    )
    if column != "xg_difference":
        return table
    conceded = pl.col("y").sum().over("match_id") - pl.col("y")
    return table.with_columns(y=pl.col("y") - conceded)


def points_spearman(decisions: pl.DataFrame, column: str, matches: pl.DataFrame, later: bool = False) -> Draws:
    """Spearman's ρ of team means with points per match in the same matches (Table 5.4).

    With `later`, the mean is over the earlier half of each team's matches, and the points over the rest.
    """
    table = _team_matches(decisions, column).join(
        team_results(matches), on=["team_id", "match_id"], maintain_order="left"
    )
    y, n, points = pl.col("y"), pl.col("n"), pl.col("points")
    if later:
        early = pl.struct("date", "match_id").rank("ordinal") <= (pl.len() + 1) // 2
        y, n, points = y.filter(early), n.filter(early), points.filter(~early)
    teams = table.group_by("team_id").agg(y=y.sum() / n.sum(), points=points.mean())
    teams = teams.fill_nan(None).drop_nulls().sort("team_id")
    if len(teams) < MIN_TEAMS:
        return UNDEFINED
    return bootstrap.rank_correlation(*_pair(teams, "y", "points")), len(teams)

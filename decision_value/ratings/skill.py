"""Judging a choice by the skill of the player who made it: a long ball suits one who completes them."""

import polars as pl

from decision_value.ratings.standings import SEASON
from decision_value.valuing.places import AIM_LENGTH, LONG
from decision_value.valuing.verdicts import CHOICE_SLOPE, STAKES

PRIOR_ACTIONS = 200  # of a kind, in other matches, for his own record to count as much as everyone's
_KIND = (
    pl.when(pl.col("type") != "pass")
    .then("type")
    .when((AIM_LENGTH > LONG) | (pl.col("height") == "high"))
    .then(pl.lit("long pass"))
    .otherwise(pl.lit("short pass"))
)


def _credit(rows: pl.DataFrame, leverage: pl.Expr, by: list[str]) -> pl.Series:
    """Σ leverage × his shrunk `security` in other matches, spread over the actions that showed that security.

    The total is the same as if each choice had its own share. But luck stays in the match that it came from, so
    intervals and split halves see it, where one estimate in every match would pass for a trait that repeats.
    """
    match = [*by, "match_id"]
    table = rows.select(*match, "security", leverage=leverage)
    elsewhere = pl.count("security").over(by) - pl.count("security").over(match)
    table = table.with_columns(pull=pl.col("leverage") / (elsewhere + PRIOR_ACTIONS))
    return table.select(pl.col("security") * (pl.sum("pull").over(by) - pl.sum("pull").over(match))).to_series()


def own_skill(rows: pl.DataFrame) -> pl.Series:
    """What to add to each `choice`, given its `security` and whether it was `seen`.

    A choice among seen options is set against others that he would also play with his own skill, so only what he is
    better at than at the rest counts. One from events is set against what players usually make of the moment.
    """
    at_risk = (pl.col("value_if_kept") - pl.col("value_if_lost")).clip(0)
    slope = CHOICE_SLOPE * pl.col("choice") * (1 - pl.col("choice")) * at_risk / STAKES
    leverage = pl.when(pl.col("security").is_not_null()).then(slope)
    who, rows = [*SEASON, "player_id"], rows.with_columns(kind=_KIND)
    return (_credit(rows, leverage, [*who, "kind"]) - _credit(rows, leverage * pl.col("seen"), who)).fill_null(0)

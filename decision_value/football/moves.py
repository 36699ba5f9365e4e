"""Moves: one player's time on the ball, from the first touch to the release. A coach judges each once."""

import polars as pl

from decision_value.football.actions import Restart
from decision_value.rules import RULES

_RELEASES = ["pass", "shot", "clearance"]
_NO_CHOICE = [Restart.PENALTY.value, Restart.KICK_OFF.value]
_TRAVELLED = ((pl.col("end_x") - pl.col("x")) ** 2 + (pl.col("end_y") - pl.col("y")) ** 2).sqrt()
# Bringing the ball under control is technique, and no choice.
IS_TOUCH = (pl.col("type") == "carry") & (RULES.real_carry > _TRAVELLED)


def with_moves(decisions: pl.DataFrame) -> pl.DataFrame:
    """Add `move`, and `judged`, which marks the one action of a move that was its real choice, if any was.

    That is the release. Without one it is the take-on, which is one act with its carry, or else a carry of some length.
    """

    def changed(name: str) -> pl.Expr:
        return pl.col(name).ne_missing(pl.col(name).shift())

    kind = pl.col("type")
    released = kind.shift().is_in(_RELEASES).fill_null(True)
    lost = (pl.col("ending").shift() != "continues").fill_null(True)
    starts = changed("player_id") | changed("period") | released | lost | pl.col("restart").is_not_null()
    claim = (
        pl.when(pl.col("restart").is_in(_NO_CHOICE))
        .then(0)
        .when(kind.is_in(_RELEASES))
        .then(3)
        .when(kind == "take_on")
        .then(2)
        .otherwise(~IS_TOUCH)
    )
    table = decisions.with_columns(move=starts.cum_sum().cast(pl.Int64) - 1, claim=claim)
    strongest = (pl.col("claim") > 0) & (pl.col("claim") == pl.col("claim").max().over("move"))
    table = table.with_columns(strongest=strongest)
    is_last = pl.col("strongest").cum_sum(reverse=True).over("move") == 1
    return table.with_columns(judged=pl.col("strongest") & is_last).drop("claim", "strongest")

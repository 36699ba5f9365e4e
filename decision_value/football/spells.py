"""Spells, and the net xG that anyone can count along them.

A spell is a run of one team's passes, carries, take-ons, shots and restarts within a period, with none of the
opponent's between. A block or a clearance by the opponent does not end it. A clearance starts its own team's spell,
which is empty if the opponent plays next.
"""

import polars as pl

_IS_PLAY = pl.col("type") != "clearance"


def with_spells(actions: pl.DataFrame) -> pl.DataFrame:
    """Add `spell`, and `reply`: the opponent's next spell, null if there is none in the period.

    `actions` are a match's passes, carries, take-ons, shots and clearances, in order.
    """

    def next_play(value: pl.Expr) -> pl.Expr:
        return pl.when(_IS_PLAY).then(value).backward_fill().over("period")

    # A clearance joins the run of the next play if that is its own team's. Else it stands alone, and that run replies.
    side = pl.struct("period", team=next_play(pl.col("team_id")))
    table = actions.with_columns(side=side).with_columns(run=pl.col("side").rle_id().cast(pl.Int64))
    joins_run = pl.col("side").struct.field("team").eq_missing(pl.col("team_id"))
    table = table.with_columns(
        own=pl.when(joins_run).then("run").otherwise(-1 - pl.int_range(pl.len())),
        replying_run=pl.col("run") + joins_run,
    )
    table = table.with_columns(spell=pl.col("own").is_first_distinct().cum_sum().cast(pl.Int64) - 1)
    table = table.with_columns(spell=pl.col("spell").first().over("own"))
    runs = table.filter(_IS_PLAY).select("period", replying_run="run", reply="spell").unique()
    table = table.join(runs, on=["period", "replying_run"], how="left", maintain_order="left")
    return table.drop("side", "run", "own", "replying_run")


def with_net_xg(actions: pl.DataFrame) -> pl.DataFrame:
    """Add `spell_xg`, the team's xG from each action to the end of its spell, and `net_xg`, that less the reply's."""
    xg = pl.col("xg").fill_null(0)
    replies = actions.group_by(reply="spell").agg(reply_xg=xg.sum())
    table = actions.join(replies, on="reply", how="left", maintain_order="left")
    table = table.with_columns(pl.col("reply_xg").fill_null(0), spell_xg=xg.cum_sum(reverse=True).over("spell"))

    def of_next_play(name: str) -> pl.Expr:
        return pl.when(_IS_PLAY).then(name).backward_fill()

    # A clearance in the middle of the opponent's spell answers only for what is left of it.
    cuts_in = ~_IS_PLAY & (of_next_play("spell") == pl.col("reply"))
    table = table.with_columns(reply_xg=pl.when(cuts_in).then(of_next_play("spell_xg")).otherwise("reply_xg"))
    return table.with_columns(net_xg=pl.col("spell_xg") - pl.col("reply_xg"))

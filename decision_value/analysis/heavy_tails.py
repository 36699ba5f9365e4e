"""Intervals for totals that a few large events dominate, as a player's value added is."""

import polars as pl

from decision_value.analysis.intervals import Z

ROOM = 0.5  # large events' worth by which each bound is moved out, beyond the wider variance


def total_with_interval(rows: pl.DataFrame, value: str, who: list[str], peers: list[str]) -> pl.DataFrame:
    """Per `who`: the `total` of a value with its `low` and `high`, at 95%. `peers` are columns that each one keeps.

    A player who happened to have no big moment looks both poor and certain, which is where the plain interval fails.
    So each bound makes room for one more of the peers' large events on its side, as Fay and Feuer's does for counts.
    The variance is the greater of that between events and that between matches.
    """
    y = pl.col(value)

    def large(side: pl.Expr) -> pl.Expr:
        size = side.clip(0)
        return ((size**3).sum() / (size**2).sum()).fill_nan(0)

    sizes = rows.group_by(peers).agg(up=large(y), down=large(-y))
    by = list(dict.fromkeys([*who, *peers]))
    matches = rows.group_by(*by, "match_id").agg(y.sum(), squares=(y**2).sum())
    table = matches.group_by(by).agg(
        total=y.sum(), variance=pl.max_horizontal(pl.col("squares").sum(), y.var().fill_null(0) * pl.len())
    )

    def margin(size: pl.Expr) -> pl.Expr:
        return Z * (pl.col("variance") + size**2).sqrt() + ROOM * size

    total = pl.col("total")
    return table.join(sizes, on=peers).select(
        *who, total, low=total - margin(pl.col("down")), high=total + margin(pl.col("up"))
    )

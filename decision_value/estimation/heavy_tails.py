"""Intervals for totals that a few large events dominate, as a player's value added is."""

import polars as pl

from decision_value.estimation.intervals import Z


def total_with_interval(rows: pl.DataFrame, value: str, who: list[str], peers: list[str]) -> pl.DataFrame:
    """Per `who`: the `total` of a value with its `low` and `high`, at 95%. `peers` are columns that each one keeps.

    A player who happened to have no big moment looks both poor and certain, which is where the plain interval fails.
    So each bound makes room for one more of the peers' large events on its side, as Fay and Feuer's does for counts,
    though for no more variance than the peers have there in as many rows. His own variance is the greater of that
    between events and that between matches.
    """
    y, sides = pl.col(value).fill_null(0), {"high": 1, "low": -1}
    sizes = {end: (sign * y).clip(0) for end, sign in sides.items()}
    usual = rows.group_by(peers).agg(
        *(((size**3).sum() / (size**2).sum()).fill_nan(0).alias(f"large_{end}") for end, size in sizes.items()),
        *((size**2).mean().alias(f"square_{end}") for end, size in sizes.items()),
    )
    by = list(dict.fromkeys([*who, *peers]))
    matches = rows.group_by(*by, "match_id").agg(y.sum(), squares=(y**2).sum(), rows=pl.len())
    variance = pl.max_horizontal(pl.sum("squares"), y.var().fill_null(0) * pl.len())
    table = matches.group_by(by).agg(pl.sum("rows"), total=y.sum(), variance=variance)

    def bound(end: str) -> pl.Expr:
        room = pl.min_horizontal(pl.col(f"large_{end}") ** 2, pl.col("rows") * pl.col(f"square_{end}"))
        return pl.col("total") + sides[end] * Z * (pl.col("variance") + room).sqrt()

    return table.join(usual, on=peers).select(*who, "total", low=bound("low"), high=bound("high"))

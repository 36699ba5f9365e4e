"""Where a decision was played and aimed, as expressions over its columns."""

import polars as pl

from decision_value import pitch

LONG = 30.0  # metres, of a pass
AIM_LENGTH = ((pl.col("aim_x") - pl.col("x")) ** 2 + (pl.col("aim_y") - pl.col("y")) ** 2).sqrt()


def in_box(prefix: str = "") -> pl.Expr:
    """Whether `x` and `y`, or with a prefix such as "aim_" those columns, lie in the penalty area that is attacked."""
    return (pl.col(f"{prefix}x") > pitch.LENGTH - 16.5) & ((pl.col(f"{prefix}y") - pitch.WIDTH / 2).abs() < 20.16)

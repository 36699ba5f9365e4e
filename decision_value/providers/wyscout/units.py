"""Wyscout's periods, and its pitch: 100 × 100 from the player's own side, with y growing to his right."""

from typing import Annotated

import polars as pl
from msgspec import Meta

from decision_value import pitch

IdOrNobody = Annotated[int, Meta(gt=-(2**53), lt=2**53)]  # 0 or less stands for somebody who was not seen
PERIODS = {"1H": 1, "2H": 2, "E1": 3, "1E": 3, "E2": 4, "2E": 4, "P": 5}
# Its markings stand at fixed units: the goal area, the penalty spot and area, and its arc and the centre circle; and
# across, the penalty area, the goal area and the post.
_SCALE = pitch.Markings([6, 10, 16, 17.74, 41.16], [19, 37, 44], (100, 100))


def in_metres(touches: pl.DataFrame) -> pl.DataFrame:
    for x, y in (("x", "y"), ("end_x", "end_y")):
        metres = _SCALE.to_metres(touches.select(x, y).to_numpy())
        touches = touches.with_columns(
            pl.Series(x, metres[:, 0], nan_to_null=True), pl.Series(y, metres[:, 1], nan_to_null=True)
        )
    return touches

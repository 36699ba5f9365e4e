"""StatsBomb's pitch: 120 × 80 units, with y growing towards the right touchline.

Its markings stand at fixed units whatever the real pitch's size, so places are mapped piecewise between the markings.
"""

import numpy as np

from decision_value.pitch import LENGTH, WIDTH, Array

SIZE = np.array([120.0, 80.0])


def _both_halves(marks: list[float], size: float) -> Array:
    return np.array([*marks, size / 2, *(size - mark for mark in reversed(marks))])


# From far outside: the line, the goal area, the penalty spot, the penalty area, its arc, and the centre circle.
_X_UNITS = _both_halves([-12_000, 0, 6, 12, 18, 22, 50], SIZE[0])
_X_METRES = _both_halves([-10_500, 0, 5.5, 11, 16.5, 20.15, 43.35], LENGTH)
# From far outside: the line, the penalty area, the goal area, and the post.
_Y_UNITS = _both_halves([-12_000, 0, 18, 30, 36], SIZE[1])
_Y_METRES = _both_halves([-10_200, 0, 13.84, 24.84, 30.34], WIDTH)


def to_metres(xy: Array) -> Array:
    x, y = np.interp(xy[..., 0], _X_UNITS, _X_METRES), np.interp(xy[..., 1], _Y_UNITS, _Y_METRES)
    return np.stack([x, WIDTH - y], axis=-1)


def to_units(xy: Array) -> Array:
    x, y = np.interp(xy[..., 0], _X_METRES, _X_UNITS), np.interp(WIDTH - xy[..., 1], _Y_METRES, _Y_UNITS)
    return np.stack([x, y], axis=-1)

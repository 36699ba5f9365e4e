"""StatsBomb's pitch: 120 × 80 units, with y growing towards the right touchline."""

import numpy as np

from decision_value.pitch import LENGTH, WIDTH, Array


def to_metres(xy: Array) -> Array:
    return np.stack([xy[..., 0] * (LENGTH / 120), (80 - xy[..., 1]) * (WIDTH / 80)], axis=-1)


def to_units(xy: Array) -> Array:
    return np.stack([xy[..., 0] * (120 / LENGTH), 80 - xy[..., 1] * (80 / WIDTH)], axis=-1)

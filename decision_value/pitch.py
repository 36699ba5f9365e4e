"""The pitch: metres on 105 × 68. The acting team attacks towards x = 105, and y = 0 is its right touchline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LENGTH, WIDTH = 105, 68
SIZE = np.array([LENGTH, WIDTH], dtype=np.float64)
GOAL = np.array([LENGTH, WIDTH / 2])
GOAL_WIDTH = 7.32
CELLS = LENGTH * WIDTH

THIRDS = ("defensive", "middle", "attacking")
SIDES = ("right", "centre", "left")
ZONES = tuple(f"{third} {side}" for third in THIRDS for side in SIDES)
LANES = ("right wing", "right half-space", "centre", "left half-space", "left wing")
# The sides of the penalty area and of the six-yard box.
LANE_EDGES = (13.84, 24.84, 43.16, 54.16)


class Markings:
    """A provider's pitch, whose markings stand at fixed units whatever the real size, and whose y = 0 is on the left.

    Places are mapped piecewise between the markings. `along` are the goal area, the penalty spot, the penalty area,
    its arc and the centre circle; `across` the penalty area, the goal area and the post.
    """

    def __init__(self, along: list[float], across: list[float], size: tuple[float, float]) -> None:
        self._x = self._marks(along, size[0]), self._marks([5.5, 11, 16.5, 20.15, 43.35], LENGTH)
        self._y = self._marks(across, size[1]), self._marks([13.84, 24.84, 30.34], WIDTH)

    @staticmethod
    def _marks(first_half: list[float], size: float) -> Array:
        marks = [-100 * size, 0, *first_half]  # from far outside
        return np.array([*marks, size / 2, *(size - mark for mark in reversed(marks))])

    def to_metres(self, xy: Array) -> Array:
        return np.stack([np.interp(xy[..., 0], *self._x), WIDTH - np.interp(xy[..., 1], *self._y)], axis=-1)

    def to_units(self, xy: Array) -> Array:
        x, y = np.interp(xy[..., 0], *self._x[::-1]), np.interp(WIDTH - xy[..., 1], *self._y[::-1])
        return np.stack([x, y], axis=-1)


def rotate(xy: Array) -> Array:
    """The same places as the other team sees them."""
    return SIZE - xy


def clip(xy: Array) -> Array:
    """The nearest places on the pitch."""
    return np.clip(xy, 0, SIZE)


def length_of(vectors: Array) -> Array:
    """Euclidean length along the last axis."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one; a zero vector stays zero."""
    return vectors / np.maximum(length_of(vectors), 1e-9)[..., None]


def cell_of(xy: Array) -> tuple[Array, Array]:
    """Indices of the 1 m² cell that holds each place, or of the nearest cell."""
    cells = np.clip(np.floor(xy), 0, SIZE - 1).astype(np.int64)
    return cells[..., 0], cells[..., 1]


def cell_centres() -> Array:
    """(105, 68, 2) centres of the 1 m² cells."""
    return np.stack(np.meshgrid(np.arange(LENGTH), np.arange(WIDTH), indexing="ij"), axis=-1) + 0.5


def grid_index(xy: Array, columns: int, rows: int) -> Array:
    """Flat index of each place in an even grid of `columns` along the pitch and `rows` across it."""
    shape = np.array([columns, rows])
    cells = np.clip(np.floor(xy / SIZE * shape), 0, shape - 1).astype(np.int64)
    return cells[..., 0] * rows + cells[..., 1]


def zone_of(xy: Array) -> Array:
    """Name of the zone, one of `ZONES`, that holds each place."""
    return np.array(ZONES)[grid_index(xy, 3, 3)]


def lane_of(y: Array) -> Array:
    """Name of the lane, one of `LANES`, that holds each y."""
    return np.array(LANES)[np.digitize(y, LANE_EDGES)]

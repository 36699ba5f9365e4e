"""Transitions as the algorithms read them.

d3rlpy is handed row numbers as its observations, and its encoders look the rows up in a bank on the device. So a
batch copies no features from the host, and geometry is computed once instead of ten times an update.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.actions import action_vector, type_codes
from decision_value.football.rasters import SHAPE
from decision_value.learning.batches import ahead, random_rows
from decision_value.learning.encoder import GeometryEncoder
from decision_value.learning.geometry import View
from decision_value.pitch import Array

RASTER_MATCHES = 6  # matches that batches are drawn from at one time
RASTER_STEPS = 50  # updates before other matches take their place


@dataclass(frozen=True)
class Transitions:
    """One row per decision. A row that is not terminal leads to the next row."""

    actions: Array
    rewards: Array
    terminal: Array
    returns: Array

    @classmethod
    def of(cls, rewards: pl.DataFrame) -> Self:
        return cls(
            action_vector(type_codes(rewards["type"]), rewards.select("aim_x", "aim_y").to_numpy()),
            *(rewards[name].to_numpy().astype(np.float32) for name in ("reward", "terminal", "realised_return")),
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def next_rows(self, rows: Array) -> Array:
        return rows + (self.terminal[rows] == 0)


def split_action(actions: Tensor) -> tuple[Tensor, Tensor]:
    """An action vector's type weights, and its destination in metres."""
    return actions[..., :5], (actions[..., 5:] + 1) / 2 * actions.new_tensor(pitch.SIZE)


class Bank(Protocol):
    transitions: Transitions

    def state(self, rows: Tensor) -> Tensor: ...

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        """What a critic's body takes for any action vectors."""

    def logged_action(self, rows: Tensor) -> Tensor: ...

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        """Row numbers for each update. A bank too large for memory swaps its rows between two of them."""

    def sweep(self) -> Iterator[Self]:
        """The bank's whole content, as much at a time as fits."""


class GeometryBank:
    def __init__(self, encoder: GeometryEncoder, view: View, transitions: Transitions) -> None:
        self.encoder, self.view, self.transitions = encoder, view, transitions
        actions = torch.tensor(transitions.actions, device=view.ball.device)
        chunks = torch.arange(len(actions), device=actions.device).split(4096)
        with torch.no_grad():
            self._states = torch.cat([encoder.state(view.rows(rows)) for rows in chunks])
            self._logged = torch.cat([self.action(rows, actions[rows]) for rows in chunks])

    def state(self, rows: Tensor) -> Tensor:
        return self._states.index_select(0, rows)

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        kinds, aims = split_action(actions[:, None])
        return self.encoder.action(self.view.rows(rows), self.state(rows), kinds.clamp(0, 1), aims)[:, 0]

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._logged.index_select(0, rows)

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        return random_rows(len(self._states), size)(random, steps)

    def sweep(self) -> Iterator[Self]:
        yield self


class RasterBank:
    """Streams shards, a few matches at a time, so that memory does not grow with their number.

    The next matches are unpacked, on CUDA into pinned memory, while training goes on with the present ones.
    """

    def __init__(self, matches: list[tuple[Callable[[], Array], Transitions]], device: str) -> None:
        self._matches, self.transitions = matches, matches[0][1]
        room = sum(sorted(len(transitions.actions) for _, transitions in matches)[-RASTER_MATCHES:])
        self._images = torch.empty((room, *SHAPE), dtype=torch.uint8, device=device)
        self._actions = torch.zeros((room, 7), device=device)

    def _unpack(self, index: int) -> Tensor:
        images = torch.from_numpy(self._matches[index][0]())
        return images.pin_memory() if self._images.is_cuda else images

    def _fetch(self, chosen: list[int]) -> tuple[list[Tensor], Transitions]:
        with ThreadPoolExecutor(len(chosen) if self._images.is_cuda else 1) as threads:
            return list(threads.map(self._unpack, chosen)), Transitions.join([self._matches[i][1] for i in chosen])

    def _hold(self, groups: list[list[int]]) -> Iterator[Self]:
        """The bank with each group of matches in turn."""
        for parts, transitions in ahead(self._fetch, groups):
            self.transitions, rows = transitions, len(transitions.actions)
            self._actions[:rows] = torch.from_numpy(transitions.actions)
            for place in reversed(self._images[:rows].split([len(part) for part in parts])):
                place.copy_(parts.pop(), non_blocking=True)  # popped, to free each as it goes
            yield self

    def state(self, rows: Tensor) -> Tensor:
        return self._images[rows]

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        return actions

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._actions[rows]

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        starts = range(0, steps, RASTER_STEPS)
        groups = [random.permutation(len(self._matches))[:RASTER_MATCHES].tolist() for _ in starts]
        for start, _ in zip(starts, self._hold(groups), strict=True):
            yield from random_rows(len(self.transitions.actions), size)(random, min(RASTER_STEPS, steps - start))

    def sweep(self) -> Iterator[Self]:
        every = list(range(len(self._matches)))
        return self._hold([every[start : start + RASTER_MATCHES] for start in every[::RASTER_MATCHES]])

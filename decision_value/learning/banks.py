"""Transitions as the algorithms read them.

d3rlpy is handed row numbers as its observations, and its encoders look the rows up in a bank on the device. So a
batch costs no copy from the host, and geometry is computed once instead of ten times an update.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.actions import action_vector, type_codes
from decision_value.football.rasters import SHAPE
from decision_value.learning.encoder import GeometryEncoder
from decision_value.learning.geometry import View
from decision_value.pitch import Array

RASTER_MATCHES = 6  # matches whose images are in memory at once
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

    def refill(self, random: np.random.Generator, step_in_epoch: int) -> None:
        """Called before each update; a bank too large for memory swaps rows here."""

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

    def refill(self, random: np.random.Generator, step_in_epoch: int) -> None:
        """Everything fits."""

    def sweep(self) -> Iterator[Self]:
        yield self


class RasterBank:
    """Streams shards, a few matches at a time, so that memory does not grow with their number."""

    def __init__(self, matches: list[tuple[Callable[[], Array], Transitions]], device: str) -> None:
        self._matches, self._device = matches, device
        self._load([0])

    def _load(self, chosen: list[int]) -> None:
        self.transitions = Transitions.join([self._matches[index][1] for index in chosen])
        self._actions = torch.tensor(self.transitions.actions, device=self._device)
        self._images = torch.empty((len(self._actions), *SHAPE), dtype=torch.uint8, device=self._device)
        parts = self._images.split([len(self._matches[index][1].actions) for index in chosen])
        for index, part in zip(chosen, parts, strict=True):
            part.copy_(torch.tensor(self._matches[index][0]()))

    def state(self, rows: Tensor) -> Tensor:
        return self._images[rows]

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        return actions

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._actions[rows]

    def refill(self, random: np.random.Generator, step_in_epoch: int) -> None:
        if step_in_epoch % RASTER_STEPS == 0:
            self._load(random.permutation(len(self._matches))[:RASTER_MATCHES].tolist())

    def sweep(self) -> Iterator[Self]:
        for index in range(len(self._matches)):
            self._load([index])
            yield self

"""Transitions as the algorithms read them.

d3rlpy is handed row numbers as its observations, and its encoders look the rows up in a buffer on the device. So a
batch copies no features from the host, and geometry is computed once instead of ten times an update.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np
import polars as pl
from torch import Tensor

from decision_value import pitch
from decision_value.football.actions import action_vector, type_codes
from decision_value.pitch import Array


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


class ReplayBuffer(Protocol):
    """Logged decisions, in the form that one kind of critic reads."""

    transitions: Transitions

    def state(self, rows: Tensor) -> Tensor:
        """What a critic's body takes for these rows' scenes."""

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        """What a critic's body takes for any action vectors."""

    def logged_action(self, rows: Tensor) -> Tensor:
        """The same for what the players did."""

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        """Row numbers for each update. A buffer too large for memory swaps its rows between two of them."""

    def sweep(self) -> Iterator[Self]:
        """The buffer's whole content, as much at a time as fits."""

"""Transitions as the algorithms read them.

d3rlpy is handed row numbers as its observations, and its encoders look the rows up in a buffer on the device. So a
batch copies no features from the host, and geometry is computed once instead of ten times an update.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, Self

import numpy as np
import polars as pl
from torch import Tensor

from decision_value import pitch
from decision_value.football.actions import action_vector, places, type_codes
from decision_value.pitch import Array

END = -1  # in place of the next row, where the episode is over
State = Tensor | tuple[Tensor, ...]  # a batch of scenes, as one kind of body reads them


@dataclass(frozen=True)
class Transitions:
    """One row per decision."""

    actions: Array  # (N, 7) action vectors
    returns: Array
    next: Array  # the row of the episode's next decision, or END

    def __len__(self) -> int:
        return len(self.returns)

    def __getitem__(self, rows: Any) -> Self:
        """Copies of these rows, which lead on to the same rows as they do."""
        return type(self)(self.actions[rows], self.returns[rows], self.next[rows])

    @classmethod
    def of(cls, rewards: pl.DataFrame) -> Self:
        """From one match's reward table."""
        next_row = pl.col("row").cast(pl.Int64).shift(-1, fill_value=END).over("episode")
        return cls(
            action_vector(type_codes(rewards["type"]), places(rewards, "aim_")),
            rewards["realised_return"].to_numpy().astype(np.float32),
            rewards.with_row_index("row").select(next_row).to_series().to_numpy(),
        )

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def join(cls, matches: list[Self]) -> Self:
        """Several matches end to end, each still leading on within itself."""
        starts = np.cumsum([0, *map(len, matches[:-1])])
        moved = (
            replace(m, next=np.where(m.next == END, END, m.next + start))
            for m, start in zip(matches, starts, strict=True)
        )
        return cls.concatenate(list(moved))

    def unlinked(self) -> Self:
        """With each row the end of its episode, so that its reward is its whole return."""
        return replace(self, next=np.full_like(self.next, END))

    def ahead(self, rows: Array, steps: Array, gamma: float) -> tuple[Array, Array]:
        """The row that lies `steps` on from each, or END, and the discounted reward on the way there."""
        after = self.next[rows]
        for step in range(1, int(steps.max())):
            after = np.where((steps > step) & (after != END), self.next[after], after)
        return after, self.returns[rows] - np.where(after == END, 0, gamma**steps * self.returns[after])


def split_action(actions: Tensor) -> tuple[Tensor, Tensor]:
    """An action vector's type weights, and its destination in metres."""
    return actions[..., :5], (actions[..., 5:] + 1) / 2 * actions.new_tensor(pitch.SIZE)


class ReplayBuffer(Protocol):
    """Logged decisions, in the form that one kind of critic reads."""

    transitions: Transitions

    def state(self, rows: Tensor) -> State:
        """What a critic's body takes for these rows' scenes."""

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        """What a critic's body takes for any action vectors."""

    def logged_action(self, rows: Tensor) -> Tensor:
        """The same for what the players did."""

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        """Row numbers for each update. A buffer too large for memory swaps its rows between two of them."""

    def sweep(self) -> Iterator[Self]:
        """The buffer's whole content, as much at a time as fits."""

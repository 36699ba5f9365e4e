"""Actions put to a critic, and what it answers."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import torch

from decision_value import pitch
from decision_value.critic.features import ActionTensors
from decision_value.football.actions import ANY, TYPES, manner_codes, places, type_codes
from decision_value.pitch import Array


class Actions(NamedTuple):
    """K actions in each of N scenes."""

    types: Array  # (N, K), indices in TYPES
    aims: Array  # (N, K, 2)
    manners: Array  # (N, K), indices in MANNERS

    @classmethod
    def imagined(cls, types: Array, aims: Array) -> Self:
        """Played in whatever manner players usually would."""
        return cls(types, aims, np.full_like(types, ANY))

    @classmethod
    def played(cls, decisions: pl.DataFrame) -> Self:
        """What each row's player did, as (N, 1)."""
        return cls(
            type_codes(decisions["type"])[:, None], places(decisions, "aim_")[:, None], manner_codes(decisions)[:, None]
        )

    def rows(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in self))

    def columns(self, columns: Array) -> Self:
        """(N, J) of each scene's actions."""
        return self.rows((np.arange(len(columns))[:, None], columns))

    def beside(self, other: Self) -> Self:
        return type(self)(*(np.concatenate(parts, axis=1) for parts in zip(self, other, strict=True)))

    def tensors(self, device: str | torch.device = "cpu") -> ActionTensors:
        parts = np.eye(len(TYPES))[self.types], pitch.clip(self.aims), self.manners
        return ActionTensors(*(torch.tensor(part, dtype=torch.float32, device=device) for part in parts))


class Values(NamedTuple):
    """(N, K) values in the reward's units: `dv` = `keep` × `if_kept` + (1 − `keep`) × `if_lost`.

    For a shot, keeping is scoring. A critic that has no parts gives NaN for them.
    """

    dv: Array
    keep: Array
    if_kept: Array
    if_lost: Array
    members: Array  # (N, K, M), `dv` by each member of an ensemble; their spread is the model's own uncertainty
    state_value: Array  # (N,)

    def rows(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in self))

    def beside(self, other: Self) -> Self:
        """With those of more actions in the same scenes."""
        per_action = [name for name in self._fields if name != "state_value"]
        return self._replace(**{n: np.concatenate([getattr(self, n), getattr(other, n)], axis=1) for n in per_action})


class ValuedOptions(NamedTuple):
    """Options in each of N scenes, (N, K), the likeliest first."""

    actions: Actions
    propensity: Array  # how often players choose each in such a moment; 0 for a slot that holds no open option
    values: Values

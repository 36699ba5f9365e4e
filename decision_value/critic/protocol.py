"""What every critic offers. Valuing needs neither d3rlpy nor the training data."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import polars as pl

from decision_value.critic.actions import Actions, ValuedOptions, Values
from decision_value.critic.threat import Threat
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan


class TrainingMatch(NamedTuple):
    """A match's reward table, and ways to read its scenes and rasters when they are needed."""

    rewards: pl.DataFrame
    scenes: Callable[[], Scenes]
    rasters: Callable[[], Array]


class Critic(Protocol):
    """The value of any action in any scene, learned from logged play. Each is also a `torch.nn.Module`."""

    threat: Threat
    feature_names: tuple[str, ...]  # what it reads; stored with its weights
    options_considered: int | None  # how many of the likeliest options are worth valuing; None for all

    @property
    def reads_frames(self) -> bool:
        """False if it values from events alone. It then knows nothing of options."""

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        """Train on `device`, stop on the validation matches, and end on the CPU. Returns one row per epoch."""

    def values(self, scenes: Scenes, actions: Actions) -> Values:
        """Q(s, a) with its parts, and V(s)."""

    def value_options(self, scenes: Scenes, offered: Actions, is_open: Array, count: int | None) -> ValuedOptions:
        """The `count` likeliest of these options, or all. Over all the open ones, propensities sum to 1."""

"""What every critic offers. Valuing needs neither d3rlpy nor the training data."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from decision_value.critic.options import options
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

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        """Train on `device`, stop on the validation matches, and end on the CPU. Returns one row per epoch."""

    def values(self, scenes: Scenes, types: Array, aims: Array) -> tuple[Array, Array]:
        """Q(s, a) for (N, K) types with (N, K, 2) aims, and (N,) V(s), in the reward's units."""


class Judgement(NamedTuple):
    """Per decision: Q of the choice, V, and the best of the choice and its options."""

    dv: Array
    state_value: Array
    best_type: Array
    best_aim: Array
    best_dv: Array


def judge(critic: Critic, scenes: Scenes, types: Array, aims: Array) -> Judgement:
    """Value (N,) choices against every option that was open."""
    other_types, other_aims, is_open = options(scenes)
    types = np.column_stack([types, other_types])
    aims = np.concatenate([aims[:, None], other_aims], axis=1)
    q, v = critic.values(scenes, types, aims)
    candidates = np.where(np.insert(is_open, 0, True, axis=1), q, -np.inf)
    best = np.arange(len(q)), candidates.argmax(axis=1)
    return Judgement(q[:, 0], v, types[best], aims[best], q[best])

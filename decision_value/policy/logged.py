"""Real possessions beside the choices that were open, and policies as tilts of what players did."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import scipy

from decision_value.critic.rewards import discounted_returns
from decision_value.pitch import Array
from decision_value.policy.surfaces import Choices

WEIGHT_CLIP = 5.0  # on the product of a possession's importance weights


@dataclass(frozen=True)
class Logged:
    """Steps in possession order, and the choices that were open at each."""

    steps: pl.DataFrame
    choices: Choices
    gamma: float  # the discount, which the critic shares

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.steps.filter(rows), self.choices[rows], self.gamma)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(
            pl.concat([part.steps for part in parts]), Choices.join([part.choices for part in parts]), parts[0].gamma
        )

    def column(self, name: str) -> Array:
        return self.steps[name].to_numpy()

    def taken(self, per_choice: Array) -> Array:
        """The entry of the logged choice in each row."""
        return per_choice[np.arange(len(per_choice)), self.column("choice")]

    @property
    def possession(self) -> Array:
        return np.cumsum(self.column("step") == 0) - 1

    def returns(self, reward: str) -> Array:
        return discounted_returns(self.column(f"reward_{reward}"), self.column("last"), self.gamma)


def tilted(behaviour: Array, tilt: Array) -> Array:
    """The behavioural policy times exp(tilt), renormalised."""
    weights = behaviour * np.exp(tilt)
    return weights / weights.sum(axis=-1, keepdims=True)


def log_ratios(behaviour: Array, tilt: Array) -> Array:
    """log π / π_b for every choice."""
    return tilt - np.log((behaviour * np.exp(tilt)).sum(axis=-1, keepdims=True) / behaviour.sum(axis=-1, keepdims=True))


def divergence(behaviour: Array, tilt: Array) -> float:
    """Mean KL(π ‖ π_b), in nats."""
    return float((tilted(behaviour, tilt) * log_ratios(behaviour, tilt)).sum(axis=-1).mean())


def scale_within(behaviour: Array, tilt: Array, limit: float) -> float:
    if divergence(behaviour, tilt) <= limit:
        return 1.0
    return float(scipy.optimize.brentq(lambda scale: divergence(behaviour, scale * tilt) - limit, 0, 1, xtol=1e-4))


def possession_weights(logged: Logged, tilt: Array) -> Array:
    """Equation 2's product of importance weights over each step's possession, clipped."""
    log_products = np.bincount(logged.possession, logged.taken(log_ratios(logged.choices.chance, tilt)))
    return np.exp(np.clip(log_products, -np.log(WEIGHT_CLIP), np.log(WEIGHT_CLIP)))[logged.possession]

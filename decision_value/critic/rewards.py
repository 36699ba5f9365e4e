"""Both rewards, and the returns that they add up to."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.threat import Threat
from decision_value.football.episodes import BALL_LOST, TRUNCATED
from decision_value.pitch import Array


def possession_reward(delta_pv: Array, control: Array) -> Array:
    """R_p, Equation 4.2: a gain counts as far as the team controls the destination, a loss as far as it does not."""
    return np.where(delta_pv >= 0, delta_pv * control, delta_pv * (1 - control))


def thesis_reward(episodes: pl.DataFrame, delta_pv: Array, control: Array, turnover_cost: float) -> Array:
    """Equation 4.1. A clearance earns R_p, as the thesis's prose says."""
    kind = episodes["type"].to_numpy()
    return np.select(
        [kind == "shot", (kind == "clearance") | episodes["kept"].to_numpy()],
        [episodes["xg"].to_numpy(), possession_reward(delta_pv, control)],
        -turnover_cost,
    )


def goals_reward(episodes: pl.DataFrame, threat: Threat, gamma: float) -> Array:
    """A shot earns its xG and a lost ball costs the opponent's xT. Where a chain is truncated, xT stands in."""
    ending, place = episodes["ending"].to_numpy(), episodes.select("next_x", "next_y").to_numpy()
    return np.select(
        [ending == "shot", np.isin(ending, BALL_LOST), np.isin(ending, TRUNCATED)],
        [episodes["xg"].to_numpy(), -threat.at(pitch.rotate(place)), gamma * threat.at(place)],
        0.0,
    )


def discounted_returns(rewards: Array, terminal: Array, gamma: float) -> Array:
    """Each step's discounted reward to the end of its episode."""
    returns, later = np.zeros(len(rewards)), 0.0
    for row in range(len(rewards) - 1, -1, -1):
        later = returns[row] = rewards[row] + (0.0 if terminal[row] else gamma * later)
    return returns

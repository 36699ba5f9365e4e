"""A Markov model of the ball's zone, learned from real play, that possessions are rolled out through."""

import numpy as np

from decision_value import pitch
from decision_value.pitch import Array
from decision_value.policy.logged import Logged
from decision_value.policy.surfaces import SHOOT

GRID = (14, 7)  # the learned model's zones
HORIZON = 80  # steps that a possession is rolled out for
_ZONES = GRID[0] * GRID[1]
_OUTCOMES = 2 * _ZONES + 1  # lost or completed towards each zone, or a shot


def model_counts(
    logged: Logged, policies: list[Array], rewards: Array, shots_pay: bool, group: Array
) -> dict[str, Array]:
    """Per group of matches, the counts that define a Markov model of the ball's zone."""
    choices, groups = logged.choices, group.max() + 1
    zone, aim = pitch.grid_index(choices.ball, *GRID), pitch.grid_index(choices.aim, *GRID)
    shot, goes_on = logged.column("choice") == SHOOT, ~logged.column("last")
    outcome = np.where(shot, _OUTCOMES - 1, logged.taken(aim) + _ZONES * logged.column("completed"))

    def count(*axes: tuple[Array, int], weights: Array | float = 1.0) -> Array:
        *indices, weights = np.broadcast_arrays(*(index for index, _ in axes), weights)
        shape = [size for _, size in axes]
        return np.bincount(np.ravel_multi_index(indices, shape).ravel(), weights.ravel(), np.prod(shape)).reshape(shape)

    here = (group[:, None], groups), (zone[:, None], _ZONES)
    lost = np.where(np.arange(SHOOT + 1) == SHOOT, _OUTCOMES - 1, aim)
    xg = choices.xg[:, SHOOT] * shots_pay
    return {
        "plays": np.stack(
            [
                count(*here, (lost, _OUTCOMES), weights=policy * (1 - choices.success))
                + count(*here, (aim + _ZONES, _OUTCOMES), weights=policy * choices.success)
                for policy in policies
            ],
            axis=1,
        ),
        "xg": np.stack([count((group, groups), (zone, _ZONES), weights=p[:, SHOOT] * xg) for p in policies], axis=1),
        "starts": count((group, groups), (zone, _ZONES), weights=logged.column("step") == 0),
        "seen": count((group, groups), (outcome, _OUTCOMES)),
        "reward": count((group, groups), (outcome, _OUTCOMES), weights=rewards - shot * xg),
        "next": count((group, groups), (outcome, _OUTCOMES), (np.roll(zone, -1), _ZONES), weights=goes_on),
    }


def roll_out(counts: dict[str, Array], gamma: float) -> Array:
    """(policies, zones): the mean of every possession that the model can reconstruct from each zone."""
    visits, seen = np.maximum(counts["plays"].sum(axis=-1), 1e-9), np.maximum(counts["seen"], 1)
    plays = counts["plays"] / visits[..., None]
    # An outcome that was never logged teaches nothing, so its share goes to the others.
    plays = plays * (counts["seen"] > 0)
    plays /= np.maximum(plays.sum(axis=-1, keepdims=True), 1e-9)
    reward, onward = counts["xg"] / visits + plays @ (counts["reward"] / seen), plays @ (counts["next"] / seen[:, None])
    value = np.zeros_like(reward)
    for _ in range(HORIZON):
        value = reward + gamma * (onward @ value[..., None])[..., 0]
    return value


def model_gain(counts: dict[str, Array], gamma: float) -> float:
    behaviour, policy = roll_out(counts, gamma) @ counts["starts"] / counts["starts"].sum()
    return float(policy - behaviour)

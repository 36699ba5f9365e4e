"""Off-policy evaluation (section 5): what a possession would be worth under a policy, and how sure that is."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from decision_value import pitch
from decision_value.pitch import Array
from decision_value.policy.optimal import WEIGHT_CLIP, Logged, log_ratios, tilted
from decision_value.policy.phase_rewards import GAMMA
from decision_value.policy.surfaces import SHOOT

EVALUATION_CLIP = 4 * WEIGHT_CLIP
GRID = (14, 7)  # the learned model's zones
HORIZON = 80  # steps that a possession is rolled out for
GROUPS = 20  # of matches, left out in turn for the model's interval
FEW_MATCHES = 8  # with fewer, possessions are the independent units
_ZONES = GRID[0] * GRID[1]
_OUTCOMES = 2 * _ZONES + 1  # lost or completed towards each zone, or a shot


class Evaluation(NamedTuple):
    summary: pl.DataFrame  # one row per estimator
    possessions: pl.DataFrame  # each possession's return, and each estimator's view of it under the policy


def _cumulative_weights(logged: Logged, tilt: Array) -> tuple[Array, Array]:
    """The product of importance weights up to each step, and up to the one before.

    Weights average 1 only where the behavioural policy is exactly right, so they are rescaled until they do.
    """
    logs = logged.taken(log_ratios(logged.choices.chance, tilt))
    logs -= np.log(np.exp(logs).mean())
    total = np.cumsum(logs)
    through = total - (total - logs)[logged.column("step") == 0][logged.possession]
    return np.minimum(np.exp(through), EVALUATION_CLIP), np.minimum(np.exp(through - logs), EVALUATION_CLIP)


def _model_counts(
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


def _roll_out(counts: dict[str, Array]) -> Array:
    """(policies, zones): the mean of every possession that the model can reconstruct from each zone."""
    visits, seen = np.maximum(counts["plays"].sum(axis=-1), 1e-9), np.maximum(counts["seen"], 1)
    plays = counts["plays"] / visits[..., None]
    # An outcome that was never logged teaches nothing, so its share goes to the others.
    plays = plays * (counts["seen"] > 0)
    plays /= np.maximum(plays.sum(axis=-1, keepdims=True), 1e-9)
    reward, onward = counts["xg"] / visits + plays @ (counts["reward"] / seen), plays @ (counts["next"] / seen[:, None])
    value = np.zeros_like(reward)
    for _ in range(HORIZON):
        value = reward + GAMMA * (onward @ value[..., None])[..., 0]
    return value


def _model_gain(counts: dict[str, Array]) -> float:
    behaviour, policy = _roll_out(counts) @ counts["starts"] / counts["starts"].sum()
    return float(policy - behaviour)


def _margin(values: Array, unit: Array) -> float:
    """Half the 95% interval of a mean, clustered by unit."""
    sums = np.bincount(np.unique(unit, return_inverse=True)[1], values - values.mean())
    if len(sums) < 2:
        return float("nan")
    return float(
        scipy.stats.t.ppf(0.975, len(sums) - 1) * np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / len(values)
    )


def evaluate(logged: Logged, tilt: Array, q: Array, reward: str, model_based: bool = True) -> Evaluation:
    """The gain per possession of the tilted policy over real play. `q` is (N, 33), Q of the behavioural policy."""
    behaviour, possession, first = logged.choices.chance, logged.possession, logged.column("step") == 0
    behaviour, policy = tilted(behaviour, 0 * tilt), tilted(behaviour, tilt)
    rewards, discount = logged.column(f"reward_{reward}"), GAMMA ** logged.column("step")
    through, before = _cumulative_weights(logged, tilt)
    residual = rewards - logged.taken(q)

    def total(values: Array) -> Array:
        return np.bincount(possession, discount * values)

    actual = total(rewards)
    # Each gain is a paired difference from the same estimator run on the behavioural policy.
    gains = {
        "importance_sampling": total((through - 1) * rewards),
        "doubly_robust": total(
            (through - 1) * residual + before * (policy * q).sum(axis=1) - (behaviour * q).sum(axis=1)
        ),
    }
    match = np.unique(logged.column("match_id"), return_inverse=True)[1]
    unit = match if match.max() + 1 >= FEW_MATCHES else possession
    estimates = {name: (float(gain.mean()), _margin(gain, unit[first])) for name, gain in gains.items()}
    if model_based:
        counts = _model_counts(logged, [behaviour, policy], rewards, reward == "goals", unit % GROUPS)
        whole, groups = {name: part.sum(axis=0) for name, part in counts.items()}, len(counts["seen"])
        left_out = [
            _model_gain({name: whole[name] - counts[name][i] for name in whole}) for i in range(groups * (groups > 1))
        ]
        margin = scipy.stats.t.ppf(0.975, groups - 1) * np.sqrt((groups - 1) * np.var(left_out)) if left_out else np.nan
        values = _roll_out(whole)
        gains["model_based"] = (values[1] - values[0])[pitch.grid_index(logged.choices.ball[first], *GRID)]
        estimates["model_based"] = float(gains["model_based"].mean()), float(margin)

    final = through[logged.column("last")]
    summary = pl.DataFrame(
        {
            "estimator": name, "actual": actual.mean(), "optimal": actual.mean() + gain, "gain": gain,
            "gain_low": gain - margin, "gain_high": gain + margin, "possessions": len(actual),
            "effective_sample_size": final.sum() ** 2 / (final**2).sum(),
        }
        for name, (gain, margin) in estimates.items()
    ).fill_nan(None)  # fmt: skip
    possessions = logged.steps.filter(first).select("match_id", "team_id", "possession_id")
    return Evaluation(
        summary, possessions.with_columns(actual=actual, **{name: actual + gain for name, gain in gains.items()})
    )

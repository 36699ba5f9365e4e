"""Off-policy evaluation (section 5): what a possession would be worth under a policy, and how sure that is."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from decision_value import pitch
from decision_value.pitch import Array
from decision_value.policy.logged import WEIGHT_CLIP, Logged, log_ratios, tilted
from decision_value.policy.zone_model import GRID, model_counts, model_gain, roll_out

EVALUATION_CLIP = 4 * WEIGHT_CLIP
GROUPS = 20  # of matches, left out in turn for the model's interval
FEW_MATCHES = 8  # with fewer, possessions are the independent units


class Evaluation(NamedTuple):
    """A policy's estimated gain over real play."""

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


def _margin(values: Array, unit: Array) -> float:
    """Half the 95% interval of a mean, clustered by unit."""
    sums = np.bincount(np.unique(unit, return_inverse=True)[1], values - values.mean())
    if len(sums) < 2:
        return float("nan")
    return float(
        scipy.stats.t.ppf(0.975, len(sums) - 1) * np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1)) / len(values)
    )


def _jackknife_margin(counts: dict[str, Array], whole: dict[str, Array], gamma: float) -> float:
    """Half the 95% interval of the model's gain, from leaving out each group of matches in turn."""
    groups = len(counts["seen"])
    if groups < 2:
        return float("nan")
    gains = [model_gain({name: whole[name] - counts[name][group] for name in whole}, gamma) for group in range(groups)]
    return float(scipy.stats.t.ppf(0.975, groups - 1) * np.sqrt((groups - 1) * np.var(gains)))


def evaluate(logged: Logged, tilt: Array, q: Array, reward: str, model_based: bool = True) -> Evaluation:
    """The gain per possession of the tilted policy over real play.

    `q` is (N, 33), Q of the tilted policy itself. The doubly robust estimate is right if either the moments' values
    or the behavioural policy's chances are. It is that of a shift in real habits (Kennedy 2019). The usual one values
    the policy network's copy of them instead, which plays worse than the players, and counts that as a loss.
    """
    behaviour, possession, first = logged.choices.chance, logged.possession, logged.column("step") == 0
    behaviour, policy = tilted(behaviour, np.zeros_like(tilt)), tilted(behaviour, tilt)
    rewards, discount = logged.column(f"reward_{reward}"), logged.gamma ** logged.column("step")
    through, before = _cumulative_weights(logged, tilt)
    moments = (policy * q).sum(axis=1)

    def total(values: Array) -> Array:
        return np.bincount(possession, discount * values)

    actual = total(rewards)
    gains = {
        "importance_sampling": total((through - 1) * rewards),
        "doubly_robust": total((through - 1) * rewards - (through - before) * moments),
    }
    match = np.unique(logged.column("match_id"), return_inverse=True)[1]
    unit = match if match.max() + 1 >= FEW_MATCHES else possession
    estimates = {name: (float(gain.mean()), _margin(gain, unit[first])) for name, gain in gains.items()}
    if model_based:
        counts = model_counts(logged, [behaviour, policy], rewards, reward == "goals", unit % GROUPS)
        whole = {name: part.sum(axis=0) for name, part in counts.items()}
        values = roll_out(whole, logged.gamma)
        gains["model_based"] = (values[1] - values[0])[pitch.grid_index(logged.choices.ball[first], *GRID)]
        estimates["model_based"] = float(gains["model_based"].mean()), _jackknife_margin(counts, whole, logged.gamma)

    final = through[logged.column("last")]
    summary = pl.DataFrame(
        {
            "estimator": name,
            "actual": actual.mean(),
            "optimal": actual.mean() + gain,
            "gain": gain,
            "gain_low": gain - margin,
            "gain_high": gain + margin,
            "possessions": len(actual),
            "effective_sample_size": final.sum() ** 2 / (final**2).sum(),
        }
        for name, (gain, margin) in estimates.items()
    ).fill_nan(None)
    possessions = logged.steps.filter(first).select("match_id", "team_id", "possession_id")
    return Evaluation(
        summary, possessions.with_columns(actual=actual, **{name: actual + gain for name, gain in gains.items()})
    )

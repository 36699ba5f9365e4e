"""Estimates beside what the simulator knows, or can play out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import Row
from benchmarks.homes import open_workspace
from benchmarks.simulated import played
from decision_value import pitch
from decision_value.critic.threat import Threat
from decision_value.football.actions import SHOT, TYPES
from decision_value.football.scenes import Scenes
from decision_value.football.velocities import with_velocities
from decision_value.pipeline.steps import policy
from decision_value.pitch import Array
from decision_value.policy import surfaces
from decision_value.policy.evaluation import evaluate
from decision_value.policy.possessions import possession_steps
from decision_value.simulation.engine import OPTION_TYPES, Step, Tilt
from decision_value.simulation.league import League

# The planted policy: shoot more, and pass forward more.
PLANTED = np.append(0.4 * np.cos(surfaces.SECTOR_ANGLES), 0.7)


def velocity_errors() -> Iterator[Row]:
    steps = Step(*(part[: League().actions_per_half, 0] for part in played(1)))
    ball = steps.ours[np.arange(len(steps.actor)), steps.actor]
    mates = np.where((np.arange(11) == steps.actor[:, None])[..., None], np.nan, steps.ours)
    for noise in (0.0, 0.5):
        seen = [side + np.random.default_rng(0).normal(0, noise, side.shape) for side in (mates, steps.theirs)]
        found = with_velocities(
            Scenes.of(ball, *seen), np.ones(len(ball)), steps.seconds, steps.side
        ).opponent_velocities[:, :11]
        known = ~np.isnan(found[..., 0])
        errors = (pitch.length_of(estimate - steps.their_velocities)[known].mean() for estimate in (found, 0))
        yield (
            f"Velocities, places off by {noise} m",
            f"{known.mean():.0%} estimated",
            "error {:.2f} m/s; assuming none, {:.2f}".format(*errors),
        )


def _home_returns(steps: Step, threat: Threat) -> Array:
    """(matches, 2): the home side's summed returns, and its possessions, by the product's own rules."""
    totals = []
    for match in (Step(*(part[:, index] for part in steps)) for index in range(steps.side.shape[1])):
        rows, kind = np.arange(len(match.side)), np.array(TYPES)[match.kind]
        actions = pl.DataFrame(
            {
                "action_id": rows,
                "period": rows * 2 // len(rows),
                "team_id": match.side,
                "type": kind,
                "type_name": kind,
                "result_name": np.where(match.success, "success", "fail"),
                "restart": pl.Series(np.where(match.restart > 0, "goal_kick", "")).replace("", None),
                "x": match.ours[rows, match.actor, 0],
                "y": match.ours[rows, match.actor, 1],
                "xg": match.xg * (match.kind == SHOT),
            }
        ).with_columns(left_out=pl.lit(None, pl.String), view=pl.lit("360"))
        found = possession_steps(actions, threat)
        found = found.filter(match.side[found["action_id"].to_numpy()] == 0)
        totals.append((found["reward_goals"].sum(), found["last"].sum()))
    return np.array(totals)


def _true_value(count: int, tilt: Tilt | None, threat: Threat) -> tuple[float, float]:
    """Mean return per possession, and its variance."""
    returns, possessions = _home_returns(played(count, tilt, 1), threat).T
    mean = returns.sum() / possessions.sum()
    return mean, ((returns - mean * possessions) ** 2).sum() / possessions.sum() ** 2


def _at_options(tilts: Array, scenes: Scenes, aims: Array) -> Array:
    choice = np.where(OPTION_TYPES == SHOT, surfaces.SHOOT, surfaces.sector_of(aims - scenes.ball[:, None]))
    return np.take_along_axis(tilts, choice, axis=1)


def policy_values(home: Path, matches: int) -> Iterator[Row]:
    """The planted policy was fitted on nothing, so it is evaluated on all of the home's matches."""
    work = open_workspace(home)
    heads, network = policy.read_heads(work), policy.read_network(work)
    everything = policy.read_logged(list(work.each()))
    held_out = everything[everything.column("split") == "held_out"]

    def planted(scenes: Scenes, aims: Array) -> Array:
        return _at_options(np.tile(PLANTED, (len(scenes), 1)), scenes, aims)

    def optimised(scenes: Scenes, aims: Array) -> Array:
        return _at_options(heads.tilt(surfaces.read(network, scenes, scenes.ball[:, None]).choices), scenes, aims)

    base, base_variance = _true_value(2 * matches, None, heads.threat)
    cases = {
        "planted": (planted, 2 * matches, everything, np.tile(PLANTED, (len(everything.steps), 1))),
        "optimised": (optimised, matches // 2, held_out, heads.tilt(held_out.choices)),
    }
    for name, (policy_tilt, count, logged, tilt) in cases.items():
        value, variance = _true_value(count, policy_tilt, heads.threat)
        yield (
            name,
            "played out",
            f"{100 * (value - base):+.2f} ± {196 * (variance + base_variance) ** 0.5:.2f} goals per 100 possessions",
        )
        outputs = heads.outputs(logged.choices)
        # No Q was fitted for the planted policy, so there the behavioural one stands in, and the chances must be right.
        q = outputs.optimal_values("goals") if name == "optimised" else outputs.values("goals")
        for row in evaluate(logged, tilt, q, "goals").summary.rows(named=True):
            yield (
                name,
                row["estimator"],
                f"{100 * row['gain']:+.2f} ({100 * row['gain_low']:+.2f} to {100 * row['gain_high']:+.2f})",
            )

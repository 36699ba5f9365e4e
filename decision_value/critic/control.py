"""Pitch control for a pass: who gets to its aim first, and who can reach its lane.

Nothing here is learned, so it holds as well for a pass that nobody would play as for one that was.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from decision_value.critic.view import FAR, SceneTensors, along_and_across, distances, fade, soft_step
from decision_value.football.actions import MANNERS
from decision_value.rules import RULES

# How much of the way a pass in each manner is low enough to be cut out. Any can be charged down at the foot.
_LOW_SHARE = {"any": 0.7, "ground": 1.0, "low": 0.7, "high": 0.1, "header": 0.3}


def flight_seconds(length: Tensor) -> Tensor:
    """From the moment of a pass until it arrives."""
    return (0.4 + length / RULES.ball_speed).clamp(max=2.2)


class Control(NamedTuple):
    """(N, K) chances, all of which a pass needs."""

    reached: Tensor  # a team-mate can get to the aim
    first: Tensor  # before any opponent
    lane: Tensor  # and nobody cuts it out on the way

    def log_odds(self) -> Tensor:
        return torch.logit(0.02 + 0.96 * self.reached * self.first * self.lane)


def longest_run(length: Tensor) -> Tensor:
    """How far a team-mate can run onto a pass of this length."""
    return (RULES.shortest_run + RULES.run_per_metre * length).clamp(max=RULES.longest_run)


def nearest(aims: Tensor, players: Tensor, velocities: Tensor) -> Tensor:
    """(N, K) how far the nearest of these players is from each aim, now or once his run has carried him on."""
    return distances(aims, torch.cat([players, players + RULES.momentum * velocities], dim=1)).amin(1).clamp(max=FAR)


def pass_control(view: SceneTensors, aims: Tensor, manners: Tensor, depth: Tensor) -> Control:
    """`depth` is how far each aim lies inside the camera's view. Offside is left to `offside_share`.

    Off camera players are unknown, not absent: one may stand as far beyond the view's edge as the aim is inside it.
    """
    ball = view.ball[:, None]
    receiver = torch.minimum(nearest(aims, view.mates, view.mate_velocities), 2 * depth + 1)
    marker = torch.minimum(nearest(aims, view.opponents, view.opponent_velocities), 2 * depth + RULES.unseen_marker)
    along, across, length = along_and_across(ball, aims, view.opponents)
    between = soft_step(3 * along) * soft_step(3 * (length - along))
    low_share = aims.new_tensor([_LOW_SHARE[name] for name in MANNERS])[manners.long()][:, None]
    within_reach = fade(across**2, (0.8 + 0.05 * along.clamp(0, FAR)) ** 2)
    cuts_out = RULES.interception * between * within_reach * torch.maximum(low_share, soft_step(3 - along))
    return Control(
        reached=soft_step((longest_run(length[:, 0]) - receiver) / 2.5),
        first=soft_step((marker - receiver + RULES.head_start) / 2.5),
        lane=(1 - cuts_out).prod(1),
    )

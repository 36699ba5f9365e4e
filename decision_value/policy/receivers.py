"""Two channels that paint each team-mate as a blob, tight and wide, of learned weight, offset and shape."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from decision_value.critic.view import MIDDLE, SceneTensors, distances, fade, lane_threats, norm, soft_step
from decision_value.policy.channels import State
from decision_value.training.layers import mlp

MATE_SIZE = 42


def mate_features(state: State) -> Tensor:
    """(N, P, MATE_SIZE): each team-mate as a receiver. Directions are along and across a pass to them."""
    view = state.view
    ball, context = view.ball[:, None], view.named_context()
    reach = norm(*(view.mates - ball).unbind(-1))
    ux, uy = ((view.mates - ball) / reach[..., None]).unbind(-1)

    def turned(dx: Tensor, dy: Tensor) -> list[Tensor]:
        return [dx * ux + dy * uy, dy * ux - dx * uy]

    def pull(players: Tensor, places: Tensor, scale: float) -> list[Tensor]:
        """How many players are about each place, and on which side."""
        apart = distances(places, players)
        near = fade(apart, scale) * (apart > 0.01)
        offsets = [
            (near / (apart + 1) * (players[..., axis, None] - places[:, None, :, axis])).sum(1) * 2 for axis in (0, 1)
        ]
        return [near.sum(1), *turned(*offsets)]

    threats, along = lane_threats(ball, view.mates, view.opponents)
    x, y = view.mates[..., 0].clamp(min=-5), view.mates[..., 1]
    velocity, moving = state.mate_velocities, state.opponent_velocities
    drift = (moving.sum(1, keepdim=True) + velocity.sum(1, keepdim=True)) / (
        moving[..., 2:].sum(1, keepdim=True) + velocity[..., 2:].sum(1, keepdim=True) + 1
    )
    features = [
        (reach.clamp(max=80) + 1).log() - 2.7,
        reach.clamp(max=80) / 20 - 1,
        fade(reach, 4) * 2,
        ux,
        uy,
        x / 35 - 1.5,
        (y - MIDDLE) / 17,
        (y - MIDDLE).abs() / 17 - 1,
        turned(torch.zeros_like(y), (y - MIDDLE) / 17)[1],
        ((x - view.line[:, None]) / 8).clamp(-2, 2),
        soft_step(x - view.line[:, None]),
        *turned(context["came_x"], context["came_y"]),
        *turned(velocity[..., 0] / 3, velocity[..., 1] / 3),
        velocity[..., 2],
        *turned(drift[..., 0], drift[..., 1]),
        threats.amax(1),
        (threats * soft_step(4 - along)).sum(1),
        lane_threats(ball, view.mates, view.mates)[0].sum(1) - 1,
        *pull(view.opponents, view.mates, 3),
        *pull(view.opponents, view.mates, 9),
        *pull(view.mates, view.mates, 7),
        *pull(view.opponents, ball, 4),
        view.ball[:, :1] / 35 - 1.5,
        (view.ball[:, 1:] - MIDDLE).abs() / 17 - 1,
        context["high_ball"],
        context["is_keeper"],
        context["after_carry"],
        fade(context["seconds_since_last"], 2) * 2,
        fade(context["seconds_held"], 4),
        context["progress"].clamp(-30, 30) / 15,
        fade(context["seconds_since_restart"], 4),
    ]
    return torch.stack([feature.expand_as(reach) for feature in features], dim=-1)


class Blobs(NamedTuple):
    """A place's offset from a blob's centre, in units of its size, is linear in the place's (x, y, 1)."""

    along: Tensor  # (N, 2, P, 3)
    across: Tensor
    height: Tensor  # (N, 2, 1, P)

    def at(self, places: Tensor) -> Tensor:
        """(N, 2, K) log-densities at (N, K, 2) places."""
        points = torch.cat([places, torch.ones_like(places[..., :1])], dim=-1).transpose(1, 2)
        along, across = (torch.bmm(axis.flatten(1, 2), points) for axis in (self.along, self.across))
        blobs = (along.square() + 1).addcmul(across, across).reciprocal().pow(3)
        density = (self.height @ blobs.unflatten(1, (2, -1)))[:, :, 0]
        return ((density + 1e-5).log() + 7) / 2


class Receivers(nn.Module):
    """Gives each team-mate a tight and a wide blob, where passes meant for them tend to end."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.describe = mlp(MATE_SIZE, width, 2 * 6)

    def forward(self, view: SceneTensors, features: Tensor) -> Blobs:
        """The blobs of team-mates with these `mate_features`, over places relative to the ball."""
        mates = (view.mates - view.ball[:, None])[:, None]
        reach = norm(*mates.unbind(-1))
        ux, uy = (mates / reach[..., None]).expand(-1, 2, -1, -1).unbind(-1)
        weight, ahead, aside, forward, long, wide = self.describe(features).unflatten(-1, (6, 2)).permute(2, 0, 3, 1)
        spread = (1 + 0.06 * reach) * mates.new_tensor([1.0, 2.5])[:, None]
        long, wide = spread * (1.5 * long.tanh()).exp(), spread * (1.5 * wide.tanh()).exp()
        along = torch.stack([ux, uy, -reach - spread * (ahead + forward * ux)], dim=-1) / (2 * long[..., None])
        across = torch.stack([-uy, ux, spread * (forward * uy - aside)], dim=-1) / (2 * wide[..., None])
        mass = (3 * weight).clamp(-12, 8).exp() * (reach < 200)
        return Blobs(along, across, (mass / (long * wide * (mass.sum(-1, keepdim=True) + 0.1)))[:, :, None])

"""The policy network (section 3.2): selection, success and xG surfaces, and the chance of shooting.

It is fully convolutional. 3 × 3 convolutions read the players on a coarse grid; their output is upsampled and joins
the full-resolution channels in 1 × 1 convolutions. Those can be evaluated at any subset of cells, which is what
makes training affordable on a CPU.
"""

import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.learning import geometry
from decision_value.learning.geometry import STATE_SIZE, View
from decision_value.learning.layers import Standardise, mlp
from decision_value.learning.shots import ShotModel, in_range
from decision_value.learning.threat import Threat
from decision_value.policy import channels
from decision_value.policy.channels import CELL_SIZE, State

BLOCK = (7, 4)  # cells per coarse cell, along and across the pitch
_CONTEXT = 6  # channels that the coarse grid hands to each cell


class Pointwise(nn.Module):
    """Three 1 × 1 convolutions, from (N, C, K) to (N, K)."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second, self.last = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, 1)

    def forward(self, cells: Tensor) -> Tensor:
        hidden = self.first(cells.transpose(1, 2).flatten(0, 1)).relu_()
        return self.last(self.second(hidden).relu_()).view(len(cells), -1)


class Receivers(nn.Module):
    """Two channels that paint each team-mate as a blob, tight and wide, of learned weight, offset and shape."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.describe = mlp(channels.MATE_SIZE, width, 2 * 6)

    def forward(self, state: State, places: Tensor) -> Tensor:
        """(2, N, K) log-densities."""
        ball = state.view.ball[:, None]
        mates = state.view.mates - ball
        reach = geometry.norm(*mates.unbind(-1))
        weight, ahead, aside, forward, long, wide = (
            self.describe(channels.mate_features(state)).unflatten(-1, (6, 2)).permute(2, 3, 0, 1)
        )
        ux, uy = (mates / reach[..., None]).unbind(-1)
        spread = (1 + 0.06 * reach) * mates.new_tensor([1.0, 2.5])[:, None, None]
        long, wide = spread * (1.5 * long.tanh()).exp(), spread * (1.5 * wide.tanh()).exp()
        # A place's offset from the blob's centre, along and across the pass, is linear in (x, y, 1).
        along = (
            torch.stack([ux.expand_as(long), uy.expand_as(long), -reach - spread * (ahead + forward * ux)], dim=-1)
            / long[..., None]
        )
        across = (
            torch.stack([-uy.expand_as(wide), ux.expand_as(wide), spread * (forward * uy - aside)], dim=-1)
            / wide[..., None]
        )
        points = torch.cat([places - ball, torch.ones_like(places[..., :1])], dim=-1).transpose(1, 2)
        height = (3 * weight).clamp(-12, 8).exp() / (long * wide) * (reach < 200)
        blobs = (1 + ((along @ points).square() + (across @ points).square()) / 4).reciprocal()
        density = (height[:, :, None] @ (blobs * blobs * blobs))[:, :, 0] / (
            (height * long * wide).sum(-1, keepdim=True) + 0.1
        )
        return ((density + 1e-5).log() + 7) / 2


class PolicyNetwork(nn.Module):
    def __init__(self, width: int, threat: Threat, velocities: bool) -> None:
        super().__init__()
        self.threat, self.velocities = threat, velocities
        inputs, coarse = len(channels.PLAYER_CHANNELS) + 3, max(width // 4, width - 64)
        self.coarse = nn.Sequential(
            nn.Conv2d(inputs, coarse, 3, padding=1), nn.SiLU(),
            nn.Conv2d(coarse, coarse, 3, padding=1), nn.SiLU(),
            nn.Conv2d(coarse, _CONTEXT, 3, padding=2, dilation=2),
        )  # fmt: skip
        self.select = Pointwise(CELL_SIZE + _CONTEXT + 2, width)
        self.receivers = Receivers(width)
        self.succeed = Pointwise(CELL_SIZE, 2 * width)
        self.xg = ShotModel(threat)
        self.scale_state, self.shoot = Standardise(STATE_SIZE), mlp(STATE_SIZE, 32, 1)

    def _context(self, state: State, places: Tensor) -> Tensor:
        players = channels.player_channels(state, BLOCK)
        players[:, 2:6] /= 3
        axes = [(torch.arange(size) + 0.5) * block for size, block in zip(players.shape[2:], BLOCK, strict=True)]
        centres = torch.cartesian_prod(*axes).to(places).expand(len(places), -1, -1)
        ball, goal, _, cos, _ = channels.place_channels(state.view, centres)
        dense = torch.stack([geometry.fade(ball, 12), goal / 50, cos], dim=1).unflatten(2, players.shape[2:])
        where = (places / places.new_tensor(pitch.SIZE) * 2 - 1).flip(-1)[:, None]
        context = self.coarse(torch.cat([players, dense], dim=1))
        return nn.functional.grid_sample(context, where, padding_mode="border", align_corners=False)[:, :, 0]

    def selection(self, state: State, places: Tensor, cells: Tensor) -> Tensor:
        """(N, K) logits at places whose `cell_channels` are `cells`. Their softmax over all cells is the surface."""
        blobs = self.receivers(state, places)
        joined = torch.cat([cells.transpose(0, 1), self._context(state, places).transpose(0, 1), blobs])
        return self.select(joined.transpose(0, 1)) + blobs.mean(0)

    def shot_chance(self, view: View) -> Tensor:
        """(N,) chance of a shot, given that the player shoots or passes."""
        chance = self.shoot(self.scale_state(geometry.state_features(view, self.threat)))[:, 0].sigmoid()
        return (chance * in_range(view.ball)).clamp(1e-6, 1 - 1e-6)

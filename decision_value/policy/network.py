"""The policy network (section 3.2): selection, success and xG surfaces, and the chance of shooting.

It is fully convolutional. 3 × 3 convolutions read the players on a coarse grid; their output is upsampled and joins
the full-resolution channels in 1 × 1 convolutions. Those can be evaluated at any subset of cells, which is what
makes training affordable on a CPU.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.critic.features import STATE_FEATURES, stacked, state_features
from decision_value.critic.view import SceneTensors, fade
from decision_value.critic.xg import ShotModel, in_range
from decision_value.policy import channels
from decision_value.policy.cells import CELL_SIZE
from decision_value.policy.channels import State
from decision_value.policy.receivers import Blobs, Receivers, mate_features
from decision_value.training.layers import Standardise, mlp

BLOCK = (7, 4)  # cells per coarse cell, along and across the pitch
_CONTEXT = 6  # channels that the coarse grid hands to each cell


class Pointwise(nn.Module):
    """Three 1 × 1 convolutions, from (N, C, K) to (N, K)."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second, self.last = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, 1)

    def forward(self, *parts: Tensor) -> Tensor:
        """The channels may come in parts, which saves joining them, and the gradient of those that need none."""
        hidden: Tensor = self.first.bias
        for part, weights in zip(parts, self.first.weight.split([p.shape[1] for p in parts], dim=1), strict=True):
            hidden = torch.addmm(hidden, part.transpose(1, 2).flatten(0, 1), weights.T)
        return self.last(self.second(hidden.relu_()).relu_()).view(len(parts[0]), -1)


class CoarseInputs(NamedTuple):
    """What the network reads once per scene, whichever cells are asked about. No weights go into it."""

    grid: Tensor  # the coarse channels
    mates: Tensor

    @classmethod
    def of(cls, state: State) -> Self:
        players = channels.player_channels(state, BLOCK)
        players[:, 2:6] /= 3
        axes = [(torch.arange(size) + 0.5) * block for size, block in zip(players.shape[2:], BLOCK, strict=True)]
        centres = torch.cartesian_prod(*axes).to(players).expand(len(players), -1, -1)
        ball, goal, _, cos, _ = channels.place_channels(state.view, centres)
        dense = torch.stack([fade(ball, 12), goal / 50, cos], dim=1).unflatten(2, players.shape[2:])
        grid = torch.cat([players, dense], dim=1).contiguous(memory_format=torch.channels_last)
        return cls(grid, mate_features(state))


class Encoding(NamedTuple):
    """A scene after the convolutions, ready to be read at any cells: (N, 6, 8, 9) context, and the receivers."""

    ball: Tensor
    context: Tensor
    blobs: Blobs

    def rows(self, rows: slice) -> Self:
        return type(self)(self.ball[rows], self.context[rows], Blobs(*(part[rows] for part in self.blobs)))


class PolicyNetwork(nn.Module):
    """Where passes go, whether they arrive, what a shot is worth, and how likely one is."""

    def __init__(self, width: int, shots: ShotModel, velocities: bool) -> None:
        super().__init__()
        self.threat, self.velocities = shots.threat, velocities
        inputs, coarse = len(channels.PLAYER_CHANNELS) + 3, max(width // 4, width - 64)
        self.coarse = nn.Sequential(
            nn.Conv2d(inputs, coarse, 3, stride=2, padding=1),
            nn.SiLU(),
            nn.Conv2d(coarse, coarse, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(coarse, _CONTEXT, 3, padding=1),
        )
        self.select = Pointwise(CELL_SIZE + _CONTEXT + 2, width)
        self.receivers = Receivers(width)
        self.succeed = Pointwise(CELL_SIZE, 2 * width)
        self.xg = shots.requires_grad_(False)
        self.scale_state, self.shoot = Standardise(len(STATE_FEATURES)), mlp(len(STATE_FEATURES), 32, 1)

    def encode(self, view: SceneTensors, coarse_inputs: CoarseInputs) -> Encoding:
        return Encoding(view.ball[:, None], self.coarse(coarse_inputs.grid), self.receivers(view, coarse_inputs.mates))

    def selection(self, encoding: Encoding, places: Tensor, cells: Tensor) -> Tensor:
        """(N, K) logits at places whose `cell_channels` are `cells`. Their softmax over all cells is the surface."""
        where = (places / places.new_tensor(pitch.SIZE) * 2 - 1).flip(-1)[:, None]
        sampled = nn.functional.grid_sample(encoding.context, where, padding_mode="border", align_corners=False)
        context = sampled[:, :, 0]
        blobs = encoding.blobs.at(places - encoding.ball)
        return self.select(cells, torch.cat([context, blobs], dim=1)) + blobs.mean(1)

    def shot_chance(self, view: SceneTensors) -> Tensor:
        """(N,) chance of a shot, given that the player shoots or passes."""
        chance = self.shoot(self.scale_state(stacked(state_features(view, self.threat))))[:, 0].sigmoid()
        return (chance * in_range(view.ball)).clamp(1e-6, 1 - 1e-6)

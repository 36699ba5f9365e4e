"""The network's surfaces, and the choices that they boil down to.

A failed pass ends where it was cut out, so a policy over recorded ends could "choose" not to be intercepted. What a
player does choose is a direction, or a shot. The optimal policy therefore reweights 32 sectors around the ball.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from decision_value import pitch
from decision_value.critic.view import SceneTensors
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.policy.cells import cell_channels
from decision_value.policy.channels import State, all_cells
from decision_value.policy.network import CoarseInputs, Encoding, PolicyNetwork

SECTORS = 32
SHOOT = SECTORS  # the index of the last choice
LONG_BALL = 32.0  # metres
SECTOR_ANGLES = (np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS - np.pi
EXACT_CELLS = 350
_LATTICE = (27, 18)
_DRAWS = 8  # cells that stand for a sector
_SCENES, _BLOCK = 480, 48  # scenes at a time; and at a time cell by cell, which then stays in the processor's cache


def _sectors(dx: Tensor, dy: Tensor) -> Tensor:
    """As bytes, which sort quickly."""
    return torch.atan2(dy, dx).add_(np.pi).mul_(SECTORS / 2 / np.pi).byte() % SECTORS


def sector_of(offsets: Array) -> Array:
    """The sector of each (..., 2) offset from the ball."""
    return _sectors(*torch.tensor(offsets).unbind(-1)).long().numpy()


@dataclass(frozen=True)
class Choices:
    """(N, 33) arrays: a pass into each sector, then the shot."""

    ball: Array  # (N, 2)
    chance: Array  # the behavioural policy; each row sums to 1
    success: Array  # of a pass in that direction, wherever it ends
    aim: Array  # (N, 33, 2), where such a pass arrives when it does
    xg: Array  # of a shot from the aim; for the shot, from the ball
    long: Array  # the share of such passes that are long balls

    def __len__(self) -> int:
        return len(self.ball)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: array[rows] for name, array in vars(self).items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


class Prediction(NamedTuple):
    """The network's predictions for N scenes. The last three are at the places asked about, (N, K)."""

    choices: Choices
    likeliest_mate: Array  # the slot of the team-mate nearest to the most selection mass
    log_selection: Array
    success: Array
    xg: Array


def selection_surface(network: PolicyNetwork, state: State, encoding: Encoding) -> Tensor:
    """(N, 7140) log-chances that sum to 1.

    The network is read on a 4 m lattice, and again at each of the likeliest cells. The other cells, which hold
    little of the mass, are interpolated.
    """
    centres = all_cells(state)
    axes = [
        torch.linspace(0.5, size - 0.5, points)
        for size, points in zip((pitch.LENGTH, pitch.WIDTH), _LATTICE, strict=True)
    ]
    lattice = torch.cartesian_prod(*axes).expand(len(centres), -1, -1)
    rough = network.selection(encoding, lattice, cell_channels(state, lattice)).view(-1, 1, *_LATTICE)
    logits = interpolate(rough, (pitch.LENGTH, pitch.WIDTH), mode="bilinear", align_corners=True).flatten(1)
    likely = logits.topk(EXACT_CELLS, sorted=False).indices
    places = centres[0][likely]
    return logits.scatter(1, likely, network.selection(encoding, places, cell_channels(state, places))).log_softmax(-1)


def _sector_draws(selection: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Each sector's mass, and (N, SECTORS, _DRAWS) cells at even quantiles of it. `offsets` are (N, 2, 7140)."""
    sectors = _sectors(*offsets.unbind(1))
    order = torch.from_numpy(np.argsort(sectors.numpy(), axis=1, kind="stable"))
    selection = selection.double()
    mass = selection.new_zeros(len(selection), SECTORS).scatter_add(1, sectors.long(), selection)
    quantiles = (mass.cumsum(1) - mass)[..., None] + mass[..., None] * (torch.arange(_DRAWS) + 0.5) / _DRAWS
    found = torch.searchsorted(selection.gather(1, order).cumsum(1), quantiles.flatten(1)).clamp(max=pitch.CELLS - 1)
    return mass.float(), order.gather(1, found).unflatten(1, (SECTORS, _DRAWS))


def _read_cells(network: PolicyNetwork, state: State, encoding: Encoding, asked: Tensor) -> tuple[Tensor, ...]:
    """Each sector's mass and drawn cells, selection at the cells asked about, and success at both."""
    centres, log_selection = all_cells(state)[0], selection_surface(network, state, encoding)
    offsets = centres.T.contiguous() - state.view.ball[..., None]
    mass, drawn = _sector_draws(log_selection.clamp(min=-40).exp(), offsets)
    cells = centres[torch.cat([drawn.flatten(1), asked], dim=1)]
    return mass, drawn, log_selection.gather(1, asked), network.succeed(cell_channels(state, cells)).sigmoid()


def _read_scenes(network: PolicyNetwork, scenes: Scenes, places: Array) -> Prediction:
    state, (x, y) = State.of(scenes, network.velocities), pitch.cell_of(places)
    view, centres, asked = state.view, all_cells(state)[0], torch.from_numpy(x * pitch.WIDTH + y)
    encoding = network.encode(view, CoarseInputs.of(state))
    blocks = (slice(i, i + _BLOCK) for i in range(0, len(x), _BLOCK))
    parts = [_read_cells(network, state.rows(rows), encoding.rows(rows), asked[rows]) for rows in blocks]
    mass, drawn, log_selection, success = map(torch.cat, zip(*parts, strict=True))

    ends, arrives = centres[drawn], success[:, : SECTORS * _DRAWS].unflatten(1, (SECTORS, _DRAWS)) + 1e-6
    aims = (ends * arrives[..., None]).sum(2) / arrives.sum(2, keepdim=True)
    xg = network.xg(SceneTensors.of(scenes.in_play()), torch.cat([aims, view.ball[:, None], centres[asked]], dim=1))
    shot, none = network.shot_chance(view)[:, None], torch.zeros(len(scenes), 1)
    long = ((ends - view.ball[:, None, None]).norm(dim=-1) > LONG_BALL).float().mean(2)
    choices = [
        torch.cat([(1 - shot) * mass, shot], dim=1),
        torch.cat([arrives.mean(2), none], dim=1),
        torch.cat([aims, none[..., None] + none.new_tensor(pitch.GOAL)], dim=1),
        xg[:, : SHOOT + 1],
        torch.cat([long, none], dim=1),
    ]
    nearest = torch.cdist(ends.flatten(1, 2), view.mates).argmin(-1)
    votes = torch.zeros(view.mates.shape[:2]).scatter_add(1, nearest, (mass[..., None] * arrives).flatten(1))
    answers = (votes.argmax(1), log_selection, success[:, SECTORS * _DRAWS :], xg[:, SHOOT + 1 :])
    return Prediction(Choices(scenes.ball, *(part.numpy() for part in choices)), *(part.numpy() for part in answers))


@torch.no_grad()
def read(network: PolicyNetwork, scenes: Scenes, places: Array) -> Prediction:
    """Run the network over every cell of every scene, and keep the choices and the answers at (N, K, 2) places."""
    parts = [
        _read_scenes(network, scenes[i : i + _SCENES], places[i : i + _SCENES]) for i in range(0, len(scenes), _SCENES)
    ]
    choices, *answers = zip(*parts, strict=True)
    return Prediction(Choices.join(list(choices)), *map(np.concatenate, answers))


def grids(network: PolicyNetwork, scene: Scenes) -> tuple[Choices, dict[str, Array]]:
    """One scene's choices, and its selection, success and xG surfaces, each (105, 68)."""
    prediction = read(network, scene, pitch.cell_centres().reshape(1, -1, 2))
    surfaces = {
        "selection": np.exp(prediction.log_selection.astype(float)),
        "success": prediction.success,
        "xg": prediction.xg,
    }
    return prediction.choices, {name: values.reshape(pitch.LENGTH, pitch.WIDTH) for name, values in surfaces.items()}

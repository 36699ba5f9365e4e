"""The state of section 3.1: the paper's eleven 105 × 68 channels, and a mask of known velocities."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.view import MIDDLE, NOWHERE, SceneTensors, norm
from decision_value.football.scenes import Scenes

PLAYER_CHANNELS = ("mates", "opponents", "mate_vx", "mate_vy", "opponent_vx", "opponent_vy", "velocity_known")
_CENTRES = torch.tensor(pitch.cell_centres(), dtype=torch.float32).reshape(1, -1, 2)


class State(NamedTuple):
    """A `SceneTensors`, and the velocities of its players: (N, P, 3), the last being 1 where the velocity is known."""

    view: SceneTensors
    mate_velocities: Tensor
    opponent_velocities: Tensor

    @classmethod
    def of(cls, scenes: Scenes, velocities: bool = True, device: str | torch.device = "cpu") -> Self:
        view = SceneTensors.of(scenes, device)

        def masked(values: pitch.Array, players: Tensor) -> Tensor:
            values = values[:, : players.shape[1]]
            known = ~np.isnan(values[..., :1]) & velocities
            return players.new_tensor(np.concatenate([np.where(known, values, 0), known], axis=-1))

        return cls(view, masked(scenes.mate_velocities, view.mates), masked(scenes.opponent_velocities, view.opponents))

    def rows(self, rows: Any) -> Self:
        return type(self)(self.view.rows(rows), self.mate_velocities[rows], self.opponent_velocities[rows])


def player_channels(state: State, cell: tuple[int, int] = (1, 1)) -> Tensor:
    """(N, 7, 105 / cell[0], 68 / cell[1]): channels 1 to 6 and the velocity mask, summed over blocks of cells."""
    columns, rows = pitch.LENGTH // cell[0], pitch.WIDTH // cell[1]
    view = state.view
    grid = view.ball.new_zeros(len(view.ball), len(PLAYER_CHANNELS), columns * rows)
    sides = (
        (view.mates, state.mate_velocities, [0, 2, 3, 6]),
        (view.opponents, state.opponent_velocities, [1, 4, 5, 6]),
    )
    for players, velocities, channels in sides:
        x, y = (
            (players[..., axis] / cell[axis]).floor().clamp(0, size - 1) for axis, size in enumerate((columns, rows))
        )
        there = (players[..., :1] > NOWHERE[0]).float()
        values = (torch.cat([there, velocities], dim=-1) * there).transpose(1, 2)
        index = (x * rows + y).long()[:, None].expand_as(values)
        grid[:, channels] += torch.zeros_like(grid[:, :4]).scatter_add(2, index, values)
    return grid.unflatten(2, (columns, rows))


def place_channels(view: SceneTensors, places: Tensor) -> list[Tensor]:
    """Channels 7 to 11 at (N, K, 2) places. The angle is that between the ball and the goal, seen from the place."""
    bx, by = view.ball[:, :1] - places[..., 0], view.ball[:, 1:] - places[..., 1]
    gx, gy = pitch.LENGTH - places[..., 0], MIDDLE - places[..., 1]
    ball, goal = norm(bx, by), norm(gx, gy)
    cos, sin = (bx * gx + by * gy) / (ball * goal), (bx * gy - by * gx) / (ball * goal)
    return [ball, goal, cos.clamp(-1, 1).acos(), cos, sin]


def paper_channels(scenes: Scenes) -> pitch.Array:
    """(N, 12, 105, 68): the eleven channels in the paper's order, then the mask of known velocities."""
    state = State.of(scenes)
    players = player_channels(state)
    places = torch.stack(place_channels(state.view, all_cells(state)), dim=1).unflatten(2, players.shape[2:])
    return torch.cat([players[:, :6], places, players[:, 6:]], dim=1).numpy()


def all_cells(state: State) -> Tensor:
    """(N, 7140, 2) cell centres."""
    return _CENTRES.to(state.view.ball).expand(len(state.view.ball), -1, -1)

"""The state of section 3.1: the paper's eleven 105 × 68 channels, and more that relate each cell to the players."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.scenes import CONTEXT_INDEX, Scenes
from decision_value.learning import geometry
from decision_value.learning.geometry import MIDDLE, NOWHERE, View, fade, norm

PLAYER_CHANNELS = ("mates", "opponents", "mate_vx", "mate_vy", "opponent_vx", "opponent_vy", "velocity_known")
PLACE_CHANNELS = ("ball_distance", "goal_distance", "angle", "cos_angle", "sin_angle")
CELL_SIZE = 50  # the place channels, and the further ones
MATE_SIZE = 42
LEAD_TIME = 0.8  # seconds of running that a passer allows for


class State(NamedTuple):
    """A `View`, and the velocities of its players: (N, P, 3), the last being 1 where the velocity is known."""

    view: View
    mate_velocities: Tensor
    opponent_velocities: Tensor

    @classmethod
    def of(cls, scenes: Scenes, velocities: bool = True, device: str | torch.device = "cpu") -> Self:
        view = View.of(scenes, device)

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


def place_channels(view: View, places: Tensor) -> list[Tensor]:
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
    return state.view.ball.new_tensor(pitch.cell_centres()).reshape(1, -1, 2).expand(len(state.view.ball), -1, -1)


def mate_features(state: State) -> Tensor:
    """(N, P, MATE_SIZE): each team-mate as a receiver. Directions are along and across a pass to them."""
    view = state.view
    ball, context = view.ball[:, None], {name: view.context[:, index, None] for name, index in CONTEXT_INDEX.items()}
    reach = norm(*(view.mates - ball).unbind(-1))
    ux, uy = ((view.mates - ball) / reach[..., None]).unbind(-1)

    def turned(dx: Tensor, dy: Tensor) -> list[Tensor]:
        return [dx * ux + dy * uy, dy * ux - dx * uy]

    def pull(players: Tensor, places: Tensor, scale: float) -> list[Tensor]:
        """How many players are about each place, and on which side."""
        apart = geometry.distances(places, players)
        near = fade(apart, scale) * (apart > 0.01)
        offsets = [
            (near / (apart + 1) * (players[..., axis, None] - places[:, None, :, axis])).sum(1) * 2 for axis in (0, 1)
        ]
        return [near.sum(1), *turned(*offsets)]

    threats, along = geometry.lane_threats(ball, view.mates, view.opponents)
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
        turned(0 * y, (y - MIDDLE) / 17)[1],
        ((x - view.line[:, None]) / 8).clamp(-2, 2),
        geometry.soft_step(x - view.line[:, None]),
        *turned(context["came_x"], context["came_y"]),
        *turned(velocity[..., 0] / 3, velocity[..., 1] / 3),
        velocity[..., 2],
        *turned(drift[..., 0], drift[..., 1]),
        threats.amax(1),
        (threats * geometry.soft_step(4 - along)).sum(1),
        geometry.lane_threats(ball, view.mates, view.mates)[0].sum(1) - 1,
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


def _squared(places: Tensor, players: Tensor) -> Tensor:
    """(N, P, K) squared distances, as one matrix product. Both are relative to the ball, which keeps it precise."""
    left = torch.cat([-2 * players, players.square().sum(-1, keepdim=True), torch.ones_like(players[..., :1])], dim=-1)
    x, y = places.unbind(-1)
    return torch.bmm(left, torch.stack([x, y, torch.ones_like(x), x * x + y * y], dim=1))


def _nearest(squared: Tensor, details: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Distance to the nearest player, (N, D, K) details weighted by nearness, and how crowded it is."""
    closeness = squared.add_(1).reciprocal_()
    distance = (closeness.amax(1).reciprocal() - 1).clamp(1e-4, 900).sqrt()
    crowd = closeness.sum(1)
    weights = closeness.square_().square_()
    sums = torch.bmm(torch.cat([details, torch.ones_like(details[..., :1])], dim=-1).transpose(1, 2), weights)
    return distance, sums[:, :-1] / sums[:, -1:], crowd


def cell_channels(state: State, places: Tensor) -> Tensor:
    """(N, CELL_SIZE, K) at (N, K, 2) places: the place channels, the visible area, pitch control and lanes."""
    view = state.view
    ball = view.ball[:, None]
    to_place, mates, opponents = places - ball, view.mates - ball, view.opponents - ball
    (x, y), (dx, dy) = places.unbind(-1), to_place.unbind(-1)
    length, goal, *angles = place_channels(view, places)
    ux, uy = dx / length, dy / length
    directions = torch.stack([ux, uy], dim=1)

    marked = fade(geometry.distances(view.mates, view.opponents), 4).sum(1)
    covered = geometry.lane_threats(ball, view.mates, view.opponents)[0].sum(1)
    about = torch.stack([marked, covered, (view.mates[..., 0] > view.line[:, None]).float()], dim=-1)
    mate, by_mate, mate_crowd = _nearest(
        _squared(to_place, mates), torch.cat([mates, state.mate_velocities, about], dim=-1)
    )
    rival, by_rival, rival_crowd = _nearest(
        _squared(to_place, opponents), torch.cat([opponents, state.opponent_velocities[..., :2]], dim=-1)
    )
    mx, my, ox, oy = dx - by_mate[:, 0], dy - by_mate[:, 1], dx - by_rival[:, 0], dy - by_rival[:, 1]
    led = norm(mx - LEAD_TIME * by_mate[:, 2], my - LEAD_TIME * by_mate[:, 3])

    def in_line(players: Tensor, base: float, growth: float) -> tuple[Tensor, Tensor]:
        """How nearly each player is in each direction, and whether they stand short of the place."""
        reach = norm(*players.unbind(-1))[..., None]
        aligned = torch.bmm(players / reach, directions).sub_(1).mul_(
            2 * (reach / (base + growth * reach)) ** 2
        ).clamp_(min=-20).exp_() * (reach < 200)
        return aligned, (length[:, None] - reach).mul_(0.4).add_(0.5).clamp_(0, 1)

    blocks, passed = in_line(opponents, 0.8, 0.1)
    pressing = fade(norm(*opponents.unbind(-1)), 4)[:, None]
    targets, overhit = in_line(mates, 1.0, 0.12)
    lane, skipped = (blocks * passed).sum(1), (targets * overhit).sum(1)
    edge = torch.minimum(52.5 - (x - 52.5).abs(), MIDDLE - (y - MIDDLE).abs())
    context = {name: view.context[:, index, None] for name, index in CONTEXT_INDEX.items()}
    channels = [
        length / 30,
        goal / 50,
        *angles,
        view.sees(places),
        (mate / (mate + rival) - 0.5) * 4,
        lane,
        blocks.sum(1) - lane,
        torch.bmm(pressing, blocks)[:, 0],
        skipped,
        targets.sum(1) - skipped,
        (length + 1).log() - 2.5,
        fade(length, 3),
        ux,
        uy * (view.ball[:, 1:] - MIDDLE) / 20,
        ux * context["came_x"] + uy * context["came_y"],
        x / 35 - 1.5,
        (y - MIDDLE).abs() / 17 - 1,
        fade(edge - 0.5, 0.7),
        fade(edge, 6),
        ((x - view.line[:, None]) / 8).clamp(-2, 2),
        (mate + 0.5).log() - 1.5,
        fade(mate, 3) * 2,
        fade(led, 3) * 2,
        ((mx * ux + my * uy) / 5).clamp(-3, 3),
        ((mx * uy - my * ux).abs() / 5).clamp(max=3),
        (mx / 5).clamp(-3, 3),
        (by_mate[:, 2] * ux + by_mate[:, 3] * uy) / 3,
        by_mate[:, 2] / 3,
        *by_mate[:, 4:].unbind(1),
        mate_crowd.sqrt() * 2,
        (rival + 0.5).log() - 1.5,
        fade(rival, 2) * 2,
        ((ox * ux + oy * uy) / 5).clamp(-3, 3),
        (ox / 5).clamp(-3, 3),
        ((ox * uy - oy * ux).abs() / 5).clamp(max=3),
        ((ox * by_rival[:, 2] + oy * by_rival[:, 3]) / (3 * rival + 3)).clamp(-3, 3),
        rival_crowd.sqrt() * 2,
        view.ball[:, :1] / 35 - 1.5,
        (view.ball[:, 1:] - MIDDLE).abs() / 17 - 1,
        pressing.sum(-1) * 2,
        context["high_ball"],
        context["is_keeper"],
        context["after_carry"],
        fade(context["seconds_since_last"], 2) * 2,
        fade(context["seconds_held"], 4),
    ]
    return torch.stack([channel.expand_as(length) for channel in channels]).transpose(0, 1)

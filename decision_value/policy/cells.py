"""The full-resolution channels, which relate each cell to the ball and the players."""

import torch
from torch import Tensor

from decision_value.critic.view import HALFWAY, MIDDLE, distances, fade, lane_threats, norm
from decision_value.policy.channels import State, place_channels

CELL_SIZE = 50
LEAD_TIME = 0.8  # seconds of running that a passer allows for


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

    marked = fade(distances(view.mates, view.opponents), 4).sum(1)
    covered = lane_threats(ball, view.mates, view.opponents)[0].sum(1)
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
        sharpness = 2 * (reach / (base + growth * reach)) ** 2
        cosine = torch.bmm(players / reach, directions)
        aligned = cosine.sub_(1).mul_(sharpness).clamp_(min=-20).exp_() * (reach < 200)
        return aligned, (length[:, None] - reach).mul_(0.4).add_(0.5).clamp_(0, 1)

    blocks, passed = in_line(opponents, 0.8, 0.1)
    pressing = fade(norm(*opponents.unbind(-1)), 4)[:, None]
    targets, overhit = in_line(mates, 1.0, 0.12)
    lane, skipped = (blocks * passed).sum(1), (targets * overhit).sum(1)
    edge = torch.minimum(HALFWAY - (x - HALFWAY).abs(), MIDDLE - (y - MIDDLE).abs())
    context = view.named_context()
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

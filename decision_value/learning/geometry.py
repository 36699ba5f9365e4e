"""Features of a scene, and of any action put to it. Each is unchanged by mirroring the pitch left to right."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.scenes import CONTEXT_INDEX, Scenes
from decision_value.learning.threat import Threat

MIDDLE = pitch.WIDTH / 2
NOWHERE = (-300.0, MIDDLE)  # where empty slots stand: far from everything, and behind the ball


class View(NamedTuple):
    """`Scenes` as tensors without NaN."""

    ball: Tensor
    mates: Tensor
    onside: Tensor  # `mates` without those who stand offside
    opponents: Tensor
    keeper: Tensor
    line: Tensor
    area: Tensor
    context: Tensor

    @classmethod
    def of(cls, scenes: Scenes, device: str | torch.device = "cpu") -> Self:
        def filled(players: pitch.Array) -> pitch.Array:
            return np.where(np.isnan(players), np.array(NOWHERE, dtype=np.float32), players)

        def trimmed(players: pitch.Array) -> pitch.Array:
            used = np.flatnonzero(~np.isnan(players[..., 0]).all(axis=0))
            return filled(players[:, : max(3, used.max(initial=0) + 1)])

        arrays = (
            scenes.ball, trimmed(scenes.mates), trimmed(scenes.onside_mates()), trimmed(scenes.opponents),
            filled(scenes.keeper), np.minimum(scenes.offside_line(), pitch.LENGTH), scenes.area, scenes.context,
        )  # fmt: skip
        return cls(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))

    def rows(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in self))

    def named_context(self) -> dict[str, Tensor]:
        """Each column of `context`, as (N, 1)."""
        return dict(zip(CONTEXT_INDEX, self.context.split(1, dim=1), strict=True))

    def sees(self, places: Tensor) -> Tensor:
        """(N, K): 1 where a place of (N, K, 2) is in the camera's view, by the even-odd rule."""
        x, y = places[:, None, :, 0], places[:, None, :, 1].clamp(0.01, pitch.WIDTH - 0.01)
        (x0, y0), (x1, y1) = (corners[..., None].unbind(2) for corners in (self.area.roll(1, dims=1), self.area))
        edge = x0 + (y - y0) * ((x1 - x0) / torch.where(y1 == y0, 1, y1 - y0))
        return (((y0 > y) != (y1 > y)) & (x.clamp(0.01, pitch.LENGTH - 0.01) < edge)).sum(1).remainder(2).float()


def norm(dx: Tensor, dy: Tensor) -> Tensor:
    return torch.sqrt(dx * dx + dy * dy + 1e-6)


def fade(distance: Tensor, scale: float | Tensor) -> Tensor:
    """1 at no distance, falling towards 0. The cap keeps the result clear of slow subnormal floats."""
    return torch.exp(-(distance / scale).clamp(max=25))


def soft_step(value: Tensor) -> Tensor:
    return torch.sigmoid(value.clamp(-20, 20))


def distances(places: Tensor, players: Tensor) -> Tensor:
    """(N, P, K) from (N, K, 2) places to (N, P, 2) players."""
    return norm(places[:, None, :, 0] - players[..., :1], places[:, None, :, 1] - players[..., 1:])


def along_and_across(start: Tensor, ends: Tensor, players: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Players' (N, P, K) distances along and across each lane from `start` to `ends`, and its (N, 1, K) length."""
    dx, dy = (ends - start)[:, None].unbind(-1)
    length = norm(dx, dy)
    # A lane of no length, as when the ball is held, still needs a direction to measure along.
    ux, uy = torch.where(length < 0.01, 1, dx / length), torch.where(length < 0.01, 0, dy / length)
    px, py = (players[:, :, None] - start[:, None]).unbind(-1)
    return px * ux + py * uy, (px * uy - py * ux).abs(), length


def lane_threats(start: Tensor, ends: Tensor, opponents: Tensor) -> tuple[Tensor, Tensor]:
    """(N, P, K) how well each opponent can cut out each lane, 0 to 1, and how far along it they stand."""
    along, across, length = along_and_across(start, ends, opponents)
    nearest = torch.minimum(along.clamp(min=0), length)
    # A defender further down the lane has more time to reach it.
    return fade(across**2 + (along - nearest) ** 2, (0.9 + 0.12 * nearest) ** 2), along


def goal_view(places: Tensor) -> tuple[Tensor, Tensor]:
    """Distance to the goal's centre, and the angle between its posts."""
    dx, dy = pitch.LENGTH - places[..., 0], places[..., 1] - MIDDLE
    return norm(dx, dy), torch.atan2(pitch.GOAL_WIDTH * dx + 1e-3, dx**2 + dy**2 - (pitch.GOAL_WIDTH / 2) ** 2)


def place_features(view: View, places: Tensor, threat: Threat) -> list[Tensor]:
    """What it is like to have the ball at each of (N, K, 2) places."""
    x, wide = places[..., 0], (places[..., 1] - MIDDLE).abs()
    distance, opening = goal_view(places)
    to_opponents = distances(places, view.opponents)
    first, second = to_opponents.topk(2, dim=1, largest=False).values.unbind(1)
    goal_side = soft_step((distance[:, None] - goal_view(view.opponents)[0][..., None]) / 1.5)
    blockers = lane_threats(places, places.new_tensor(pitch.GOAL).expand_as(places), view.opponents)[0]
    return [
        x,
        wide,
        fade(MIDDLE - wide, 3),
        fade(distance, 12),
        fade(distance, 35),
        opening,
        fade(norm(x, wide), 20),
        (threat(places) + 1e-6).sqrt(),
        (threat.against(places) + 1e-6).sqrt(),
        fade(first, 2),
        fade(first, 7),
        fade(second, 7),
        fade(to_opponents, 3).sum(1),
        fade(to_opponents, 10).sum(1),
        goal_side.sum(1),
        (goal_side * fade(to_opponents, 6)).sum(1),
        blockers.sum(1),
        blockers.sum(1) * fade(distance, 20),
        (view.line[:, None] - x).clamp(-10, 40),
    ]


def _in_box(players: Tensor) -> Tensor:
    return (soft_step(players[..., 0] - 88.5) * soft_step(20.16 - (players[..., 1] - MIDDLE).abs())).sum(1)


def state_features(view: View, threat: Threat) -> Tensor:
    """(N, STATE_SIZE)."""
    ball, x = view.ball[:, None], view.ball[:, 0]
    mates = distances(ball, view.onside)[..., 0]
    there = view.onside[..., 0] > NOWHERE[0]
    # How open each onside team-mate is, and what finding them would be worth.
    marked = fade(distances(view.onside, view.opponents), 3).sum(1)
    open_ = there * fade(marked + lane_threats(ball, view.onside, view.opponents)[0].sum(1) + mates / 60, 1)
    promise = open_ * threat(view.onside)
    keeper = view.keeper[:, 0] > NOWHERE[0]
    _, off_line, _ = along_and_across(ball, ball.new_tensor(pitch.GOAL).expand_as(ball), view.keeper[:, None])
    context = view.context.clone()
    context[:, CONTEXT_INDEX["came_y"]] *= ((view.ball[:, 1] - MIDDLE) / 10).tanh()
    context[:, CONTEXT_INDEX["seconds_held"]] = fade(context[:, CONTEXT_INDEX["seconds_held"]], 6)
    features = [
        *(feature[:, 0] for feature in place_features(view, ball, threat)),
        fade(mates.amin(1), 8), fade(mates, 12).sum(1), soft_step((view.onside[..., 0] - x[:, None]) / 2).sum(1),
        open_.amax(1), open_.sum(1), promise.amax(1).sqrt(), (promise.sum(1) + 1e-6).sqrt(),
        (open_ * (view.onside[..., 0] - x[:, None]).clamp(0, 30)).amax(1),
        _in_box(view.onside), _in_box(view.opponents), view.line,
        there.sum(1).float(), (view.opponents[..., 0] > NOWHERE[0]).sum(1).float(),
        keeper.float(), keeper * goal_view(view.keeper)[0].clamp(max=15), keeper * off_line[:, 0, 0].clamp(max=5),
        fade(distances(ball, view.keeper[:, None])[:, 0, 0], 8),
    ]  # fmt: skip
    return torch.cat([torch.stack(features, dim=-1), context], dim=-1)


def action_features(view: View, kinds: Tensor, aims: Tensor, threat: Threat) -> Tensor:
    """(N, K, ACTION_SIZE) for (N, K, 5) one-hot types and (N, K, 2) destinations."""
    ball = view.ball[:, None]
    dx, dy = (aims - ball).unbind(-1)
    length = norm(dx, dy)
    threats, along = lane_threats(ball, aims, view.opponents)
    early = soft_step(4 - along)
    receiver = distances(aims, view.onside).amin(1).clamp(max=40)
    marker = distances(aims, view.opponents).amin(1).clamp(max=40)
    is_pass = kinds[..., 0]
    features = [
        *place_features(view, aims, threat),
        dx, length, fade(length, 4), dx / (length + 0.5),
        ((ball[..., 1] - MIDDLE).abs() - (aims[..., 1] - MIDDLE).abs()) / (length + 0.5),
        (goal_view(ball)[0] - goal_view(aims)[0]) / (length + 0.5),
        threats.amax(1), (threats * early).sum(1), (threats * (1 - early)).sum(1),
        is_pass * fade(receiver, 1.5), is_pass * fade(receiver, 6), is_pass * (receiver / (length + 2)).clamp(max=1),
        is_pass * soft_step((marker - receiver) / 2),
        is_pass * (receiver - distances(aims, view.mates).amin(1)).clamp(0, 5),
        view.sees(aims),
    ]  # fmt: skip
    return torch.cat([kinds, torch.stack(features, dim=-1)], dim=-1)


STATE_SIZE = 36 + len(CONTEXT_INDEX)
ACTION_SIZE = 5 + 19 + 15

"""Scenes as tensors, and the geometry that features are built from."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from decision_value import pitch
from decision_value.football.scenes import CONTEXT_INDEX, Scenes

HALFWAY, MIDDLE = pitch.LENGTH / 2, pitch.WIDTH / 2
NOWHERE = (-300.0, MIDDLE)  # where empty slots stand: far from everything, and behind the ball
FAR = 30.0  # metres beyond which it makes no difference how far a player is from the ball's aim


class SceneTensors(NamedTuple):
    """`Scenes` as tensors without NaN. An empty slot among the (N, P, 2) players stands at `NOWHERE`."""

    ball: Tensor
    mates: Tensor
    onside: Tensor  # `mates` without those who stand offside
    opponents: Tensor
    outfield: Tensor  # `opponents` without the keeper
    keeper: Tensor
    mate_velocities: Tensor  # 0 where unknown
    opponent_velocities: Tensor
    line: Tensor  # (N,), for offside
    area: Tensor
    context: Tensor
    seen: Tensor
    empty_goal: Tensor

    @classmethod
    def of(cls, scenes: Scenes, device: str | torch.device = "cpu") -> Self:
        def filled(players: pitch.Array) -> pitch.Array:
            return np.where(np.isnan(players), np.array(NOWHERE, dtype=np.float32), players)

        def in_use(players: pitch.Array) -> slice:
            """The slots that any scene fills, and one more, so that a batch's other scenes never change a minimum."""
            return slice(np.flatnonzero(~np.isnan(players[..., 0]).all(axis=0)).max(initial=1) + 2)

        ours, theirs = in_use(scenes.mates), in_use(scenes.opponents)
        arrays = (
            scenes.ball,
            filled(scenes.mates[:, ours]),
            filled(scenes.onside_mates()[:, ours]),
            filled(scenes.opponents[:, theirs]),
            filled(scenes.outfield_opponents()[:, theirs]),
            filled(scenes.keeper),
            np.nan_to_num(scenes.mate_velocities[:, ours]),
            np.nan_to_num(scenes.opponent_velocities[:, theirs]),
            np.minimum(scenes.offside_line(), pitch.LENGTH + 3),
            scenes.area,
            scenes.context,
            scenes.seen,
            scenes.empty_goal,
        )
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

    def depth_in_view(self, places: Tensor) -> Tensor:
        """(N, K) metres from each place to the nearest part of the pitch that is off camera, `FAR` at most."""
        start, end = self.area.roll(1, dims=1), self.area
        lines = start.new_tensor(pitch.SIZE)
        on_a_line = ((torch.maximum(start, end) < 1) | (torch.minimum(start, end) > lines - 1)).any(-1)
        (ex, ey), (px, py) = (end - start)[:, :, None].unbind(-1), (places[:, None] - start[:, :, None]).unbind(-1)
        length = ex * ex + ey * ey
        share = ((px * ex + py * ey) / (length + 1e-6)).clamp(0, 1)
        to_edges = norm(px - share * ex, py - share * ey).masked_fill(on_a_line[..., None] | (length == 0), FAR)
        return self.sees(places) * to_edges.amin(1).clamp(max=FAR)


def is_in_view(scenes: Scenes, places: pitch.Array) -> pitch.Array:
    """(N, K) whether the camera shows each of (N, K, 2) places."""
    return SceneTensors.of(scenes).sees(torch.tensor(places, dtype=torch.float32)).numpy() > 0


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


def goal_geometry(places: Tensor) -> tuple[Tensor, Tensor]:
    """Distance to the goal's centre, and the angle between its posts."""
    dx, dy = pitch.LENGTH - places[..., 0], places[..., 1] - MIDDLE
    return norm(dx, dy), torch.atan2(pitch.GOAL_WIDTH * dx + 1e-3, dx**2 + dy**2 - (pitch.GOAL_WIDTH / 2) ** 2)

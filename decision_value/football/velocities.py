"""Velocities, which freeze frames lack, estimated from one earlier frame. Later frames are never read."""

from dataclasses import replace

import numpy as np
import scipy

from decision_value import pitch
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array

MIN_GAP, MAX_GAP = 0.4, 3.0  # seconds: closer frames are all noise, and older ones say little
TOP_SPEED = 8.0  # m/s
PLACE_NOISE = 1.0  # metres


def _earlier(period: Array, seconds: Array) -> tuple[Array, Array]:
    """The scenes that have one to be compared with, and that one: the latest at least `MIN_GAP` before."""
    pairs, periods, times = [], period.tolist(), seconds.tolist()
    for now in range(len(times)):
        before = now - 1
        while before >= 0 and periods[before] == periods[now] and times[now] - times[before] < MIN_GAP:
            before -= 1
        if before >= 0 and periods[before] == periods[now] and times[now] - times[before] <= MAX_GAP:
            pairs.append((now, before))
    later, earlier = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return later, earlier


def _paired(now: Array, before: Array, seconds: Array) -> Array:
    """(N, P, 2) velocities from the pairing of anonymous players that moves them least; NaN if nobody is in reach."""
    limit = ((TOP_SPEED * seconds + PLACE_NOISE) ** 2)[:, None]
    dx, dy = (now[:, :, None, axis] - before[:, None, :, axis] for axis in (0, 1))
    costs = np.fmin(dx**2 + dy**2, limit[..., None].astype(now.dtype))
    earlier = np.array([scipy.optimize.linear_sum_assignment(cost)[1] for cost in costs], dtype=np.int64)
    earlier = earlier.reshape(*now.shape[:2], 1)
    moves = now - np.take_along_axis(before, earlier, axis=1)
    in_reach = np.take_along_axis(costs, earlier, axis=2) < 0.999 * limit[..., None]
    return np.where(in_reach, moves / seconds[:, None, None].astype(now.dtype), np.nan)


def with_velocities(scenes: Scenes, period: Array, seconds: Array, team: Array) -> Scenes:
    """Fill in velocities for scenes in match order."""
    now, before = _earlier(period, seconds)
    ours = np.concatenate([scenes.mates, scenes.ball[:, None]], axis=1)
    theirs = np.concatenate([scenes.opponents, np.full_like(scenes.ball[:, None], np.nan)], axis=1)
    same_team, gaps = (team[now] == team[before])[:, None, None], seconds[now] - seconds[before]

    def of(side: Array, other: Array) -> Array:
        velocities = np.full_like(scenes.mates, np.nan)
        then = np.where(same_team, side[before], pitch.rotate(other[before]).astype(side.dtype))
        velocities[now] = _paired(side[now], then, gaps)[:, :-1]
        return velocities

    return replace(scenes, mate_velocities=of(ours, theirs), opponent_velocities=of(theirs, ours))

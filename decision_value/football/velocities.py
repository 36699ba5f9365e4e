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


def _match(now: Array, before: Array, seconds: float) -> Array:
    """Velocities from the pairing of anonymous players that moves them least. NaN where nobody is in reach."""
    reach = TOP_SPEED * seconds + PLACE_NOISE
    moves = now[:, None] - before[None]
    cost = np.fmin(moves[..., 0] ** 2 + moves[..., 1] ** 2, reach**2)
    players, earlier = scipy.optimize.linear_sum_assignment(cost)
    paired = cost[players, earlier] < reach**2 * 0.999
    velocities = np.full_like(now, np.nan)
    velocities[players[paired]] = moves[players, earlier][paired] / seconds
    return velocities


def with_velocities(scenes: Scenes, period: Array, seconds: Array, team: Array) -> Scenes:
    """Fill in velocities for scenes in match order."""
    with_actor = np.concatenate([scenes.mates, scenes.ball[:, None]], axis=1)
    mates, opponents = np.full_like(scenes.mates, np.nan), np.full_like(scenes.opponents, np.nan)
    for now in range(len(scenes)):
        before = now - 1
        while before >= 0 and period[before] == period[now] and seconds[now] - seconds[before] < MIN_GAP:
            before -= 1
        gap = float(seconds[now] - seconds[before])
        if before < 0 or period[before] != period[now] or gap > MAX_GAP:
            continue
        ours, theirs = with_actor[before], scenes.opponents[before]
        if team[before] != team[now]:
            ours, theirs = pitch.rotate(theirs), pitch.rotate(ours)
        mates[now] = _match(with_actor[now], ours, gap)[:-1]
        opponents[now] = _match(scenes.opponents[now], theirs, gap)
    return replace(scenes, mate_velocities=mates, opponent_velocities=opponents)

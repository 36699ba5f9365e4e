"""Which actions the data supports: the options open to a player, and the objections to the rest."""

import numpy as np
import torch

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import CARRY_LENGTH, fixed_aims
from decision_value.critic.features import BALL_SPEED
from decision_value.critic.view import goal_geometry
from decision_value.critic.xg import SHOT_OPENING, SHOT_RANGE
from decision_value.football.actions import ANY, CARRY, CLEARANCE, HEADER, PASS, SHOT, TAKE_ON, Restart
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array

PASS_RANGE = (2.0, 65.0)
THROW_RANGE, HEADER_RANGE = 35.0, 25.0
BESIDE = 5.0  # metres from a team-mate within which a pass is to them
LONGEST_RUN = 16.0  # metres that a team-mate runs onto a pass played ahead of them
IN_FRONT, THROUGH = 4.0, 10.0  # metres ahead of a team-mate: a pass in front of them, and one into space
RECEIVING = THROUGH + 1  # metres within which a pass is said to be for the nearest team-mate
SPRINT = 3.0  # m/s from which a team-mate is making a run
DUEL_RANGE = 4.0  # an opponent this close can be taken on
CLEARING_LIMIT = 70.0  # nobody clears in the attacking third
_COMPASS = np.stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], axis=-1)


def _apart(places: Array, players: Array) -> Array:
    """(N, P, K) distances from (N, P, 2) players to (N, K, 2) places; infinite from an empty slot."""
    players, places = np.nan_to_num(players, nan=np.inf)[:, :, None], places.astype(np.float32)[:, None]
    return np.sqrt((places[..., 0] - players[..., 0]) ** 2 + (places[..., 1] - players[..., 1]) ** 2)


def _can_reach(scenes: Scenes, aims: Array, apart: Array) -> Array:
    """(N, P, K) whether each team-mate can get to each aim: beside them, on their run, or ahead of them in time."""
    aims = aims.astype(np.float32)
    length = pitch.length_of(aims - scenes.ball[:, None])[:, None]
    mates, velocities = scenes.mates[:, :, None], np.nan_to_num(scenes.mate_velocities)[:, :, None]
    dx, dy = (aims[:, None, :, axis] - mates[..., axis] for axis in (0, 1))
    off_run = (dx - velocities[..., 0] * _seconds(length)) ** 2 + (dy - velocities[..., 1] * _seconds(length)) ** 2
    in_time = apart <= np.minimum(BESIDE + 0.4 * length, LONGEST_RUN)
    return (apart <= BESIDE) | (off_run <= BESIDE**2) | ((dx > 0) & in_time)


def _seconds(length: Array) -> Array:
    """From the moment of a pass until it arrives."""
    return np.minimum(0.4 + length / BALL_SPEED, 2.2)


def objections(scenes: Scenes, actions: Actions) -> dict[str, Array]:
    """For each reason why the data may not support an action, which of (N, K) actions it applies to."""
    scenes, (types, aims, manners) = scenes.in_play(), actions
    ball, seen = scenes.ball[:, None], scenes.seen[:, None]
    length, passes, shots = pitch.length_of(aims - ball), types == PASS, types == SHOT
    apart = _apart(aims, scenes.mates)
    reach = _can_reach(scenes, aims, apart)
    offside = (scenes.mates[..., 0] > scenes.offside_line()[:, None])[..., None]
    to_offside, to_onside = (np.where(side, apart, np.inf).min(axis=1) for side in (offside & reach, ~offside))
    for_offside = (reach & offside).any(axis=1) & (~(reach & ~offside).any(axis=1) | (to_offside + 1 < to_onside))
    distance, opening = (part.numpy() for part in goal_geometry(torch.tensor(ball)))
    guarded = ~scenes.empty_goal[:, None]

    def restart(*names: str) -> Array:
        return scenes.flag(*names)[:, None]

    may_shoot = ~restart(Restart.THROW_IN, Restart.GOAL_KICK, Restart.CORNER)
    return {
        "the destination is off the pitch": (aims != pitch.clip(aims)).any(axis=-1),
        "the team-mate there is offside": passes & for_offside,
        "no visible team-mate can get to the destination": passes & seen & ~reach.any(axis=1),
        f"passes are valued from {PASS_RANGE[0]:g} to {PASS_RANGE[1]:g} m": (
            passes & ((length < PASS_RANGE[0]) | (length > PASS_RANGE[1]))
        ),
        f"nobody throws beyond {THROW_RANGE:g} m": passes & restart(Restart.THROW_IN) & (length > THROW_RANGE),
        f"nobody heads a pass beyond {HEADER_RANGE:g} m": passes & (manners == HEADER) & (length > HEADER_RANGE),
        "this restart cannot be taken so": restart(*Restart) & ~(passes | (shots & may_shoot)),
        "a penalty is shot": restart(Restart.PENALTY) & passes,
        f"carries are valued by their first {CARRY_LENGTH:g} m": (types == CARRY) & (length > CARRY_LENGTH + 1),
        f"no opponent is within {DUEL_RANGE:g} m to take on": (
            (types == TAKE_ON) & seen & (_apart(ball, scenes.opponents).min(axis=1) > DUEL_RANGE)
        ),
        f"players hardly ever shoot from beyond {SHOT_RANGE:g} m": shots & guarded & (distance > SHOT_RANGE),
        "players hardly ever shoot from so tight an angle": shots & (opening < SHOT_OPENING) & (distance <= SHOT_RANGE),
        "a ball at head height cannot be carried": np.isin(types, (CARRY, TAKE_ON)) & (manners == HEADER),
        "players do not clear in the attacking third": (types == CLEARANCE) & (ball[..., 0] > CLEARING_LIMIT),
    }


def _pass_aims(scenes: Scenes) -> Array:
    """(N, 3P, 2), NaN where there is none: to each onside team-mate, in front of them, and into their path."""
    mates = scenes.onside_mates().astype(float)
    used = ~np.isnan(mates[..., 0]).all(axis=0)
    mates, velocities = mates[:, used], np.nan_to_num(scenes.mate_velocities[:, used])
    forward = pitch.unit(pitch.unit(pitch.GOAL - mates) + np.array([1, 0]))
    on_the_run = mates + velocities * _seconds(pitch.length_of(mates - scenes.ball[:, None]))[..., None]
    running = (pitch.length_of(velocities) >= SPRINT) & (velocities[..., 0] > 0)
    on_the_line = mates[..., 0] > np.minimum(scenes.offside_line(), pitch.LENGTH)[:, None] - 6
    through = np.where(on_the_line[..., None], mates + THROUGH * forward, np.nan)
    into_path = np.where(running[..., None], on_the_run, through)
    return pitch.clip(np.concatenate([mates, mates + IN_FRONT * forward, into_path], axis=1))


def options(scenes: Scenes, headed: Array | None = None) -> tuple[Actions, Array]:
    """(N, K) actions, and which of them are open to the player. A ball that was `headed` could only be headed.

    Without a frame there is nobody to pass to, so no pass is open.
    """
    ball, passes = scenes.ball[:, None].astype(float), _pass_aims(scenes.in_play())
    others = np.array([TAKE_ON, SHOT, CLEARANCE])
    aims = np.concatenate(
        [passes, ball + CARRY_LENGTH * _COMPASS, fixed_aims(ball, others[None], np.zeros_like(ball))], axis=1
    )
    types = np.tile([PASS] * passes.shape[1] + [CARRY] * len(_COMPASS) + list(others), (len(scenes), 1))
    manners = np.full_like(types, ANY)
    if headed is not None:
        manners[headed] = HEADER
    exists = ~np.isnan(aims[..., 0])
    actions = Actions(types, np.where(exists[..., None], aims, ball), manners)
    return actions, exists & ~np.any(list(objections(scenes, actions).values()), axis=0)


def nearest_option(chosen: Actions, offered: Actions, is_open: Array) -> tuple[Array, Array]:
    """For each of (N, 1) choices, the open option of its type that is aimed nearest, and how far off that is."""
    apart = np.where(is_open & (offered.types == chosen.types), pitch.length_of(offered.aims - chosen.aims), np.inf)
    return apart.argmin(axis=1), apart.min(axis=1)

"""Which actions the data supports: the options open to a player, and the objections to the rest."""

import numpy as np
import torch

from decision_value import pitch
from decision_value.critic.aims import CARRY_LENGTH, fixed_aims
from decision_value.critic.shots import SHOT_OPENING, SHOT_RANGE
from decision_value.critic.view import goal_geometry
from decision_value.football.actions import CARRY, CLEARANCE, PASS, SHOT, TAKE_ON
from decision_value.football.scenes import CONTEXT_INDEX, Scenes
from decision_value.pitch import Array

PASS_RANGE = (2.0, 55.0)
BESIDE = 5.0  # metres from a team-mate within which a pass is to them
LEAD = 2.5  # metres in front of a team-mate, towards goal, for a pass into space
DUEL_RANGE = 4.0  # an opponent this close can be taken on
CLEARING_LIMIT = 70.0  # nobody clears in the attacking third
_COMPASS = np.stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], axis=-1)


def _nearest(places: Array, players: Array) -> Array:
    return np.nan_to_num(pitch.length_of(places[:, :, None] - players[:, None]), nan=np.inf).min(axis=-1)


def objections(scenes: Scenes, types: Array, aims: Array) -> dict[str, Array]:
    """For each reason why the data may not support an action, which of (N, K) actions it applies to."""
    ball = scenes.ball[:, None]
    length, passes = pitch.length_of(aims - ball), types == PASS
    anyone, onside = (_nearest(aims, mates) <= BESIDE for mates in (scenes.mates, scenes.onside_mates()))
    distance, opening = (part.numpy() for part in goal_geometry(torch.tensor(ball)))
    return {
        "the destination is off the pitch": (aims != pitch.clip(aims)).any(axis=-1),
        "the team-mate there is offside": passes & anyone & ~onside,
        f"no visible team-mate is within {BESIDE:g} m of the destination": passes & ~anyone,
        f"passes are valued from {PASS_RANGE[0]:g} to {PASS_RANGE[1]:g} m": (
            passes & ((length < PASS_RANGE[0]) | (length > PASS_RANGE[1]))
        ),
        f"carries are valued by their first {CARRY_LENGTH:g} m": (types == CARRY) & (length > CARRY_LENGTH + 1),
        f"no opponent is within {DUEL_RANGE:g} m to take on": (
            (types == TAKE_ON) & (_nearest(ball, scenes.opponents) > DUEL_RANGE)
        ),
        f"players hardly ever shoot from beyond {SHOT_RANGE:g} m": ((types == SHOT) & (distance > SHOT_RANGE)),
        "players hardly ever shoot from so tight an angle": (types == SHOT)
        & (opening < SHOT_OPENING)
        & (distance <= SHOT_RANGE),
        "a ball at head height cannot be carried": np.isin(types, (CARRY, TAKE_ON))
        & (scenes.context[:, CONTEXT_INDEX["header"], None] > 0),
        "players do not clear in the attacking third": (types == CLEARANCE) & (ball[..., 0] > CLEARING_LIMIT),
    }


def options(scenes: Scenes) -> tuple[Array, Array, Array]:
    """(N, K) types, (N, K, 2) aims, and (N, K) which of them are open to the player."""
    ball, mates = scenes.ball[:, None].astype(float), scenes.onside_mates().astype(float)
    mates = mates[:, ~np.isnan(mates[..., 0]).all(axis=0)]
    passes = pitch.clip(np.concatenate([mates, mates + LEAD * pitch.unit(pitch.GOAL - mates)], axis=1))
    others = np.array([TAKE_ON, SHOT, CLEARANCE])
    aims = np.concatenate([passes, ball + CARRY_LENGTH * _COMPASS, fixed_aims(ball, others[None], 0 * ball)], axis=1)
    types = np.tile([PASS] * passes.shape[1] + [CARRY] * len(_COMPASS) + list(others), (len(scenes), 1))
    there = ~np.isnan(aims[..., 0])
    aims = np.where(there[..., None], aims, ball)
    return types, aims, there & ~np.any(list(objections(scenes, types, aims).values()), axis=0)

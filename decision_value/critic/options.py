"""Which actions the data supports: the options open to a player, and the objections to the rest."""

import numpy as np
import torch

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import fixed_aims
from decision_value.critic.control import flight_seconds, longest_run, nearest
from decision_value.critic.features import offside_share
from decision_value.critic.view import SceneTensors, distances, goal_geometry
from decision_value.football.actions import ANY, CARRY, CLEARANCE, HEADER, PASS, SHOT, TAKE_ON, Restart
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.rules import RULES

UNREACHED = "no visible team-mate can get to the destination"
UNSEEN = "the destination is off camera, so its receiver is unknown"
_COMPASS = np.stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], axis=-1)


def _pass_objections(scenes: Scenes, view: SceneTensors, actions: Actions) -> dict[str, Array]:
    asked, length = actions.tensors(), pitch.length_of(actions.aims - scenes.ball[:, None])
    run = nearest(asked.aims, view.mates, view.mate_velocities)
    unreached = scenes.seen[:, None] & (run > longest_run(torch.tensor(length))).numpy()
    in_view, headed = view.sees(asked.aims).numpy() > 0, _is_headed(scenes, actions)
    shortest, longest, throw, header = (
        RULES.shortest_pass,
        RULES.longest_pass,
        RULES.longest_throw,
        RULES.longest_header,
    )
    return {
        "the team-mate there is offside": offside_share(view, asked).numpy() > 0,
        UNREACHED: unreached & in_view,
        UNSEEN: unreached & ~in_view,
        f"passes are valued from {shortest:g} to {longest:g} m": (length < shortest) | (length > longest),
        f"nobody throws beyond {throw:g} m": scenes.flag(Restart.THROW_IN)[:, None] & (length > throw),
        f"nobody heads a pass beyond {header:g} m": headed & (length > header),
        "a penalty is shot": scenes.flag(Restart.PENALTY)[:, None],
    }


def _is_headed(scenes: Scenes, actions: Actions) -> Array:
    return (actions.manners == HEADER) | scenes.flag("contested")[:, None]


def objections(scenes: Scenes, actions: Actions) -> dict[str, Array]:
    """For each reason why the data may not support an action, which of (N, K) actions it applies to."""
    scenes, (types, aims, _) = scenes.in_play(), actions
    view, passes, shots = SceneTensors.of(scenes), types == PASS, types == SHOT
    distance, opening = (part.numpy() for part in goal_geometry(view.ball[:, None]))
    too_far = distance > RULES.shot_range
    long_carry = pitch.length_of(aims - scenes.ball[:, None]) > RULES.carry_length + 1
    alone = scenes.seen[:, None] & (distances(view.ball[:, None], view.opponents).amin(1) > RULES.duel_range).numpy()
    may_shoot = ~scenes.flag(Restart.THROW_IN, Restart.GOAL_KICK, Restart.CORNER)[:, None]
    guarded = ~scenes.empty_goal[:, None]
    return {
        "the destination is off the pitch": (aims != pitch.clip(aims)).any(axis=-1),
        **{reason: passes & applies for reason, applies in _pass_objections(scenes, view, actions).items()},
        "this restart cannot be taken so": scenes.flag(*Restart)[:, None] & ~(passes | (shots & may_shoot)),
        f"carries are valued by their first {RULES.carry_length:g} m": (types == CARRY) & long_carry,
        f"no opponent is within {RULES.duel_range:g} m to take on": (types == TAKE_ON) & alone,
        f"players hardly ever shoot from beyond {RULES.shot_range:g} m": shots & guarded & too_far,
        "players hardly ever shoot from so tight an angle": shots & (opening < RULES.shot_opening) & ~too_far,
        "a ball at head height cannot be carried": np.isin(types, (CARRY, TAKE_ON)) & _is_headed(scenes, actions),
        "players do not clear in the attacking third": (types == CLEARANCE)
        & (scenes.ball[:, :1] > RULES.clearing_limit),
    }


def _pass_aims(scenes: Scenes) -> Array:
    """(N, 3P, 2), NaN where there is none: to each onside team-mate, in front of them, and into their path."""
    mates = scenes.onside_mates().astype(float)
    used = ~np.isnan(mates[..., 0]).all(axis=0)
    mates, velocities = mates[:, used], np.nan_to_num(scenes.mate_velocities[:, used])
    forward = pitch.unit(pitch.unit(pitch.GOAL - mates) + np.array([1, 0]))
    seconds = flight_seconds(torch.tensor(pitch.length_of(mates - scenes.ball[:, None]))).numpy()
    on_the_run = mates + velocities * seconds[..., None]
    running = (pitch.length_of(velocities) >= RULES.sprint) & (velocities[..., 0] > 0)
    on_the_line = mates[..., 0] > np.minimum(scenes.offside_line(), pitch.LENGTH)[:, None] - 6
    through = np.where(on_the_line[..., None], mates + RULES.through * forward, np.nan)
    into_path = np.where(running[..., None], on_the_run, through)
    return pitch.clip(np.concatenate([mates, mates + RULES.in_front * forward, into_path], axis=1))


def options(scenes: Scenes, headed: Array | None = None) -> tuple[Actions, Array]:
    """(N, K) actions, and which of them are open to the player. A ball that was `headed` could only be headed.

    Without a frame there is nobody to pass to, so no pass is open.
    """
    ball, passes = scenes.ball[:, None].astype(float), _pass_aims(scenes.in_play())
    others = np.array([TAKE_ON, SHOT, CLEARANCE])
    aims = np.concatenate(
        [passes, ball + RULES.carry_length * _COMPASS, fixed_aims(ball, others[None], np.zeros_like(ball))], axis=1
    )
    types = np.tile([PASS] * passes.shape[1] + [CARRY] * len(_COMPASS) + list(others), (len(scenes), 1))
    manners = np.full_like(types, ANY)
    if headed is not None:
        manners[headed] = HEADER
    manners[scenes.flag("contested")[:, None] & (types == SHOT)] = HEADER
    exists = ~np.isnan(aims[..., 0])
    actions = Actions(types, np.where(exists[..., None], aims, ball), manners)
    return actions, exists & ~np.any(list(objections(scenes, actions).values()), axis=0)


def nearest_option(chosen: Actions, offered: Actions, is_open: Array) -> tuple[Array, Array]:
    """For each of (N, 1) choices, the open option of its type that is aimed nearest, and how far off that is."""
    apart = np.where(is_open & (offered.types == chosen.types), pitch.length_of(offered.aims - chosen.aims), np.inf)
    return apart.argmin(axis=1), apart.min(axis=1)

"""Named features of a scene, and of any action put to it.

Each is unchanged by mirroring the pitch left to right. None counts the players in view, so a typed scene, a 360 frame
and tracking of the same moment read alike.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.control import pass_control
from decision_value.critic.threat import Threat
from decision_value.critic.view import (
    FAR,
    MIDDLE,
    NOWHERE,
    SceneTensors,
    distances,
    fade,
    goal_geometry,
    lane_threats,
    norm,
    soft_step,
)
from decision_value.football.actions import MANNERS, PASS, TYPES
from decision_value.football.scenes import Scenes
from decision_value.rules import RULES

Features = dict[str, Tensor]
_OCCASION = ("contested", "goal_difference", "minute")


class ActionTensors(NamedTuple):
    """K actions in each of N scenes."""

    kinds: Tensor  # (N, K, 5), the type one-hot
    aims: Tensor  # (N, K, 2)
    manners: Tensor  # (N, K), indices in MANNERS

    def rows(self, rows: Any) -> Self:
        return type(self)(*(part[rows] for part in self))


def stacked(features: Features) -> Tensor:
    """The features side by side in a last axis, in the order of their names."""
    return torch.stack(list(features.values()), dim=-1)


def place_features(view: SceneTensors, places: Tensor, threat: Threat) -> Features:
    """(N, K) each: what it is like to have the ball at each of (N, K, 2) places."""
    x, width = places[..., 0], (places[..., 1] - MIDDLE).abs()
    distance, opening = goal_geometry(places)
    to_opponents = distances(places, view.outfield)
    nearest, second_nearest = to_opponents.topk(2, dim=1, largest=False).values.unbind(1)
    goal_side = soft_step((distance[:, None] - goal_geometry(view.outfield)[0][..., None]) / 1.5)
    blockers = lane_threats(places, places.new_tensor(pitch.GOAL).expand_as(places), view.outfield)[0].sum(1)
    return {
        "x": x,
        "width": width,
        "near_touchline": fade(MIDDLE - width, 3),
        "near_goal": fade(distance, 12),
        "towards_goal": fade(distance, 35),
        "goal_opening": opening,
        "near_own_goal": fade(norm(x, width), 20),
        "root_xt": (threat(places) + 1e-6).sqrt(),
        "root_xt_against": (threat.against(places) + 1e-6).sqrt(),
        "opponent_tight": fade(nearest, 2),
        "opponent_near": fade(nearest, 7),
        "second_opponent_near": fade(second_nearest, 7),
        "pressure": fade(to_opponents, 3).sum(1),
        "crowding": fade(to_opponents, 10).sum(1),
        "opponents_goal_side": (goal_side * fade(to_opponents, 25)).sum(1),
        "pressure_goal_side": (goal_side * fade(to_opponents, 6)).sum(1),
        "shot_blockers": blockers,
        "shot_blockers_in_range": blockers * fade(distance, 20),
        "short_of_offside_line": (view.line[:, None] - x).clamp(-10, 25),
    }


def _in_box(players: Tensor) -> Tensor:
    return (soft_step(players[..., 0] - 88.5) * soft_step(20.16 - (players[..., 1] - MIDDLE).abs())).sum(1)


def state_features(view: SceneTensors, threat: Threat, place: Features | None = None) -> Features:
    """(N,) each: the ball's place, the team-mates on offer, the defence, and what had just happened.

    `place` are the ball's `place_features`, where the caller has them already.
    """
    ball, x = view.ball[:, None], view.ball[:, :1]
    place = place or place_features(view, ball, threat)
    to_mates = distances(ball, view.onside)[..., 0]
    present = view.onside[..., 0] > NOWHERE[0]
    marking = fade(distances(view.onside, view.opponents), 3).sum(1)
    covering = lane_threats(ball, view.onside, view.opponents)[0].sum(1)
    openness = present * fade(marking + covering + to_mates / 60, 1)
    open_threat = openness * threat(view.onside)
    near_box = soft_step((view.ball[:, 0] - 60) / 5)
    context = {name: column[:, 0] for name, column in view.named_context().items() if name not in _OCCASION}
    context["came_y"] = context["came_y"] * ((view.ball[:, 1] - MIDDLE) / 10).tanh()
    context["seconds_held"] = fade(context["seconds_held"], 6)
    context["spell_actions"] = context["spell_actions"].clamp(0, 80).sqrt()
    return {
        **{f"ball_{name}": feature[:, 0] for name, feature in place.items()},
        "seen": view.seen,
        "mate_near": fade(to_mates.amin(1), 8),
        "support": fade(to_mates, 12).sum(1),
        "mates_ahead": (soft_step((view.onside[..., 0] - x) / 2) * fade(to_mates, 30)).sum(1),
        "most_open_mate": openness.amax(1),
        "best_open_xt": (open_threat.amax(1) + 1e-6).sqrt(),
        "total_open_xt": (open_threat.sum(1) + 1e-6).sqrt(),
        "best_open_progress": (openness * (view.onside[..., 0] - x).clamp(0, 30)).amax(1),
        "mates_in_box": near_box * _in_box(view.onside),
        "opponents_in_box": near_box * _in_box(view.outfield),
        "room_behind_defence": (pitch.LENGTH - view.line).clamp(0, 55),
        **context,
    }


def occasion_features(view: SceneTensors) -> Features:
    """(N,) each: the score, the clock, and whether the ball is contested in the air.

    A lead counts only as the end nears. Earlier it mostly tells which team is the stronger, which no value may know.
    """
    context = view.named_context()
    contested, difference, minute = (context[name][:, 0] for name in _OCCASION)
    lead, late = difference.clamp(-1, 1), ((minute - 65) / 25).clamp(0, 1)
    return {"contested": contested, "late": late, "lead_late": lead * late}


def _race(view: SceneTensors, aims: Tensor, length: Tensor) -> Features:
    """Who gets to the aim first, allowing for runs where they are known."""
    to_receivers = distances(aims, view.onside + RULES.momentum * view.mate_velocities)
    receiver, who = to_receivers.min(1)
    receiver = receiver.clamp(max=FAR)
    marker = distances(aims, view.opponents + RULES.momentum * view.opponent_velocities).amin(1).clamp(max=FAR)
    near = fade(receiver, 15)
    return {
        "to_feet": fade(receiver, 1.5),
        "receiver_near": fade(receiver, 6),
        "receivers_run": (receiver / (length + 2)).clamp(max=1),
        "receiver_late": (receiver / RULES.running_speed - length / RULES.ball_speed).clamp(-1.5, 2),
        "receiver_first": soft_step((marker - receiver) / 2),
        "receivers_lead": (marker - receiver).clamp(-10, 10),
        "marker_late": (marker / RULES.running_speed - length / RULES.ball_speed).clamp(-2, 1.5),
        "receiver_running_forward": near * view.mate_velocities[..., 0].gather(1, who),
        "ahead_of_receiver": near * (aims[..., 0] - view.onside[..., 0].gather(1, who)).clamp(-15, 15),
    }


def action_features(view: SceneTensors, actions: ActionTensors, aim: Features) -> Features:
    """(N, K) each: the aim's `place_features`, the lane to it, the race for the ball, and a pass's pitch control."""
    ball, aims = view.ball[:, None], actions.aims
    dx, dy = (aims - ball).unbind(-1)
    length = norm(dx, dy)
    threats, along = lane_threats(ball, aims, view.opponents)
    early, late = soft_step(4 - along), soft_step(along - length[:, None] + 5)
    context, is_pass = view.named_context(), actions.kinds[..., PASS]
    to_mates, depth = distances(aims, view.onside), view.depth_in_view(aims)
    control = pass_control(view, aims, actions.manners, depth)
    seen_pass = is_pass * view.seen[:, None]
    return {
        **{f"is_{name}": actions.kinds[..., code] for code, name in enumerate(TYPES)},
        **{f"played_{name}": (actions.manners == code).float() for code, name in enumerate(MANNERS) if code},
        **{f"aim_{name}": feature for name, feature in aim.items()},
        "metres_forward": dx,
        "length": length,
        "very_short": fade(length, 4),
        "forwardness": dx / (length + 0.5),
        "inwardness": ((ball[..., 1] - MIDDLE).abs() - (aims[..., 1] - MIDDLE).abs()) / (length + 0.5),
        "goalwardness": (goal_geometry(ball)[0] - goal_geometry(aims)[0]) / (length + 0.5),
        "same_way": (dx * context["came_x"] + dy * context["came_y"]) / (length + 0.5),
        "worst_in_lane": threats.amax(1),
        "blockers_at_foot": (threats * early).sum(1),
        "interceptors": (threats * (1 - early) * (1 - late)).sum(1),
        "markers_in_front": (threats * late).sum(1),
        "keeper_near_aim": fade(distances(aims, view.keeper[:, None])[:, 0], 5),
        "support_at_aim": fade(to_mates, 12).sum(1),
        "aim_in_view": view.sees(aims),
        **{name: is_pass * feature for name, feature in _race(view, aims, length).items()},
        "aim_near_edge_of_view": view.seen[:, None] * fade(depth, 5),
        **{f"control_{name}": seen_pass * chance for name, chance in control._asdict().items()},
        "control": seen_pass * control.log_odds(),
    }


def offside_share(view: SceneTensors, actions: ActionTensors) -> Tensor:
    """(N, K) how surely each is a pass to a team-mate who stands offside, from 0 to 1.

    Just beyond the line he has the benefit of the doubt, since frames are not exact and may miss the last defender.
    """
    beyond = view.mates[..., :1] - view.line[:, None, None]
    is_offside = (beyond / RULES.offside_doubt).clamp(0, 1)
    to_him, to_onside = distances(actions.aims, view.mates), distances(actions.aims, view.onside).amin(1, keepdim=True)
    is_meant = ((to_onside - to_him - 1) / 3).clamp(0, 1) * ((20 - to_him) / 5).clamp(0, 1)
    return actions.kinds[..., PASS] * (is_offside * is_meant).amax(1)


_ANY_SCENE = SceneTensors.of(Scenes.of([pitch.SIZE / 2], [], []))
_ANY_ACTION = ActionTensors(torch.zeros(1, 1, len(TYPES)), torch.zeros(1, 1, 2), torch.zeros(1, 1))
STATE_FEATURES = tuple(state_features(_ANY_SCENE, Threat.blank()))
OCCASION_FEATURES = tuple(occasion_features(_ANY_SCENE))
ACTION_FEATURES = tuple(
    action_features(_ANY_SCENE, _ANY_ACTION, place_features(_ANY_SCENE, _ANY_ACTION.aims, Threat.blank()))
)

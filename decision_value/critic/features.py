"""Named features of a scene, and of any action put to it. Each is unchanged by mirroring the pitch left to right."""

import torch
from torch import Tensor

from decision_value import pitch
from decision_value.critic.threat import Threat
from decision_value.critic.view import (
    MIDDLE,
    NOWHERE,
    SceneTensors,
    along_and_across,
    distances,
    fade,
    goal_geometry,
    lane_threats,
    norm,
    soft_step,
)
from decision_value.football.actions import PASS, TYPES
from decision_value.football.scenes import Scenes

Features = dict[str, Tensor]


def stacked(features: Features) -> Tensor:
    """The features side by side in a last axis, in the order of their names."""
    return torch.stack(list(features.values()), dim=-1)


def place_features(view: SceneTensors, places: Tensor, threat: Threat) -> Features:
    """(N, K) each: what it is like to have the ball at each of (N, K, 2) places."""
    x, width = places[..., 0], (places[..., 1] - MIDDLE).abs()
    distance, opening = goal_geometry(places)
    to_opponents = distances(places, view.opponents)
    nearest, second_nearest = to_opponents.topk(2, dim=1, largest=False).values.unbind(1)
    goal_side = soft_step((distance[:, None] - goal_geometry(view.opponents)[0][..., None]) / 1.5)
    blockers = lane_threats(places, places.new_tensor(pitch.GOAL).expand_as(places), view.opponents)[0].sum(1)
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
        "opponents_goal_side": goal_side.sum(1),
        "pressure_goal_side": (goal_side * fade(to_opponents, 6)).sum(1),
        "shot_blockers": blockers,
        "shot_blockers_in_range": blockers * fade(distance, 20),
        "short_of_offside_line": (view.line[:, None] - x).clamp(-10, 40),
    }


def _in_box(players: Tensor) -> Tensor:
    return (soft_step(players[..., 0] - 88.5) * soft_step(20.16 - (players[..., 1] - MIDDLE).abs())).sum(1)


def state_features(view: SceneTensors, threat: Threat) -> Features:
    """(N,) each: the ball's place, the team-mates on offer, the defence, the keeper, and what had just happened."""
    ball, x = view.ball[:, None], view.ball[:, :1]
    to_mates = distances(ball, view.onside)[..., 0]
    present = view.onside[..., 0] > NOWHERE[0]
    marking = fade(distances(view.onside, view.opponents), 3).sum(1)
    covering = lane_threats(ball, view.onside, view.opponents)[0].sum(1)
    openness = present * fade(marking + covering + to_mates / 60, 1)
    open_threat = openness * threat(view.onside)
    has_keeper = view.keeper[:, 0] > NOWHERE[0]
    _, keeper_off_line, _ = along_and_across(ball, ball.new_tensor(pitch.GOAL).expand_as(ball), view.keeper[:, None])
    context = {name: column[:, 0] for name, column in view.named_context().items()}
    context["came_y"] = context["came_y"] * ((view.ball[:, 1] - MIDDLE) / 10).tanh()
    context["seconds_held"] = fade(context["seconds_held"], 6)
    return {
        **{f"ball_{name}": feature[:, 0] for name, feature in place_features(view, ball, threat).items()},
        "mate_near": fade(to_mates.amin(1), 8),
        "support": fade(to_mates, 12).sum(1),
        "mates_ahead": soft_step((view.onside[..., 0] - x) / 2).sum(1),
        "most_open_mate": openness.amax(1),
        "open_mates": openness.sum(1),
        "best_open_xt": open_threat.amax(1).sqrt(),
        "total_open_xt": (open_threat.sum(1) + 1e-6).sqrt(),
        "best_open_progress": (openness * (view.onside[..., 0] - x).clamp(0, 30)).amax(1),
        "mates_in_box": _in_box(view.onside),
        "opponents_in_box": _in_box(view.opponents),
        "offside_line": view.line,
        "mates_seen": present.sum(1).float(),
        "opponents_seen": (view.opponents[..., 0] > NOWHERE[0]).sum(1).float(),
        "has_keeper": has_keeper.float(),
        "keeper_from_goal": has_keeper * goal_geometry(view.keeper)[0].clamp(max=15),
        "keeper_off_shot_line": has_keeper * keeper_off_line[:, 0, 0].clamp(max=5),
        "keeper_near": fade(distances(ball, view.keeper[:, None])[:, 0, 0], 8),
        **context,
    }


def action_features(view: SceneTensors, kinds: Tensor, aims: Tensor, threat: Threat) -> Features:
    """(N, K) each, for (N, K, 5) one-hot types and (N, K, 2) aims: the aim's place, the lane to it, the receiver."""
    ball = view.ball[:, None]
    dx, dy = (aims - ball).unbind(-1)
    length = norm(dx, dy)
    threats, along = lane_threats(ball, aims, view.opponents)
    early = soft_step(4 - along)
    receiver = distances(aims, view.onside).amin(1).clamp(max=40)
    marker = distances(aims, view.opponents).amin(1).clamp(max=40)
    is_pass = kinds[..., PASS]
    return {
        **{f"is_{name}": kinds[..., code] for code, name in enumerate(TYPES)},
        **{f"aim_{name}": feature for name, feature in place_features(view, aims, threat).items()},
        "metres_forward": dx,
        "length": length,
        "very_short": fade(length, 4),
        "forwardness": dx / (length + 0.5),
        "inwardness": ((ball[..., 1] - MIDDLE).abs() - (aims[..., 1] - MIDDLE).abs()) / (length + 0.5),
        "goalwardness": (goal_geometry(ball)[0] - goal_geometry(aims)[0]) / (length + 0.5),
        "worst_in_lane": threats.amax(1),
        "blockers_at_foot": (threats * early).sum(1),
        "interceptors": (threats * (1 - early)).sum(1),
        "to_feet": is_pass * fade(receiver, 1.5),
        "receiver_near": is_pass * fade(receiver, 6),
        "receivers_run": is_pass * (receiver / (length + 2)).clamp(max=1),
        "receiver_first": is_pass * soft_step((marker - receiver) / 2),
        "offside_mate_nearer": is_pass * (receiver - distances(aims, view.mates).amin(1)).clamp(0, 5),
        "aim_in_view": view.sees(aims),
    }


_ANY_SCENE = SceneTensors.of(Scenes.of([pitch.SIZE / 2], [], []))
STATE_FEATURES = tuple(state_features(_ANY_SCENE, Threat.blank()))
ACTION_FEATURES = tuple(
    action_features(_ANY_SCENE, torch.zeros(1, 1, len(TYPES)), torch.zeros(1, 1, 2), Threat.blank())
)

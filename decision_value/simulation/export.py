"""One simulated match as StatsBomb's events, frames and line-ups."""

import uuid
from typing import Any, NamedTuple

import numpy as np

from decision_value import pitch
from decision_value.football.actions import CARRY, CLEARANCE, PASS, SHOT, TAKE_ON
from decision_value.pitch import Array
from decision_value.providers.statsbomb.units import to_units
from decision_value.simulation.engine import (
    CORNER,
    FORMATION,
    FREE_KICK,
    GOAL_KICK,
    KICK_OFF,
    OPEN_PLAY,
    PENALTY,
    THROW_IN,
    Step,
)

Json = dict[str, Any]

MISSING_FRAMES = 0.03
ROTATED_TAKE_ONS = 0.36  # as in real files
FAILED_RECEIPTS = 0.67  # of failed passes, as in real files
CAMERA_REACH = 42.0  # metres either side of the ball
_POSITIONS = [{"id": number, "name": name} for number, name in enumerate(FORMATION, 1)]
_EVENT_NAMES = {PASS: "Pass", CARRY: "Carry", TAKE_ON: "Dribble", CLEARANCE: "Clearance", SHOT: "Shot"}
_RESTARTS = {
    KICK_OFF: {"id": 65, "name": "Kick Off"},
    GOAL_KICK: {"id": 63, "name": "Goal Kick"},
    THROW_IN: {"id": 67, "name": "Throw-in"},
    CORNER: {"id": 61, "name": "Corner"},
    FREE_KICK: {"id": 62, "name": "Free Kick"},
    PENALTY: {"id": 88, "name": "Penalty"},
}


class Side(NamedTuple):
    """A team and its eleven, each with an `id` and a `name`."""

    team: Json
    players: list[Json]

    def who(self, slot: int) -> Json:
        return {"player": self.players[slot], "position": _POSITIONS[slot]}


def lineups(sides: list[Side]) -> list[Json]:
    def entry(slot: int, player: Json) -> Json:
        return {f"player_{key}": value for key, value in player.items()} | {"jersey_number": slot + 1}

    return [
        {"team_id": team["id"], "team_name": team["name"], "lineup": [entry(*listed) for listed in enumerate(players)]}
        for team, players in sides
    ]


def _units(xy: Array) -> Any:
    return to_units(xy).round(2).tolist()


def _detail(step: Step, side: Side) -> Json:
    end, foot = _units(step.end), {"body_part": {"id": 40, "name": "Right Foot"}}
    if step.kind == PASS:
        detail = {
            "end_location": end,
            "height": {"id": 1, "name": "Ground Pass"},
            "recipient": side.players[int(step.receiver)],
        }
        if step.restart:
            detail["type"] = _RESTARTS[int(step.restart)]
        return {"pass": detail | foot | ({} if step.success else {"outcome": {"id": 9, "name": "Incomplete"}})}
    if step.kind == SHOT:
        outcome = {"id": 97, "name": "Goal"} if step.success else {"id": 98, "name": "Off T"}
        shot = {"statsbomb_xg": round(float(step.xg), 5), "end_location": [*end, 1.0], "outcome": outcome}
        return {"shot": shot | foot | {"type": _RESTARTS.get(int(step.restart), {"id": 87, "name": "Open Play"})}}
    if step.kind == TAKE_ON:
        return {
            "dribble": {"outcome": {"id": 8, "name": "Complete"} if step.success else {"id": 9, "name": "Incomplete"}}
        }
    return {"carry": {"end_location": end}} if step.kind == CARRY else {"clearance": foot}


def _failed_receipt(step: Step, side: Side, random: np.random.Generator) -> Json:
    receiver = int(step.receiver)
    return side.who(receiver) | {
        "location": _units(pitch.clip(step.ours[receiver] + random.normal(0, 0.8, 2))),
        "ball_receipt": {"outcome": {"id": 9, "name": "Incomplete"}},
    }


def _challenge(step: Step, restart: int) -> tuple[str, Json] | None:
    """The event of the opponent who met this action, if it had one. `restart` is how play went on."""
    won = {"outcome": {"id": 4, "name": "Won"}}
    if restart in (FREE_KICK, PENALTY):
        return "Foul Committed", {}
    if step.kind == SHOT and restart == CORNER:
        return "Goal Keeper", {"goalkeeper": {"type": {"id": 33, "name": "Shot Saved"}}}
    if step.kind == TAKE_ON and step.success:
        return "Dribbled Past", {}
    if step.success or step.kind in (SHOT, CLEARANCE) or restart != OPEN_PLAY:
        return None
    if step.kind == PASS:
        return "Interception", {"interception": won}
    return "Duel", {"duel": won | {"type": {"id": 11, "name": "Tackle"}}}


def _frame(step: Step, event_id: str, rotated: bool) -> Json:
    ball = step.ours[step.actor]
    left, right = max(ball[0] - CAMERA_REACH, 0), min(ball[0] + CAMERA_REACH, pitch.LENGTH)
    corners = np.array([[left, 0], [right, 0], [right, pitch.WIDTH], [left, pitch.WIDTH], [left, 0]], dtype=float)
    everyone = np.concatenate([step.ours, step.theirs])
    places, area = (_units(pitch.rotate(xy) if rotated else xy) for xy in (everyone, corners))
    actor = int(step.actor)
    return {
        "event_uuid": event_id,
        "visible_area": [value for corner in area for value in corner],
        "freeze_frame": [
            {"teammate": slot < 11, "actor": slot == actor, "keeper": slot % 11 == 0, "location": places[slot]}
            for slot in np.flatnonzero((everyone[:, 0] >= left) & (everyone[:, 0] <= right)).tolist()
        ],
    }


def match_files(
    halves: list[list[Step]], sides: list[Side], random: np.random.Generator
) -> tuple[list[Json], list[Json]]:
    """(events, frames) from one match's steps."""
    events: list[Json] = []
    frames: list[Json] = []
    possession, holder, teams = 1, 0, [side.team for side in sides]

    def add(name: str, period: int, seconds: float, side: int, more: Json) -> str:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        events.append(
            {
                "id": str(uuid.UUID(bytes=random.bytes(16), version=4)),
                "index": len(events) + 1,
                "period": period,
                "timestamp": f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}",
                "minute": minutes + 45 * (period - 1),
                "second": rest // 1000,
                "type": {"name": name},
                "possession": possession,
                "possession_team": teams[holder],
                "team": teams[side],
                **more,
            }
        )
        return events[-1]["id"]

    for side in (0, 1):
        eleven = [sides[side].who(slot) | {"jersey_number": slot + 1} for slot in range(11)]
        add("Starting XI", 1, 0, side, {"simulated": True, "tactics": {"formation": 433, "lineup": eleven}})
    for period, steps in enumerate(halves, 1):
        for side in (0, 1):
            add("Half Start", period, 0, side, {})
        for step, restart in zip(steps, [*(int(later.restart) for later in steps[1:]), KICK_OFF], strict=True):
            side, actor = int(step.side), int(step.actor)
            possession, holder = possession + bool(side != holder or step.restart), side
            where = {"location": _units(step.ours[actor]), "duration": round(float(step.duration), 3)}
            event_id = add(
                _EVENT_NAMES[int(step.kind)],
                period,
                float(step.seconds),
                side,
                sides[side].who(actor) | where | _detail(step, sides[side]),
            )
            if step.kind == PASS and not step.success and random.random() < FAILED_RECEIPTS:
                receipt = _failed_receipt(step, sides[side], random) | {"related_events": [event_id]}
                add("Ball Receipt*", period, float(step.seconds + step.duration) - 0.01, side, receipt)
            if challenge := _challenge(step, restart):
                place = step.theirs[0] if step.kind == SHOT else step.end
                met = sides[1 - side].who(int(step.challenger)) | {"location": _units(pitch.rotate(place))}
                add(challenge[0], period, float(step.seconds + step.duration) - 0.01, 1 - side, met | challenge[1])
            if random.random() > MISSING_FRAMES:
                frames.append(_frame(step, event_id, step.kind == TAKE_ON and random.random() < ROTATED_TAKE_ONS))
        for side in (0, 1):
            add("Half End", period, float(steps[-1].seconds + steps[-1].duration), side, {})
    return events, frames

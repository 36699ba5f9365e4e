"""Metrica. kloppy makes a pass of every lost ball, a foul of being fouled, and a starter of every player."""

import json
from typing import Any

from decision_value.football.challenges import Challenge
from decision_value.football.match import SHOOT_OUT
from decision_value.football.minutes import Does
from decision_value.providers.kloppy_files.gaps.facts import Copies, Facts
from decision_value.providers.recorded import Listed

FIRST_TOUCH = 0.1  # seconds; Metrica gives a carry of one frame to a player who plays the ball first time
_NO_PASS = {"THEFT", "FORCED", "HAND BALL"}


def _marks(raw: dict[str, Any]) -> set[str]:
    given = raw.get("subtypes") or []
    return {subtype["name"] for subtype in (given if isinstance(given, list) else [given])}


def read(copies: Copies, name: str) -> Facts:
    """The file names no line-ups and no substitutions."""
    events = json.loads(copies["event_data"].read_bytes())["data"]
    for event in events:
        event |= {who: event.get(who) or {"id": ""} for who in ("from", "to")}
    copies["event_data"].write_text(json.dumps({"data": events}))
    kick_offs = {event["period"]: event["start"]["time"] for event in reversed(events)}
    dismissals = [
        Listed(Does.LEAVE, e["period"], e["start"]["time"] - kick_offs[e["period"]], e["team"]["id"], e["from"]["id"])
        for e in events
        if e["type"]["name"] == "CARD" and {"RED", "DISMISSAL"} & _marks(e) and e["period"] < SHOOT_OUT
        if e["from"]["id"]
    ]
    plays = frozenset(str(event["index"]) for event in events if event["type"]["name"] in ("PASS", "SHOT"))
    return Facts(len(events), plays, changes=dismissals)


def _action(kind: str, marks: set[str], raw: dict[str, Any]) -> dict[str, Any] | None:
    if kind in ("BALL LOST", "BALL OUT"):
        if "GOAL" in marks:
            return {"type_name": "bad_touch", "result_name": "owngoal"}
        if "CLEARANCE" in marks:
            return {"type_name": "clearance", "result_name": "success"}
        if marks & _NO_PASS:
            return {"type_name": "bad_touch", "result_name": "fail"}
        return None if "END HALF" in marks else {}
    if kind == "PASS":
        return {"result_name": "offside"} if "OFFSIDE" in marks else {}
    if kind == "CARRY":
        return None if raw["end"]["time"] - raw["start"]["time"] < FIRST_TOUCH else {}
    if kind == "CHALLENGE" and "DRIBBLE" not in marks:
        if {"FAULT", "LOST"} <= marks:
            return {"type_name": "foul", "result_name": "fail"}
        won = Challenge.TACKLE if "TACKLE" in marks else Challenge.DUEL_WON
        challenge = won if "WON" in marks else Challenge.DUEL_LOST if "LOST" in marks else None
        return {"aerial": "AERIAL" in marks, "challenge": challenge}
    return None if kind in ("FAULT RECEIVED", "CARD") else {}


def amend(event: Any, touch: dict[str, Any]) -> dict[str, Any] | None:
    raw, marks = event.raw_event, _marks(event.raw_event)
    action = {} if event.event_type.name == "BALL_OUT" else _action(raw["type"]["name"], marks, raw)
    if action is None or event.event_type.name == "BALL_OUT":
        return action
    crossed = {"type_name": "cross"} if "CROSS" in marks and touch["type_name"] == "pass" else {}
    return crossed | action | {"provider_player_id": raw["from"]["id"] or None}

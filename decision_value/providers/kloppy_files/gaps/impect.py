"""Impect. kloppy refuses a whole match for one code that it does not list."""

import json
from typing import Any

from kloppy.infra.serializers.event.impect.specification import BODYPART, EVENT_TYPE, PASS, SHOT

from decision_value.football.challenges import Challenge
from decision_value.providers.kloppy_files.gaps.facts import Copies, Facts

_PLAYS = ("PASS", "SHOT", "KICK_OFF", "THROW_IN", "FREE_KICK", "GOAL_KICK", "CORNER", "PENALTY_KICK")
_ACTIONS = {"PASS": PASS.ACTION, "SHOT": SHOT.ACTION}


def read(copies: Copies, name: str) -> Facts:
    events = json.loads(copies["event_data"].read_bytes())
    for event in events:
        kind = event["actionType"]
        if kind not in EVENT_TYPE.__members__:
            event["actionType"] = EVENT_TYPE.NO_VIDEO.value
        if kind in _ACTIONS and event.get("action") not in _ACTIONS[kind].__members__:
            event["action"] = None
        if event.get("bodyPartExtended") not in BODYPART.__members__:
            event["bodyPartExtended"] = BODYPART.BODY.value
    copies["event_data"].write_text(json.dumps(events))
    return Facts(len(events), frozenset(str(event["id"]) for event in events if event["actionType"] in _PLAYS))


def amend(event: Any, touch: dict[str, Any]) -> dict[str, Any] | None:
    raw = event.raw_event or {}
    result = {"result_name": "success" if raw.get("result") == "SUCCESS" else "fail"}
    if raw.get("actionType") == "PENALTY_KICK":
        return result | {"type_name": "shot_penalty"}
    if (touch["type_name"] or "").startswith("shot"):  # kloppy calls a goal off target if it has no target point
        return result
    if raw.get("actionType") == "BLOCK":
        return {"challenge": Challenge.BLOCK}
    return {} if event.event_type.name != "GENERIC" or raw.get("actionType") == "RECEPTION" else None

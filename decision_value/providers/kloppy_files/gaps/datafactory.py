"""Datafactory. kloppy takes an own goal for a goal, and reads no clearances, goal kicks or positions."""

import json
from typing import Any

from decision_value.providers.kloppy_files.gaps.facts import Copies, Facts, is_number
from decision_value.providers.recorded import ATTACK, DEFENCE, MIDFIELD

OWN_GOAL, GOAL_KICK = 10, 48  # types of event
COACH = 5  # a position
_PLAYS = ("correctPasses", "incorrectPasses", "throwIn", "cornerKicks", "shots")
_LINES = {1: "goalkeeper", 2: DEFENCE, 3: MIDFIELD, 4: ATTACK}
_ACTIONS = {"clearances": "clearance", "nutmegs": "take_on", "sombreroFlick": "take_on"}


def _without_gaps(event: dict[str, Any]) -> dict[str, Any]:
    """kloppy copes with a key that is absent, and not with one that is null."""
    given = event.get("coord") or {}
    places = {key: at for key, at in given.items() if at and is_number(at.get("x")) and is_number(at.get("y"))}
    event = event | {"coord": places if "1" in places else None}
    return {key: value for key, value in event.items() if value is not None or key not in ("coord", "recvId")}


def read(copies: Copies, name: str) -> Facts:
    content = json.loads(copies["event_data"].read_bytes())
    kinds, deleted = content["incidences"], set(map(str, content.get("deletedIncidences") or ()))
    ids = {key for events in kinds.values() for key in events or ()}
    for kind, events in kinds.items():
        kinds[kind] = {key: _without_gaps(event) for key, event in (events or {}).items() if key not in deleted}
    for change in kinds.get("substitutions", {}).values():
        change |= {side: change.get(side) for side in ("offId", "inId")}
    for player in content["players"].values():
        player["substitute"] = player.get("substitute") or player.get("posnId") == COACH
    copies["event_data"].write_text(json.dumps(content))
    return Facts(
        len(ids),
        frozenset(key for kind in _PLAYS for key in kinds.get(kind, ())),
        len(ids & deleted),
        positions={key: _LINES.get(player.get("posnId")) for key, player in content["players"].items()},
    )


def amend(event: Any, touch: dict[str, Any]) -> dict[str, Any] | None:
    raw = event.raw_event
    if event.event_type.name == "BALL_OUT":  # which kloppy makes up
        return None
    if raw["type"] == OWN_GOAL:
        return {"type_name": "bad_touch", "result_name": "owngoal", "provider_player_id": str(raw.get("plyrId") or "")}
    if raw["type"] == GOAL_KICK:
        after = event.next_record
        is_recorded_too = after and after.event_type.name == "PASS" and after.player == event.player
        return None if is_recorded_too else {"type_name": "goalkick"}
    if event.event_name in _ACTIONS:
        return {"type_name": _ACTIONS[event.event_name], "result_name": "success"}
    return None if event.event_type.name == "GENERIC" else {}

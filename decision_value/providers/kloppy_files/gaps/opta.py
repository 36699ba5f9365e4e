"""Opta and Stats Perform. kloppy needs each substitution's two events in a row, and knows only some formations."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kloppy.infra.serializers.event.statsperform.formation_mapping import (
    formation_id_mapping,
    formation_position_mapping,
)
from kloppy.infra.serializers.event.statsperform.parsers import OptaEvent, get_parser
from lxml import etree

from decision_value.football.challenges import Challenge
from decision_value.football.match import PERIOD_STARTS
from decision_value.football.minutes import Does
from decision_value.providers.kloppy_files.gaps.facts import Copies, Facts, is_number, require_one_game
from decision_value.providers.kloppy_files.squads import position_group
from decision_value.providers.recorded import ATTACK, DEFENCE, MIDFIELD, Listed

# Types of event.
PLAYS, TOUCHES = (1, 2, 13, 14, 15, 16), (4, 10, 59, 61)  # touches: fouled, a block, a sweep, a deflection
CARD, PLAYER_OFF, PLAYER_ON, RETIRED, SET_UP, FORMATION_CHANGE, DELETED, DISPOSSESSED = 17, 18, 19, 20, 34, 40, 43, 50
TACKLE, BEATEN, BLOCKED_PASS, SAVE = 7, 45, 74, 10
# Qualifiers.
BY_AN_OUTFIELD_PLAYER = 94
PLAYER_IDS, SECOND_YELLOW, RED, LINE, FORMATION, SLOTS, SLOT, RESCINDED = 30, 32, 33, 44, 130, 131, 145, 171
_NUMBERS = {"102", "103", "140", "141", "146", "147", "321", "322"}  # where the ball went, and xG
_GOALS_TIMESTAMP = "374"  # which is not needed, and which kloppy reads in only one of its forms
PRE_MATCH = 16  # a period
_AFTER_THE_BREAK = {PRE_MATCH: 1, 10: 2, 11: 3, 12: 4}  # the period that follows each
_LINES = {"1": "goalkeeper", "2": DEFENCE, "3": MIDFIELD, "4": ATTACK}
_LINES |= {
    "Goalkeeper": "goalkeeper",
    "Defender": DEFENCE,
    "Midfielder": MIDFIELD,
    "Forward": ATTACK,
    "Striker": ATTACK,
}
_READ_HERE = {str(kind) for kind in (PLAYER_OFF, PLAYER_ON, FORMATION_CHANGE)}


def _seconds(event: OptaEvent) -> float:
    """By the match clock. A timestamp says when the event was entered, which from video may be any time."""
    return 60 * (event.time_min - PERIOD_STARTS.get(event.period_id, 120)) + event.time_sec


def _whole(text: str | None) -> int:
    return int(text) if text and text.isdecimal() else 0


def _position(formation: str, slot: str | None, line: str | None) -> tuple[str | None, str | None]:
    """A group and its name by the slot in the formation, or else the line."""
    slots = formation_position_mapping.get(formation_id_mapping.get(_whole(formation)), {})
    position = slots.get(_whole(slot))
    return position_group(position) or _LINES.get(line or ""), str(position) if position else None


def _when(event: OptaEvent) -> tuple[int, float]:
    following = _AFTER_THE_BREAK.get(event.period_id)
    return (following, 0.0) if following else (event.period_id, _seconds(event))


def _changes(events: list[OptaEvent]) -> Iterator[Listed]:
    formations: dict[str, str] = {}
    for event in sorted(events, key=lambda event: (_when(event), event.type_id != SET_UP)):
        kind, said, team, when = event.type_id, event.qualifiers, event.contestant_id, _when(event)
        if kind in (SET_UP, FORMATION_CHANGE):
            formations[team] = said.get(FORMATION) or ""
            players, slots, lines = (
                (said.get(key) or "").replace(" ", "").split(",") for key in (PLAYER_IDS, SLOTS, LINE)
            )
            for player, slot, line in zip(players, slots, lines + [""] * len(players), strict=False):
                if player and slot != "0":
                    does = Does.COME_ON if kind == SET_UP else Does.MOVE
                    yield Listed(does, *when, team, player, *_position(formations[team], slot, line))
        elif not event.player_id:
            continue
        elif kind == PLAYER_ON:
            position = _position(formations.get(team, ""), said.get(SLOT), said.get(LINE))
            yield Listed(Does.COME_ON, *when, team, event.player_id, *position)
        elif kind in (PLAYER_OFF, RETIRED):
            yield Listed(Does.GO_OFF, *when, team, event.player_id)
        elif kind == CARD and {RED, SECOND_YELLOW} & set(said) and RESCINDED not in said:
            yield Listed(Does.LEAVE, *when, team, event.player_id)


def _unreadable(qualifiers: list[Any]) -> list[Any]:
    """Those of an event's qualifiers that kloppy would trip on. It reads numbers in pairs, so they go together."""
    kinds = [(str(one.get("qualifier_id", one.get("qualifierId"))), one) for one in qualifiers]
    is_whole = all(is_number(one.get("value")) for kind, one in kinds if kind in _NUMBERS)
    return [one for kind, one in kinds if kind == _GOALS_TIMESTAMP or (kind in _NUMBERS and not is_whole)]


def _is_placed(event: Any) -> bool:
    return is_number(event.get("x")) and is_number(event.get("y"))


def _mended_xml(path: Path, without: set[str]) -> str:
    root = etree.parse(path).getroot()
    for element in list(root.iter("{*}Event", "{*}event")):
        if element.get("type_id", element.get("typeId")) in without:
            element.getparent().remove(element)
        for qualifier in _unreadable(list(element)):
            element.remove(qualifier)
        if not _is_placed(element):
            element.attrib.update({"x": "0", "y": "0"})
    for team in root.iter("TeamData"):
        team.set("Formation", "442")
    for player in root.iter("MatchPlayer"):
        player.set("Formation_Place", "0")
    path.write_bytes(etree.tostring(root))
    game = next(root.iter("Game", "SoccerDocument", "{*}matchInfo"), None)
    return "" if game is None else game.get("id") or game.get("uID", "").removeprefix("f")


def _mended_json(path: Path, without: set[str]) -> str:
    content = json.loads(path.read_bytes())
    live = content["liveData"]
    live["event"] = [event for event in live.get("event", []) if str(event["typeId"]) not in without]
    for event in live["event"]:
        qualifiers = event.get("qualifier") or []
        unreadable = _unreadable(qualifiers)
        event["qualifier"] = [qualifier for qualifier in qualifiers if qualifier not in unreadable]
        if not _is_placed(event):
            event |= {"x": 0, "y": 0}
    for team in live.get("lineUp", []):
        team["formationUsed"] = ""
    path.write_text(json.dumps(content))
    return content.get("matchInfo", {}).get("id", "")


def _mended(path: Path, without: set[str]) -> str:
    """Take a file's formations and these types of event out, and write a missing place as Opta's own placeholder.

    Returns its game's id.
    """
    return (_mended_xml if path.read_bytes().lstrip().startswith(b"<") else _mended_json)(path, without)


def read(copies: Copies, name: str) -> Facts:
    feed, teams = ("f24", copies["f7_data"]) if "f24_data" in copies else ("ma3", copies["ma1_data"])
    game = _mended(copies[f"{feed}_data"], without=set())
    require_one_game(name, game, _mended(teams, without=_READ_HERE))
    with copies[f"{feed}_data"].open("rb") as file:
        parser = get_parser(file, feed)
    events, date = parser.extract_events(), parser.extract_date()
    _mended(copies[f"{feed}_data"], without=_READ_HERE)
    return Facts(
        len(events),
        frozenset(str(event.id) for event in events if event.type_id in PLAYS),
        sum(event.type_id == DELETED for event in events),
        list(_changes(events)),
        date=str(date.date()) if date else "",
        game_id=game,
    )


def _challenge(raw: OptaEvent) -> Challenge | None:
    """Opta's tackle always takes the ball off the opponent. Its outcome only says who has it next."""
    if raw.type_id == BLOCKED_PASS or (raw.type_id == SAVE and BY_AN_OUTFIELD_PLAYER in raw.qualifiers):
        return Challenge.BLOCK
    return {TACKLE: Challenge.TACKLE, BEATEN: Challenge.BEATEN}.get(raw.type_id)


def amend(event: Any, touch: dict[str, Any]) -> dict[str, Any] | None:
    raw = event.raw_event
    clock = {"period": raw.period_id, "seconds": _seconds(raw)}
    if raw.type_id == DISPOSSESSED:
        return clock | {"type_name": "bad_touch", "result_name": "fail"}
    if challenge := _challenge(raw):
        untouched = {"x": None, "y": None} if challenge is Challenge.BEATEN else {}
        return clock | untouched | {"challenge": challenge}
    return clock if event.event_type.name != "GENERIC" or raw.type_id in TOUCHES else None

"""Version 3's events, formations and substitutions."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from decision_value.football.actions import Restart
from decision_value.football.challenges import Challenge
from decision_value.football.match import PERIOD_STARTS, SHOOT_OUT
from decision_value.football.minutes import Does
from decision_value.json_files import Coordinate, Id
from decision_value.providers.recorded import Listed, Recorded, TeamSheet, touches
from decision_value.providers.wyscout.units import PERIODS, IdOrNobody, in_metres

_GROUPS = {
    "GK": "goalkeeper",
    r"[LR]?CB\d?": "centre-back",
    r"[LR]W?B\d?": "full-back",
    r"[LR]?[CD]MF\d?": "midfielder",
    r"[LR]?AMF\d?": "attacking-midfielder",
    r"[LR]WF?\d?": "winger",
    r"[LR]?CF\d?|SS": "striker",
}
_RESTART_PASSES = {"throw_in": "throw_in", "goal_kick": "goalkick", "corner": "corner_", "free_kick": "freekick_"}
_RESTART_SHOTS = {"free_kick": "shot_freekick", "penalty": "shot_penalty", "postmatch_penalty": "shot_penalty"}
_OFF_THE_BALL = ("offside", "pressing_attempt", "postmatch_penalty_faced", "infraction")


class _Place(Struct):
    x: Coordinate | None = None
    y: Coordinate | None = None


class _Who(Struct):
    id: IdOrNobody | None = None
    position: str | None = None

    def __post_init__(self) -> None:
        self.id = max(self.id or 0, 0)


class _Type(Struct):
    primary: str
    secondary: list[str] | None = None


class _Detail(Struct, rename="camel"):
    """The object that an event holds under `pass`, `shot`, `carry`, `groundDuel`, `aerialDuel` or `infraction`."""

    accurate: bool | None = None
    height: str | None = None
    end_location: _Place | None = None
    recipient: _Who | None = None
    is_goal: bool | None = None
    body_part: str | None = None
    xg: float | None = None
    kept_possession: bool | None = None
    recovered_possession: bool | None = None
    stopped_progress: bool | None = None
    first_touch: bool | None = None
    red_card: bool | None = None


class Event(Struct, rename="camel"):
    """A pass or a shot may lie inside an event of another type, such as an interception."""

    type: _Type
    match_period: str
    minute: Coordinate
    second: Coordinate
    id: Id | None = None
    match_id: Id = 0
    team: _Who | None = None
    player: _Who | None = None
    location: _Place | None = None
    pass_: _Detail | None = field(default=None, name="pass")
    shot: _Detail | None = None
    carry: _Detail | None = None
    ground_duel: _Detail | None = None
    aerial_duel: _Detail | None = None
    infraction: _Detail | None = None

    @property
    def marks(self) -> list[str]:
        return self.type.secondary or []

    @property
    def is_shot(self) -> bool:
        return self.type.primary == "shot" or bool(self.shot and "shot_against" not in self.type.primary)

    @property
    def is_pass(self) -> bool:
        is_other = self.is_shot or self.type.primary in ("clearance", "own_goal")
        return not is_other and bool(self.pass_ or self.type.primary in ("pass", *_RESTART_PASSES))


def position_group(code: str | None) -> str | None:
    return next((group for pattern, group in _GROUPS.items() if re.fullmatch(pattern, (code or "").upper())), None)


def _ends(detail: _Detail) -> dict[str, Any]:
    end = detail.end_location or _Place()
    return {"end_x": end.x, "end_y": end.y}


def _pass(event: Event, following: Event | None) -> dict[str, Any]:
    detail, crossed = event.pass_ or _Detail(), any("cross" in mark for mark in event.marks)
    name = _RESTART_PASSES.get(event.type.primary, "cross" if crossed else "pass")
    if name.endswith("_"):
        name += "crossed" if crossed or detail.height == "high" else "short"
    result = None if detail.accurate is None else "success" if detail.accurate else "fail"
    flagged = following and following.type.primary == "offside" and following.team == event.team
    by_foot = name != "throw_in" and not {"head_pass", "hand_pass"} & set(event.marks)
    along_the_ground = by_foot and name in ("pass", "cross") and "long_pass" not in event.marks
    return (_ends(detail) if detail.height != "blocked" else {}) | {
        "provider_receiver_id": detail.recipient and str(detail.recipient.id),
        "type_name": name,
        "result_name": "offside" if flagged else result,
        "height": "high" if detail.height == "high" else "ground" if along_the_ground else None,
        "body_part": "foot" if by_foot else "head" if "head_pass" in event.marks else "other",
    }


def _shot(event: Event) -> dict[str, Any]:
    detail = event.shot or _Detail()
    return {
        "type_name": _RESTART_SHOTS.get(event.type.primary, "shot"),
        "result_name": "success" if detail.is_goal else "fail",
        "restart": Restart.CORNER.value if event.type.primary == "corner" else None,
        "body_part": "head" if detail.body_part == "head_or_other" else "foot",
        "xg": detail.xg if detail.xg is not None and 0 <= detail.xg <= 1 else None,
    }


def _action(event: Event, following: Event | None) -> dict[str, Any]:
    """What an event is in SPADL; nothing for a touch that is no action."""
    primary, marks, duel = event.type.primary, event.marks, event.ground_duel or _Detail()
    if primary == "own_goal":
        return {"type_name": "bad_touch", "result_name": "owngoal"}
    if event.is_shot:
        return _shot(event)
    if event.is_pass:
        return _pass(event, following)
    if primary == "clearance" or (primary == "shot_against" and "save" in marks):
        return {"type_name": "clearance" if primary == "clearance" else "keeper_save", "result_name": "success"}
    if primary == "interception" or ("defensive_duel" in marks and duel.recovered_possession):
        return {"type_name": "interception" if primary == "interception" else "tackle"}
    if "dribble" in marks and "defensive_duel" not in marks:
        return {"type_name": "take_on", "result_name": "success" if duel.kept_possession else "fail"}
    if "offensive_duel" in marks and duel.kept_possession is False:
        return {"type_name": "bad_touch", "result_name": "fail"}
    if event.carry:
        return {"type_name": "dribble", "result_name": "success"} | _ends(event.carry)
    return {"type_name": "foul", "result_name": "fail"} if "foul" in marks else {}


def _challenge(event: Event) -> Challenge | None:
    """What `_action` does not say."""
    duel = event.ground_duel or _Detail()
    if "shot_block" in event.marks:
        return Challenge.BLOCK
    if "defensive_duel" in event.marks and duel.stopped_progress is not None and not duel.recovered_possession:
        return Challenge.TACKLE if duel.stopped_progress else Challenge.BEATEN
    if event.aerial_duel and event.aerial_duel.first_touch is not None:
        return Challenge.DUEL_WON if event.aerial_duel.first_touch else Challenge.DUEL_LOST
    return Challenge.CLAIM if event.type.primary == "goalkeeper_exit" else None


def _timed(by_period: Any) -> Iterator[tuple[int, float, Any]]:
    """Each entry of {period: {second: entry}}. Wyscout writes an empty list where there are none."""
    for name, entries in by_period.items() if isinstance(by_period, dict) else ():
        for second, entry in entries.items() if isinstance(entries, dict) and name.upper() in PERIODS else ():
            yield PERIODS[name.upper()], float(second), entry


def listed_changes(formations: dict[str, Any], substitutions: dict[str, Any]) -> Iterator[Listed]:
    """From the two objects that stand beside the events, each by team."""
    for team_id, by_period in formations.items():
        for period, seconds, named in _timed(by_period):
            does = Does.COME_ON if (period, seconds) == (1, 0) else Does.MOVE
            slots = [slot for formation in named.values() for slot in formation.get("players") or ()]
            for player_id, player in (item for slot in slots for item in slot.items()):
                code = (player.get("position") or "").upper() or None
                yield Listed(does, period, seconds, team_id, player_id, position_group(code), code)
    for team_id, by_period in substitutions.items():
        for period, seconds, change in _timed(by_period):
            for does, side in ((Does.GO_OFF, "out"), (Does.COME_ON, "in")):
                players = (player["playerId"] for player in change.get(side) or () if player and player.get("playerId"))
                yield from (Listed(does, period, seconds, team_id, str(player)) for player in players)


def recorded(events: list[Event], sheet: TeamSheet, name: str) -> Recorded:
    """`sheet` gains the dismissals, and the positions that events state."""
    rows, plays = [], set()
    positions: dict[int, str | None] = {}
    for number, (event, following) in enumerate(zip(events, [*events[1:], None], strict=True)):
        event_id, period = str(number if event.id is None else event.id), PERIODS.get(event.match_period.upper())
        if event.is_pass or event.is_shot:
            plays.add(event_id)
        if not (period and event.team and event.team.id):
            continue
        seconds = 0.0 if period == SHOOT_OUT else 60 * (event.minute - PERIOD_STARTS[period]) + event.second
        team_id, player = str(event.team.id), event.player or _Who()
        if player.id:
            who = period, seconds, team_id, str(player.id)
            if "red_card" in event.marks or (event.infraction and event.infraction.red_card):
                sheet.changes.append(Listed(Does.LEAVE, *who))
            if (group := position_group(player.position)) and positions.get(player.id) != player.position:
                sheet.changes.append(Listed(Does.MOVE, *who, group, player.position))
                positions[player.id] = player.position
        action, place = _action(event, following), event.location or _Place()
        touch = {"event_id": event_id, "period": period, "seconds": seconds, "x": place.x, "y": place.y}
        touch |= {"provider_team_id": team_id, "provider_player_id": str(player.id) if player.id else None}
        if event.type.primary == "interception" and action["type_name"] != "interception":
            rows.append(touch | {"event_id": f"{event_id}-interception", "derived": True, "type_name": "interception"})
        if action or event.type.primary not in _OFF_THE_BALL:
            rows.append(touch | action | {"aerial": "aerial_duel" in event.marks, "challenge": _challenge(event)})
    return Recorded("wyscout", name, sheet, in_metres(touches(rows)), len(events), frozenset(plays))

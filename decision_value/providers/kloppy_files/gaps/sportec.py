"""Sportec. kloppy goes by the order of the file, and reads no heights, crosses, clearances or duels."""

from datetime import datetime
from typing import Any

from lxml import etree

from decision_value.football.challenges import Challenge
from decision_value.providers.kloppy_files.gaps.facts import Copies, Facts, is_number, require_one_game
from decision_value.providers.recorded import DEFENCE

# By how a position's code begins.
_GROUPS = {
    "TW": "goalkeeper",
    "IV": "centre-back",
    **dict.fromkeys(["LV", "RV"], "full-back"),
    **dict.fromkeys(["DM", "DL", "DR", "H", "ZD", "MZ"], "midfielder"),
    **dict.fromkeys(["ZO", "OH", "HST"], "attacking-midfielder"),
    **dict.fromkeys(["OL", "OR", "LA", "RA", "LM", "RM"], "winger"),
    "ST": "striker",
    "AB": DEFENCE,
}
_TAKEN_FOR_GRANTED = {"Substitution": ("PlayerIn", "PlayerOut"), "Play": ("Evaluation",)}
_HEIGHTS = {"high": "high", "flat": "ground"}
_IN_THE_AIR, _ON_THE_GROUND = (Challenge.DUEL_WON, Challenge.DUEL_LOST), (Challenge.TACKLE, Challenge.BEATEN)
_CROSSED = {"pass": "cross", "corner_short": "corner_crossed", "freekick_short": "freekick_crossed"}


def _group(code: str) -> str | None:
    return _GROUPS.get(max((start for start in _GROUPS if code.startswith(start)), key=len, default=""))


def _fill_gaps(event: Any, team_of: dict[str, str]) -> None:
    """kloppy takes each of these for granted."""
    event[0].set("DecisionTimestamp", event[0].get("DecisionTimestamp") or event.get("EventTime"))
    for names in (("X-Position", "Y-Position"), ("X-Source-Position", "Y-Source-Position")):
        if not all(is_number(event.get(name)) for name in names):
            etree.strip_attributes(event, *names)
    for part in event.iterdescendants():
        if team := team_of.get(part.get("Player") or part.get("PlayerOut") or part.get("PlayerIn")):
            part.set("Team", part.get("Team") or team)
        part.attrib.update({name: part.get(name, "") for name in _TAKEN_FOR_GRANTED.get(part.tag, ())})


def read(copies: Copies, name: str) -> Facts:
    root, about = (etree.parse(copies[argument]).getroot() for argument in ("event_data", "meta_data"))
    events = sorted(root.iterchildren("Event"), key=lambda event: datetime.fromisoformat(event.get("EventTime")))
    for game in {event.get("MatchId", "") for event in events}:
        require_one_game(name, game, about.find(".//General").get("MatchId", ""))
    root[:] = kept = [event for event in events if len(event) and event.find("Delete") is None]
    team_of = {one.get("PersonId"): team.get("TeamId") for team in about.iter("Team") for one in team.iter("Player")}
    for event in kept:
        _fill_gaps(event, team_of)
    copies["event_data"].write_bytes(etree.tostring(root))
    positions = {player.get("PersonId"): player.get("PlayingPosition") for player in about.iter("Player")}
    positions |= {
        change.get("PlayerIn"): code for change in root.iter("Substitution") if (code := change.get("PlayingPosition"))
    }
    return Facts(
        len(events),
        frozenset(event.get("EventId") for event in kept if event.xpath(".//Play | .//ShotAtGoal")),
        len(events) - len(kept),
        positions={player: _group(code or "") for player, code in positions.items()},
    )


def _duel(raw: dict[str, str]) -> dict[str, Any]:
    has_ball = raw.get("WinnerRole") == "withBallControl"
    side = "Loser" if "DribbleEvaluation" in raw and not has_ball else "Winner"
    touch = {"provider_team_id": raw.get(f"{side}Team"), "provider_player_id": raw.get(side)}
    won, lost = _IN_THE_AIR if raw.get("Type") == "air" else _ON_THE_GROUND
    if raw.get("WinnerResult") != "fouled":  # which is an event of its own
        challenger = raw.get("Loser" if has_ball else "Winner")
        touch |= {"challenge": lost if has_ball else won, "provider_challenger_id": challenger}
    if "DribbleEvaluation" in raw:
        return touch | {
            "type_name": "take_on",
            "result_name": "success" if raw["DribbleEvaluation"] == "successful" else "fail",
        }
    if raw.get("Type") == "air":
        return touch | {"aerial": True}
    return touch | ({"type_name": "tackle"} if not has_ball and raw.get("PossessionChange") == "true" else {})


def amend(event: Any, touch: dict[str, Any]) -> dict[str, Any] | None:
    raw, kind = event.raw_event, event.event_name
    if kind == "TacklingGame":
        return _duel(raw)
    if kind == "OtherBallAction":
        return {"type_name": "clearance", "result_name": "success"} if raw.get("DefensiveClearance") == "true" else {}
    if event.event_type.name == "PASS":
        crossed = "Side" in raw  # which only a cross states
        name = _CROSSED.get(touch["type_name"], touch["type_name"]) if crossed else touch["type_name"]
        result = touch["result_name"] if raw["Evaluation"] else None
        return {"type_name": name, "result_name": result, "height": _HEIGHTS.get(raw.get("Height"))}
    if event.event_type.name == "SHOT":
        xg = {"xg": float(raw["xG"])} if is_number(raw.get("xG")) else {}
        saved = {"challenge": Challenge.SAVE, "provider_challenger_id": raw.get("GoalKeeper")}
        return (
            {"provider_player_id": raw.get("Player")}
            | xg
            | (saved if event.result and event.result.name == "SAVED" else {})
        )
    return None if event.event_type.name == "GENERIC" else {}

"""Wyscout's records of teams, players and matches, which both versions share."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from decision_value.football.match import PERIOD_STARTS
from decision_value.football.minutes import Does
from decision_value.json_files import Id
from decision_value.providers.recorded import ATTACK, DEFENCE, MIDFIELD, Listed, Player, Team, TeamSheet

_LINES = {"GK": "goalkeeper", "DF": DEFENCE, "MD": MIDFIELD, "FW": ATTACK}
Missing = str | None  # Wyscout writes "null" for a list or a number that it lacks


class _Role(Struct):
    code2: str | None = None


class PlayerRecord(Struct, rename="camel"):
    """One entry of players.json."""

    wy_id: Id
    first_name: str | None = None
    last_name: str | None = None
    short_name: str | None = None
    birth_date: str | None = None
    role: _Role | None = None


class TeamRecord(Struct, rename="camel"):
    """One entry of teams.json."""

    wy_id: Id = 0
    name: str | None = None
    official_name: str | None = None


class _Member(Struct, rename="camel"):
    player_id: Id
    shirt_number: int | Missing = None
    red_cards: int | Missing = None  # the minute, or 0


class _Substitution(Struct, rename="camel"):
    minute: int | Missing = None
    player_in: Id | Missing = None
    player_out: Id | Missing = None


class _Formation(Struct):
    lineup: list[_Member] | Missing = None
    bench: list[_Member] | Missing = None
    substitutions: list[_Substitution] | Missing = None


class _Side(Struct):
    side: str = ""
    score: int | Missing = None  # after 90 minutes
    scoreET: int | Missing = None  # after extra time, or 0
    formation: _Formation | Missing = None


class MatchRecord(Struct, rename="camel"):
    """One entry of a matches file."""

    wy_id: Id = 0
    competition_id: Id = 0
    season_id: Id = 0
    status: str | None = None
    dateutc: str | None = None
    duration: str | None = None
    teams_data: dict[str, _Side] = {}


def text(escaped: str | None) -> str:
    """The public data set escapes accents twice."""
    return re.sub(
        r"\\u(?!d[89a-f])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), escaped or "", flags=re.I
    ).strip()


def _number(value: int | Missing) -> int | None:
    return int(value) if value is not None and str(value).isdecimal() else None


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _date(value: str | None) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat((value or "")[:10])
    except ValueError:
        return None


def _player(team_id: str, player_id: int, record: PlayerRecord | None, shirt: int | None = None) -> Player:
    record = record or PlayerRecord(player_id)
    name = f"{text(record.first_name)} {text(record.last_name)}".strip()
    line = _LINES.get((record.role and record.role.code2) or "")
    return Player(team_id, str(player_id), name, text(record.short_name), shirt, line, _date(record.birth_date))


def _time(minute: int, extra_time: bool) -> tuple[int, float]:
    """The middle of that minute. A period's first stands for the break before it."""
    period = max(p for p, start in PERIOD_STARTS.items() if (start < minute or p == 1) and (extra_time or p <= 2))
    into = minute - PERIOD_STARTS[period]
    return period, 0.0 if into == 1 and period > 1 else 60 * max(into - 0.5, 0.1)


def _changes(team_id: str, formation: _Formation, extra_time: bool) -> Iterator[Listed]:
    for starter in _entries(formation.lineup):
        yield Listed(Does.COME_ON, 1, 0.0, team_id, str(starter.player_id))
    for member in _entries(formation.lineup) + _entries(formation.bench):
        if minute := _number(member.red_cards):  # late, so that the card's own event stands where there is one
            yield Listed(Does.LEAVE, *_time(minute + 1, extra_time), team_id, str(member.player_id))
    for change in _entries(formation.substitutions):
        for does, player in ((Does.GO_OFF, _number(change.player_out)), (Does.COME_ON, _number(change.player_in))):
            if player and (minute := _number(change.minute)):
                yield Listed(does, *_time(minute, extra_time), team_id, str(player))


def sides(match: MatchRecord, teams: dict[str, TeamRecord]) -> list[Team]:
    """The home side first. Without `teamsData`, the sides are `teams` in their order."""
    listed = match.teams_data or {team_id: _Side() for team_id in teams}
    found = []
    for team_id, side in sorted(listed.items(), key=lambda item: item[1].side.lower() != "home"):
        record, score = teams.get(team_id, TeamRecord()), _number(side.score)
        final = score if score is None else max(score, _number(side.scoreET) or 0)
        found.append(Team(team_id, text(record.name or record.official_name) or team_id, final))
    return found


def team_sheet(
    match: MatchRecord, teams: list[Team], squads: dict[str, list[int]], players: dict[int, PlayerRecord], periods: int
) -> TeamSheet:
    """`squads` are the ids of each team's players beyond those in its line-up and on its bench."""
    sheet = TeamSheet(teams[0], teams[1], date=str(_date(match.dateutc) or ""), game_id=str(match.wy_id or ""))
    for team in teams:
        formation = match.teams_data.get(team.id, _Side()).formation
        formation = formation if isinstance(formation, _Formation) else _Formation()
        members = _entries(formation.lineup) + _entries(formation.bench)
        shirts = dict.fromkeys(squads.get(team.id, [])) | {m.player_id: _number(m.shirt_number) for m in members}
        sheet.players += [_player(team.id, key, players.get(key), shirt) for key, shirt in shirts.items()]
        sheet.changes += _changes(team.id, formation, extra_time=periods > 2)
    return sheet

"""One match in one file, of version 2 or 3."""

from typing import Annotated, Any

import msgspec

from decision_value.errors import BadFileError
from decision_value.football.minutes import Does
from decision_value.json_files import MAX_EVENTS, decode
from decision_value.providers.recorded import Recorded, TeamSheet
from decision_value.providers.wyscout import version_2, version_3
from decision_value.providers.wyscout.team_sheets import MatchRecord, PlayerRecord, TeamRecord, sides, team_sheet
from decision_value.providers.wyscout.units import PERIODS


class _TeamEntry(msgspec.Struct):
    team: TeamRecord | None = None


class _PlayerEntry(msgspec.Struct):
    player: PlayerRecord | None = None


class _File(msgspec.Struct):
    events: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1, max_length=MAX_EVENTS)]
    teams: dict[str, _TeamEntry | None] | None = None
    players: dict[str, list[_PlayerEntry | None]] | None = None
    match: MatchRecord | None = None
    formations: dict[str, Any] | list[Any] | None = None
    substitutions: dict[str, Any] | list[Any] | None = None


def recorded_events(events: list[dict[str, Any]], sheet: TeamSheet, name: str) -> Recorded:
    """From a match's raw events, whichever version they are of."""
    is_version_3 = "type" in events[0]
    kind: Any = list[version_3.Event] if is_version_3 else list[version_2.Event]
    try:
        typed: list[Any] = msgspec.convert(events, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadFileError(f"{name}: its events are not in Wyscout's format: {error}") from None
    games = {str(event.match_id) for event in typed if event.match_id} | set(filter(None, [sheet.game_id]))
    if len(games) > 1:
        raise BadFileError(f"{name}: holds more than one match, such as {min(games)} and {max(games)}")
    sheet.game_id = min(games, default="")
    if is_version_3:
        return version_3.recorded(typed, sheet, name)
    return version_2.recorded(version_2.columns(typed), sheet, name)


def _with_formations(sheet: TeamSheet, file: _File, name: str) -> None:
    """Version 3 times substitutions to the second, which then stand in for the same players' minutes."""
    by_team = (part if isinstance(part, dict) else {} for part in (file.formations, file.substitutions))
    try:
        exact = list(version_3.listed_changes(*by_team))
    except (AttributeError, TypeError, ValueError) as error:
        raise BadFileError(f"{name}: its formations or substitutions are not in Wyscout's format: {error}") from None
    timed = {(change.does, change.player_id) for change in exact if change.does is not Does.MOVE}
    sheet.changes = exact + [change for change in sheet.changes if (change.does, change.player_id) not in timed]


def read_match_file(data: bytes, name: str) -> Recorded:
    file: _File = decode(data, _File, name)
    match = file.match or MatchRecord()
    teams = sides(match, {key: (entry and entry.team) or TeamRecord() for key, entry in (file.teams or {}).items()})
    if len(teams) != 2:
        raise BadFileError(f"{name}: names {len(teams)} teams, not two")
    records = {
        team_id: [entry.player for entry in entries if entry and entry.player]
        for team_id, entries in (file.players or {}).items()
    }
    sheet = team_sheet(
        match,
        teams,
        {team_id: [player.wy_id for player in squad] for team_id, squad in records.items()},
        {player.wy_id: player for squad in records.values() for player in squad},
        max(PERIODS.get(str(event.get("matchPeriod")).upper(), 0) for event in file.events),
    )
    _with_formations(sheet, file, name)
    return recorded_events(file.events, sheet, name)

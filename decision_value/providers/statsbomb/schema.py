"""The parts of StatsBomb's files that are read. Unknown fields and codes pass; optional fields stay optional."""

from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, field

from decision_value.errors import BadFileError
from decision_value.json_files import MAX_AREA_CORNERS, MAX_EVENTS, Coordinate, Id, decode

MAX_PLAYERS_PER_FRAME = 64

Location = Annotated[tuple[Coordinate, ...], Meta(min_length=2, max_length=3)]


class Named(Struct, gc=False):
    """A coded value, such as an outcome, read by its name."""

    name: str | None = None


class Entity(Struct, gc=False):
    """A team or a player."""

    id: Id
    name: str | None = None


class Competition(Struct):
    """One season in competitions.json."""

    competition_id: Id
    season_id: Id
    competition_name: str | None = None
    season_name: str | None = None
    simulated: bool = False


class HomeTeam(Struct):
    """The home side of a listed match."""

    home_team_id: Id
    home_team_name: str | None = None


class AwayTeam(Struct):
    """The away side of a listed match."""

    away_team_id: Id
    away_team_name: str | None = None


class MatchRecord(Struct):
    """One match in a season's listing."""

    match_id: Id
    match_date: Annotated[str, Meta(pattern=r"^\d{4}-\d{2}-\d{2}")]
    home_team: HomeTeam
    away_team: AwayTeam
    kick_off: str | None = None
    home_score: Annotated[int, Meta(ge=0, le=1000)] | None = None
    away_score: Annotated[int, Meta(ge=0, le=1000)] | None = None
    match_status: str | None = None
    match_status_360: str | None = None
    last_updated: str | None = None
    last_updated_360: str | None = None
    metadata: dict[str, Any] | None = None
    competition_stage: Named | None = None


class Detail(Struct, gc=False):
    """The object that an event holds under its own type's name."""

    type: Named | None = None
    outcome: Named | None = None
    height: Named | None = None
    body_part: Named | None = None
    card: Named | None = None
    cross: bool | None = None
    aerial_won: bool | None = None
    penalty: bool | None = None
    end_location: Location | None = None
    statsbomb_xg: Annotated[float, Meta(ge=0, le=1)] | None = None
    recipient: Entity | None = None
    replacement: Entity | None = None
    permanent: bool | None = None


class Starter(Struct):
    """One player of a formation."""

    player: Entity
    position: Named | None = None
    jersey_number: Id | None = None


class Tactics(Struct):
    """The formation that a Starting XI or Tactical Shift event names."""

    lineup: list[Starter] = []


class Event(Struct, gc=False):
    """One entry of an events file. Locations are from the side of the event's team."""

    period: Annotated[int, Meta(ge=1, le=9)]
    timestamp: Annotated[str, Meta(pattern=r"^\d\d?:\d\d:\d\d(\.\d+)?$")]
    type: Named
    team: Entity
    id: str = ""  # a file that is keyed by id need not repeat it
    index: Id | None = None
    possession: Id | None = None
    player: Entity | None = None
    position: Named | None = None
    location: Location | None = None
    duration: Coordinate | None = None
    under_pressure: bool | None = None
    obv_total_net: Coordinate | None = None
    tactics: Tactics | None = None
    pass_: Detail | None = field(default=None, name="pass")
    carry: Detail | None = None
    dribble: Detail | None = None
    shot: Detail | None = None
    clearance: Detail | None = None
    duel: Detail | None = None
    interception: Detail | None = None
    goalkeeper: Detail | None = None
    foul_committed: Detail | None = None
    foul_won: Detail | None = None
    bad_behaviour: Detail | None = None
    substitution: Detail | None = None
    player_off: Detail | None = None
    related_events: Annotated[tuple[str, ...], Meta(max_length=100)] | None = None


class FramePlayer(Struct, gc=False):
    """One anonymous player in a 360 frame."""

    location: Location
    teammate: bool
    actor: bool | None = False
    keeper: bool | None = False


class Frame(Struct, gc=False):
    """The players on camera at one event, and the camera's view as x, y, x, y, …"""

    event_uuid: str = ""
    freeze_frame: Annotated[list[FramePlayer], Meta(max_length=MAX_PLAYERS_PER_FRAME)] | None = None
    visible_area: Annotated[list[Coordinate], Meta(max_length=2 * MAX_AREA_CORNERS)] | None = None


class LineupPlayer(Struct):
    """One member of a squad."""

    player_id: Id
    player_name: str | None = None
    player_nickname: str | None = None
    jersey_number: Id | None = None


class Lineup(Struct):
    """One team's squad for the match."""

    team_id: Id | None = None
    lineup: list[LineupPlayer] = []


_RECORDS = {
    "competitions": Competition,
    "matches": dict[str, Any],
    "events": Event,
    "three-sixty": Frame,
    "lineups": Lineup,
}
_ID_FIELDS = {"events": "id", "three-sixty": "event_uuid"}
MATCH_FILES = ("events", "three-sixty", "lineups")


def _was_played(entry: dict[str, Any]) -> bool:
    """The licensed API also lists fixtures, which may lack even a date, and matches that it has deleted."""
    if entry.get("match_status") is None:
        return entry.get("match_date") is not None or entry.get("home_score") is not None
    return str(entry["match_status"]).lower() == "available"


def _played_matches(entries: dict[str, dict[str, Any]] | list[dict[str, Any]], name: str) -> list[MatchRecord]:
    if isinstance(entries, dict):
        entries = [{"match_id": key} | entry for key, entry in entries.items()]
    try:
        return convert([entry for entry in entries if _was_played(entry)], list[MatchRecord], strict=False)
    except ValidationError as error:
        raise BadFileError(f"{name}: not in the expected format: {error}") from None


def parse(data: bytes, kind: str, name: str) -> list[Any]:
    """The records of a file of one of the kinds in `_RECORDS`, saved as a list or as an object keyed by id."""
    record, limit = _RECORDS[kind], Meta(max_length=MAX_EVENTS)
    content = decode(data, Annotated[list[record], limit] | Annotated[dict[str, record], limit], name)  # type: ignore[valid-type]
    if kind == "matches":
        return _played_matches(content, name)
    records = list(content.values()) if isinstance(content, dict) else content
    if id_field := _ID_FIELDS.get(kind):
        for key, entry in zip(content, records, strict=True):
            if not getattr(entry, id_field):
                if not isinstance(key, str):
                    raise BadFileError(f"{name}: not in the expected format: an entry has no {id_field}")
                setattr(entry, id_field, key)
    return records

"""The parts of StatsBomb's files that are read. Unknown fields and codes pass; optional fields stay optional."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from decision_value.json_files import MAX_AREA_CORNERS, Coordinate, Id

MAX_PLAYERS_PER_FRAME = 64
MAX_EVENTS = 50_000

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


class Detail(Struct, gc=False):
    """The object that an event holds under its own type's name."""

    type: Named | None = None
    outcome: Named | None = None
    height: Named | None = None
    body_part: Named | None = None
    card: Named | None = None
    cross: bool | None = None
    end_location: Location | None = None
    statsbomb_xg: Annotated[float, Meta(ge=0, le=1)] | None = None
    replacement: Entity | None = None


class Starter(Struct):
    """One player of a formation."""

    player: Entity
    position: Named | None = None


class Tactics(Struct):
    """The formation that a Starting XI or Tactical Shift event names."""

    lineup: list[Starter] = []


class Event(Struct, gc=False):
    """One entry of an events file. Locations are from the side of the event's team."""

    id: str
    period: Annotated[int, Meta(ge=1, le=9)]
    timestamp: Annotated[str, Meta(pattern=r"^\d\d?:\d\d:\d\d(\.\d+)?$")]
    type: Named
    team: Entity
    index: Id | None = None
    possession: Id | None = None
    player: Entity | None = None
    position: Named | None = None
    location: Location | None = None
    duration: Coordinate | None = None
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
    bad_behaviour: Detail | None = None
    substitution: Detail | None = None


class FramePlayer(Struct, gc=False):
    """One anonymous player in a 360 frame."""

    location: Location
    teammate: bool
    actor: bool | None = False
    keeper: bool | None = False


class Frame(Struct, gc=False):
    """The players on camera at one event, and the camera's view as x, y, x, y, …"""

    event_uuid: str
    freeze_frame: Annotated[list[FramePlayer], Meta(max_length=MAX_PLAYERS_PER_FRAME)] | None = None
    visible_area: Annotated[list[Coordinate], Meta(max_length=2 * MAX_AREA_CORNERS)] | None = None


class LineupPlayer(Struct):
    """One member of a squad."""

    player_id: Id
    player_nickname: str | None = None


class Lineup(Struct):
    """One team's squad for the match."""

    lineup: list[LineupPlayer] = []


FILE_TYPES: dict[str, Any] = {
    "events": Annotated[list[Event], Meta(max_length=MAX_EVENTS)],
    "three-sixty": Annotated[list[Frame], Meta(max_length=MAX_EVENTS)],
    "lineups": list[Lineup],
}

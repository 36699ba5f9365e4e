"""A match as a provider other than StatsBomb records it, before anything that it lacks is inferred."""

import datetime
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from decision_value.football.minutes import Does

# One row for each touch of the ball, in order. Places are metres from the player's own side; ids are the provider's.
TOUCH_SCHEMA = {
    "event_id": pl.String,
    "derived": pl.Boolean,  # true for a row that is no event of its own in the file
    "action_id": pl.Int64,  # only where the provider numbers its actions as SPADL does
    "period": pl.Int64,
    "seconds": pl.Float64,
    "provider_team_id": pl.String,
    "provider_player_id": pl.String,  # null where the provider did not see who it was
    "provider_receiver_id": pl.String,  # where the provider names him
    "type_name": pl.String,  # SPADL's; null for a touch that is no action, such as a duel
    "result_name": pl.String,  # null where only the next touch shows whether the team kept the ball
    "restart": pl.String,
    "left_out": pl.String,
    "height": pl.String,
    "body_part": pl.String,
    "aerial": pl.Boolean,  # a duel in the air
    "challenge": pl.String,  # where `type_name` does not say it
    "provider_challenger_id": pl.String,  # where the row of a duel is his opponent's
    "x": pl.Float64,
    "y": pl.Float64,
    "end_x": pl.Float64,
    "end_y": pl.Float64,
    "xg": pl.Float64,
}
# Where a provider gives only a line of the team, a player's position within it is estimated.
DEFENCE, MIDFIELD, ATTACK = "defence", "midfield", "attack"


def touches(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Rows with the columns of `TOUCH_SCHEMA`, null wherever one has nothing."""
    return pl.DataFrame(rows, schema=TOUCH_SCHEMA)


class Team(NamedTuple):
    """One side, and its final score if the file states it."""

    id: str
    name: str
    score: int | None = None


class Player(NamedTuple):
    """One member of a squad. `position` is his usual group or line."""

    team_id: str
    id: str
    name: str
    known_as: str = ""
    shirt: int | None = None
    position: str | None = None
    born: datetime.date | None = None


class Listed(NamedTuple):
    """A `minutes.Change` under the provider's ids. `position` is a group or a line, and `detail` its word for it."""

    does: Does
    period: int
    seconds: float
    team_id: str
    player_id: str
    position: str | None = None
    detail: str | None = None


@dataclass
class TeamSheet:
    """Who played whom."""

    home: Team
    away: Team
    players: list[Player] = field(default_factory=list)
    changes: list[Listed] = field(default_factory=list)
    date: str = ""
    game_id: str = ""  # the provider's own


class Recorded(NamedTuple):
    """What a provider's reader hands to `assembly.assemble`."""

    provider: str
    name: str  # of its files, for messages
    sheet: TeamSheet
    touches: pl.DataFrame
    events: int  # in the file, of every kind
    plays: frozenset[str]  # the ids of the file's passes and shots
    deleted: int = 0  # of `events`, by the provider
    repeated: int = 0

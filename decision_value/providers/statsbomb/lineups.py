"""Who played where and for how long, from events alone, since line-up files may lack both."""

import re
from collections.abc import Iterator
from functools import cache

import polars as pl

from decision_value.football.match import SHOOT_OUT, SQUAD_SCHEMA
from decision_value.football.minutes import UNKNOWN, Sighting, minutes_table
from decision_value.providers.statsbomb.schema import Event, Lineup, Tactics

_GROUP_PATTERNS = {
    "Goalkeeper": "goalkeeper",
    "Center Back": "centre-back",
    "Back": "full-back",
    "Attacking Midfield": "attacking-midfielder",
    "Wing|^(Left|Right) Midfield": "winger",
    "Midfield": "midfielder",
    "Forward|Striker": "striker",
}


@cache
def position_group(position: str | None) -> str:
    """One of StatsBomb's 25 positions as one of the seven groups that players are compared within."""
    for pattern, group in _GROUP_PATTERNS.items():
        if re.search(pattern, position or "", re.IGNORECASE):
            return group
    return UNKNOWN


def _sightings(events: pl.DataFrame, formations: dict[str, Tactics]) -> Iterator[Sighting]:
    columns = [
        "event_id",
        "period",
        "seconds",
        "team_id",
        "player_id",
        "position_detail",
        "leaves",
        "replacement_id",
        "x",
    ]
    for event_id, period, seconds, team, player, position, leaves, replacement, x in events.select(columns).iter_rows():
        if event_id in formations:
            for starter in formations[event_id].lineup:
                group = position_group(starter.position.name if starter.position else None)
                yield Sighting(period, seconds, team, starter.player.id, group)
        if leaves:
            yield Sighting(period, seconds, team, player, None)
            if replacement is not None:
                yield Sighting(period, seconds, team, replacement, position_group(position))
        elif None not in (player, position, x):
            yield Sighting(period, seconds, team, player, position_group(position))


def minutes_played(records: list[Event], events: pl.DataFrame) -> pl.DataFrame:
    """`Match.minutes`, from the file's records and their `event_table`. Shoot-outs do not count."""
    events = events.filter(pl.col("period") < SHOOT_OUT)
    formations = {record.id.lower(): record.tactics for record in records if record.tactics}
    lengths = dict(events.group_by("period").agg(pl.col("seconds").max()).sort("period").iter_rows())
    return minutes_table(_sightings(events, formations), lengths)


def squads(records: list[Event], lineups: list[Lineup]) -> pl.DataFrame:
    """`Match.squads`, from the line-ups and, for whoever they lack, from the formations that events name."""
    rows = [
        (team.team_id, player.player_id, player.jersey_number, player.player_nickname or player.player_name)
        for team in lineups
        for player in team.lineup
    ]
    for record in records:
        starters = record.tactics.lineup if record.tactics else []
        rows += [
            (record.team.id, starter.player.id, starter.jersey_number, starter.player.name) for starter in starters
        ]
    table = pl.DataFrame(rows, schema=SQUAD_SCHEMA, orient="row")
    return (
        table.group_by("player_id", maintain_order=True).agg(pl.all().drop_nulls().first()).select(list(SQUAD_SCHEMA))
    )

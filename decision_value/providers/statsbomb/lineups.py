"""Who played where and for how long, from events alone, since line-up files may lack both."""

import re
from collections.abc import Iterator
from functools import cache

import polars as pl

from decision_value.football.match import SHOOT_OUT, SQUAD_SCHEMA
from decision_value.football.minutes import (
    UNKNOWN,
    Change,
    Clock,
    Does,
    line_up_table,
    listed_positions,
    minutes_due,
    stints,
)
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


def _changes(events: pl.DataFrame, formations: dict[str, Tactics]) -> Iterator[Change]:
    """The line-ups and substitutions, and each event at which its player's position is not his last."""
    who, group = pl.col("player_id"), pl.col("position")
    acts = who.is_not_null() & pl.col("x").is_not_null() & (group != UNKNOWN)
    columns = ["event_id", "event_type", "period", "seconds", "team_id", "player_id", "position", "replacement_id"]
    held: dict[int, str] = {}
    for event_id, kind, period, seconds, team, player, position, replacement, leaves, acted in events.select(
        *columns, "leaves", acted=acts
    ).iter_rows():
        when = period, seconds, team
        for starter in formations[event_id].lineup if event_id in formations else ():
            held[starter.player.id] = position_group(starter.position.name if starter.position else None)
            does = Does.COME_ON if kind == "Starting XI" else Does.MOVE
            yield Change(does, *when, starter.player.id, held[starter.player.id])
        if replacement is not None:
            held[replacement] = position
            yield Change(Does.COME_ON, *when, replacement, position)
        if player is not None and (leaves or kind == "Substitution"):
            yield Change(Does.LEAVE if leaves else Does.GO_OFF, *when, player)
        elif acted and held.get(player) != position:
            held[player] = position
            yield Change(Does.MOVE, *when, player, position)


def line_ups(records: list[Event], events: pl.DataFrame) -> tuple[pl.DataFrame, dict[int, float]]:
    """`Match.line_ups` and `minutes_due`, from the file's records and their `event_table`. Shoot-outs do not count."""
    events = events.filter(pl.col("period") < SHOOT_OUT)
    formations = {record.id.lower(): record.tactics for record in records if record.tactics}
    clock, changes = Clock(events), list(_changes(events, formations))
    played = stints(changes, events.drop_nulls("x"), clock)
    return line_up_table(played, listed_positions(changes, clock)), minutes_due(played, clock)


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
    table = pl.DataFrame([(*row, None) for row in rows], schema=SQUAD_SCHEMA, orient="row")
    return (
        table.group_by("player_id", maintain_order=True).agg(pl.all().drop_nulls().first()).select(list(SQUAD_SCHEMA))
    )

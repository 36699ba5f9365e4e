"""Who played in a kloppy event dataset, where, and for how long, from whatever its file gives."""

import datetime
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from decision_value import pitch
from decision_value.football.match import SHOOT_OUT, SQUAD_SCHEMA
from decision_value.football.minutes import UNKNOWN, Sighting, minutes_table
from decision_value.json_files import MAX_BYTES
from decision_value.providers.base import Feed, own_id
from decision_value.providers.kloppy_files.loaders import checked_paths
from decision_value.providers.kloppy_files.unpacking import unpacked

# By kloppy's position types. One that is not here takes its parent's group.
_GROUPS = {
    "Goalkeeper": "goalkeeper",
    "CenterBack": "centre-back",
    "FullBack": "full-back",
    "LeftWingBack": "full-back",
    "RightWingBack": "full-back",
    "AttackingMidfield": "attacking-midfielder",
    "WideMidfield": "winger",
    "Midfielder": "midfielder",
    "Attacker": "striker",
}
_WYSCOUT_ROLES = {"GK": "goalkeeper", "DF": "centre-back", "MD": "midfielder", "FW": "striker"}
WIDE = 19.0  # metres from the middle at which a player's median action makes him a wide one
AT_THE_ENDS = 15 * 60  # seconds; without line-ups, a player who acts this near the start or the end was there for it


def period_and_seconds(event: Any) -> tuple[int, float]:
    """Period and seconds. kloppy puts an event that was entered late in the last period, before that began."""
    period, since = event.period, event.timestamp
    while since.total_seconds() < -60 and period.prev_period and isinstance(period.start_timestamp, datetime.datetime):
        period, since = period.prev_period, since + (period.start_timestamp - period.prev_period.start_timestamp)
    return period.id, since.total_seconds()


def position_group(position: Any) -> str:
    while position is not None and position.name not in _GROUPS:
        position = position.parent
    return _GROUPS[position.name] if position else UNKNOWN


def wyscout_roles(feed: Feed) -> dict[str, str]:
    """Each player's line of the team, which kloppy leaves in the file."""
    with unpacked(checked_paths(feed, "events")["event_data"][0], MAX_BYTES) as (file, _):
        squads = json.load(file).get("players") or {}
    players = [entry["player"] for squad in squads.values() for entry in squad if entry and entry.get("player")]
    return {str(p.get("wyId")): _WYSCOUT_ROLES.get((p.get("role") or {}).get("code2", ""), UNKNOWN) for p in players}


def _name(player: Any) -> str:
    full = " ".join(filter(None, [player.first_name, player.last_name])) or player.name or str(player.player_id)
    # Wyscout's open data escapes accents twice.
    return json.loads(f'"{full}"') if "\\u" in full and '"' not in full else full


class Squads:
    """The players of a dataset under our ids. `roles` are their positions, where kloppy knows none."""

    def __init__(self, dataset: Any, provider: str, roles: dict[str, str]) -> None:
        self.dataset, self.provider, self.roles = dataset, provider, roles
        self.players = [player for team in dataset.metadata.teams for player in team.players]
        self._ids: dict[Any, tuple[int, int]] = {}

    def ids(self, player: Any) -> tuple[int, int]:
        if player.player_id not in self._ids:
            ids = own_id(self.provider, "team", player.team.team_id), own_id(self.provider, "player", player.player_id)
            self._ids[player.player_id] = ids
        return self._ids[player.player_id]

    def describe(self, player: Any, time: Any) -> dict[str, Any]:
        """The columns of an action that say who made it."""
        held = [position for start, position in player.positions.items.items() if not time < start and position]
        position = held[-1] if held else player.starting_position
        group = position_group(position)
        (team_id, player_id), name = self.ids(player), _name(player)
        return {
            "team_id": team_id,
            "player_id": player_id,
            "player_name": name,
            "known_as": name,
            "position": self.roles.get(str(player.player_id), UNKNOWN) if group == UNKNOWN else group,
            "position_detail": str(position) if position else None,
        }

    def table(self) -> pl.DataFrame:
        rows = [(*self.ids(player), player.jersey_no, _name(player)) for player in self.players]
        return pl.DataFrame(rows, schema=SQUAD_SCHEMA, orient="row")

    def _from_line_ups(self) -> Iterator[Sighting]:
        for player in self.players:
            for time, position in player.positions.items.items():
                group = position_group(position) if position else None
                yield Sighting(time.period.id, time.timestamp.total_seconds(), *self.ids(player), group)
        for event in self.dataset.events:
            if event.event_type.name == "CARD" and event.player and event.card_type.name in ("RED", "SECOND_YELLOW"):
                yield Sighting(*period_and_seconds(event), *self.ids(event.player), None)

    @staticmethod
    def _from_actions(actions: pl.DataFrame, lengths: dict[int, float]) -> Iterator[Sighting]:
        """From each player's first action to his last, or to the ends of the match where those are near them."""
        first_period, last_period = min(lengths), max(lengths)
        for (team, player), own in actions.partition_by("team_id", "player_id", as_dict=True).items():
            (period, seconds), position = own.select("period", "seconds").row(0), own["position"][0]
            started = period == first_period and seconds < AT_THE_ENDS
            yield Sighting(period, 0 if started else seconds, team, player, position)
            period, seconds = own.select("period", "seconds").row(-1)
            if not (period == last_period and seconds > lengths[period] - AT_THE_ENDS):
                yield Sighting(period, seconds, team, player, None)

    def complete(self, actions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
        """The actions with wide players told from central ones where only lines are known; minutes; and notes."""
        notes = []
        if self.roles:
            from_middle = (pl.col("y") - pitch.WIDTH / 2).abs()
            wide = from_middle.filter(pl.col("restart").is_null()).median().over("player_id") > WIDE
            flank = pl.col("position").replace(
                {"centre-back": "full-back", "midfielder": "winger", "striker": "winger"}
            )
            actions = actions.with_columns(position=pl.when(wide).then(flank).otherwise("position"))
            notes.append("positions are estimated")
        played = actions.filter(pl.col("period") < SHOOT_OUT)
        lengths = dict(played.group_by("period").agg(pl.max("seconds")).sort("period").iter_rows())
        sightings = [sighting for sighting in self._from_line_ups() if sighting.period in lengths]
        if len({sighting.player_id for sighting in sightings}) < 22 and lengths:
            sightings = list(self._from_actions(played, lengths))
            notes.append("minutes are estimated from players' first and last actions")
        return actions, minutes_table(sorted(sightings, key=lambda sighting: sighting[:2]), lengths), notes

"""Minutes played, by player and position."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

POSITION_GROUPS = ("goalkeeper", "centre-back", "full-back", "midfielder", "attacking-midfielder", "winger", "striker")
UNKNOWN = "unknown"


class Sighting(NamedTuple):
    """From this moment a player plays in `position`, one of `POSITION_GROUPS`, or, with None, has left for good."""

    period: int
    seconds: float
    team_id: int
    player_id: int
    position: str | None


def minutes_table(sightings: Iterable[Sighting], period_lengths: dict[int, float]) -> pl.DataFrame:
    """One row per team, player and position, from sightings in order and each period's seconds, added time included."""
    starts = {period: sum(length for p, length in period_lengths.items() if p < period) for period in period_lengths}
    playing: dict[tuple[int, int], tuple[str, float]] = {}  # team and player → position, and since when
    gone: set[tuple[int, int]] = set()
    seconds: dict[tuple[int, int, str], float] = defaultdict(float)

    def stop(who: tuple[int, int], now: float) -> None:
        if who in playing:
            position, since = playing.pop(who)
            seconds[(*who, position)] += max(now - since, 0)

    for sighting in sightings:
        who = sighting.team_id, sighting.player_id
        if who in gone or (who in playing and playing[who][0] == sighting.position):
            continue
        now = starts[sighting.period] + sighting.seconds
        stop(who, now)
        if sighting.position is None:
            gone.add(who)
        else:
            playing[who] = sighting.position, now
    for who in list(playing):
        stop(who, sum(period_lengths.values()))

    schema = {"team_id": pl.Int64, "player_id": pl.Int64, "position": pl.String, "minutes": pl.Float64}
    return pl.DataFrame([(*key, total / 60) for key, total in seconds.items()], schema=schema, orient="row")

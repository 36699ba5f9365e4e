"""Who was on the pitch and when, from what a file lists and, where it is silent, from who acts."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import polars as pl

POSITION_GROUPS = ("goalkeeper", "centre-back", "full-back", "midfielder", "attacking-midfielder", "winger", "striker")
UNKNOWN = "unknown"
SIDE = 11  # players
SAME_CHANGE = 120.0  # seconds by which the two halves of one substitution may be apart
LISTED_LATE = 300.0  # seconds by which a file may list a substitution after the substitute's first action
SETTLING_IN = 60.0  # seconds that a substitute who is not listed is taken to have been on before his first action
# One row for each run of a player in one position, in seconds of play since the first kick-off.
LINE_UP_SCHEMA = {
    "team_id": pl.Int64,
    "player_id": pl.Int64,
    "position": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
}


class Does(Enum):
    """What a file says of a player at some time."""

    COME_ON = "comes on"  # which a starter does at the kick-off
    GO_OFF = "goes off"
    LEAVE = "leaves"  # for good, and nobody may replace him
    MOVE = "moves"  # to another position


class Change(NamedTuple):
    """One line of a team sheet."""

    does: Does
    period: int
    seconds: float
    team_id: int
    player_id: int
    position: str | None = None


@dataclass
class Stint:
    """One player's time on the pitch, in seconds of play since the first kick-off."""

    team_id: int
    player_id: int
    start: float
    end: float  # infinite until he is known to go off
    replaces: int | None = None
    replaceable: bool = True
    inferred: bool = False  # whether the file lacks his coming on or his going off


class Clock:
    """Seconds of play since the first kick-off, added time included, from events without a shoot-out."""

    def __init__(self, events: pl.DataFrame) -> None:
        self.lengths = dict(events.group_by("period").agg(pl.max("seconds")).sort("period").iter_rows())
        self.end = sum(self.lengths.values())
        self._starts = {period: self._before(period) for period in range(1, 10)}

    def _before(self, period: int) -> float:
        return float(sum(length for other, length in self.lengths.items() if other < period))

    def at(self, period: int, seconds: float) -> float:
        return self._starts.get(period, self.end) + min(max(seconds, 0), self.lengths.get(period, 0))

    @property
    def elapsed(self) -> pl.Expr:
        """`at`, for each row."""
        return pl.col("period").replace_strict(self._starts, return_dtype=pl.Float64) + pl.col("seconds").clip(0)


def _place_for(arrival: Stint, places: list[Stint], last_acts: dict[int, float]) -> Stint | None:
    """Whom a player may replace: one who went off, else the one who has been idle longest, and stays so."""
    free = [place for place in places if place.replaceable and place.start < arrival.start]
    if gone := [place for place in free if place.end <= arrival.start + SAME_CHANGE]:
        return min(gone, key=lambda place: abs(place.end - arrival.start))
    idle = [place for place in free if math.isinf(place.end) and last_acts.get(place.player_id, 0) < arrival.start]
    return min(idle, key=lambda place: last_acts.get(place.player_id, place.start), default=None)


def _hand_over(place: Stint, arrival: Stint, last_act: float, first_act: float) -> None:
    """The one's stint ends as the other's starts, unless the file says that the side played on a man short."""
    if math.isinf(place.end):
        place.inferred = True
        if arrival.inferred:
            arrival.start = max(arrival.start - SETTLING_IN, last_act, place.start)
    elif arrival.inferred:
        arrival.start = min(arrival.start, place.end)
    if place.end > arrival.start - SAME_CHANGE:
        if arrival.start - LISTED_LATE < first_act <= arrival.start:
            arrival.start = max(first_act - 1, place.start)
        place.end = arrival.start
    arrival.replaces = place.player_id


def _arrivals(team_id: int, changes: list[Change], first_acts: dict[int, float], clock: Clock) -> list[Stint]:
    """A side's stints as far as they are listed, in order. One that is not starts with the first sign of its player."""
    times: dict[Does, dict[int, float]] = {does: {} for does in Does}
    for change in sorted(changes, key=lambda change: (change.period, change.seconds)):
        times[change.does].setdefault(change.player_id, clock.at(change.period, change.seconds))
    on, off, left = times[Does.COME_ON], times[Does.GO_OFF], times[Does.LEAVE]
    if list(on.values()).count(0) > SIDE:  # a squad, and no line-up
        on = {player: time for player, time in on.items() if time}
    arrivals = []
    for player in on | first_acts | off:
        goes_off, leaves = off.get(player, math.inf), left.get(player, math.inf)
        start = on.get(player, max(min(first_acts.get(player, math.inf), goes_off) - 1, 0))
        end = max(min(goes_off, leaves), start)
        arrivals.append(Stint(team_id, player, start, end, replaceable=goes_off <= leaves, inferred=player not in on))
    return sorted(arrivals, key=lambda stint: (stint.start, stint.inferred, stint.player_id))


def _side(team_id: int, changes: list[Change], acts: dict[int, tuple[float, float]], clock: Clock) -> list[Stint]:
    first_acts, last_acts = ({player: span[end] for player, span in acts.items()} for end in (0, 1))
    arrivals = _arrivals(team_id, changes, first_acts, clock)
    places: list[Stint] = []
    for arrival in arrivals:
        has_room = len(places) < SIDE
        if has_room and arrival.inferred:
            arrival.start = 0
        place = _place_for(arrival, places, last_acts)
        if place and not (has_room and math.isinf(place.end)):
            _hand_over(place, arrival, last_acts.get(place.player_id, 0), first_acts.get(arrival.player_id, math.inf))
            places.remove(place)
        places.append(arrival)
    for stint in arrivals:
        stint.end = min(stint.end, clock.end)
    return arrivals


def stints(changes: Iterable[Change], actions: pl.DataFrame, clock: Clock) -> list[Stint]:
    """Of everyone who played, side by side and in the order that they came on. Changes may come in any order.

    Whoever acts without being listed has started, if there is room, or else replaced somebody.
    """
    acting = actions.drop_nulls("player_id").with_columns(elapsed=clock.elapsed)
    spans = acting.group_by("team_id", "player_id").agg(first=pl.min("elapsed"), last=pl.max("elapsed"))
    acts: dict[int, dict[int, tuple[float, float]]] = defaultdict(dict)
    for team_id, player_id, first, last in spans.iter_rows():
        acts[team_id][player_id] = first, last
    changes = list(changes)
    return [
        stint
        for team_id in sorted({*acts, *(change.team_id for change in changes)})
        for stint in _side(team_id, [change for change in changes if change.team_id == team_id], acts[team_id], clock)
    ]


def listed_positions(changes: Iterable[Change], clock: Clock) -> dict[int, list[tuple[float, str]]]:
    """The positions that these changes state for each player, in order, with the time of each."""
    listed = defaultdict(list)
    for change in sorted(changes, key=lambda change: (change.period, change.seconds)):
        if change.position and change.position != UNKNOWN:
            listed[change.player_id].append((clock.at(change.period, change.seconds), change.position))
    return dict(listed)


def line_up_table(played: list[Stint], positions: dict[int, list[tuple[float, str]]]) -> pl.DataFrame:
    """With `LINE_UP_SCHEMA`. `positions` are each player's in order, with the time of each."""
    rows = []
    for stint in played:
        held = positions.get(stint.player_id) or [(0, UNKNOWN)]
        edges = [stint.start, *(min(max(time, stint.start), stint.end) for time, _ in held[1:]), stint.end]
        for (_, position), start, end in zip(held, edges, edges[1:], strict=False):
            if end > start:
                rows.append((stint.team_id, stint.player_id, position, start, end))
    return pl.DataFrame(rows, LINE_UP_SCHEMA, orient="row")


def minutes_table(line_ups: pl.DataFrame) -> pl.DataFrame:
    """One row per team, player and position."""
    runs = line_ups.group_by("team_id", "player_id", "position", maintain_order=True)
    return runs.agg(minutes=(pl.col("end") - pl.col("start")).sum() / 60)


def minutes_due(played: list[Stint], clock: Clock) -> dict[int, float]:
    """What each side's minutes must add up to: eleven players', less any time after one left without a successor."""
    successors = {stint.replaces: stint.start for stint in played}
    due: dict[int, float] = defaultdict(lambda: SIDE * clock.end / 60)
    for stint in played:
        due[stint.team_id] -= (successors.get(stint.player_id, clock.end) - stint.end) / 60
    return dict(due)

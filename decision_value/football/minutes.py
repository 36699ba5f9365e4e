"""Minutes played by player and position, from events alone, since line-ups may lack both."""

from collections import defaultdict

import polars as pl

from decision_value.football.events import SHOOT_OUT

POSITION_GROUPS = ("goalkeeper", "centre-back", "full-back", "midfielder", "attacking-midfielder", "winger", "striker")
UNKNOWN = "unknown"
_GROUP_PATTERNS = {
    "Goalkeeper": "goalkeeper",
    "Center Back": "centre-back",
    "Back": "full-back",
    "Attacking Midfield": "attacking-midfielder",
    "Wing|^(Left|Right) Midfield": "winger",
    "Midfield": "midfielder",
    "Forward|Striker": "striker",
}


def position_group(position: pl.Expr) -> pl.Expr:
    """StatsBomb's 25 positions as the seven groups that players are compared within."""
    groups = (pl.when(position.str.contains(f"(?i){key}")).then(pl.lit(name)) for key, name in _GROUP_PATTERNS.items())
    return pl.coalesce(*groups, pl.lit(UNKNOWN))


def minutes_table(events: pl.DataFrame, formations: pl.DataFrame) -> pl.DataFrame:
    """One row per team, player and position group. Added time counts; shoot-outs do not."""
    events = events.filter(pl.col("period") < SHOOT_OUT)
    lengths = dict(events.group_by("period").agg(pl.col("seconds").max()).iter_rows())
    starts = {period: sum(lengths[p] for p in lengths if p < period) for period in lengths}
    named = formations.rows_by_key("event_id")
    playing: dict[tuple[int, int], tuple[str | None, float]] = {}
    left: set[tuple[int, int]] = set()
    seconds: dict[tuple[int, int, str | None], float] = defaultdict(float)

    def stop(who: tuple[int, int], now: float) -> None:
        if who in playing:
            position, since = playing.pop(who)
            seconds[(*who, position)] += max(now - since, 0)

    def play(who: tuple[int, int], position: str | None, now: float) -> None:
        if who not in left and (who not in playing or playing[who][0] != position):
            stop(who, now)
            playing[who] = position, now

    columns = ["event_id", "period", "seconds", "team_id", "player_id", "position", "card", "replacement_id", "x"]
    for event_id, period, time, team, player, position, card, replacement, x in events.select(columns).iter_rows():
        now = starts[period] + time
        for starter, role in named.get(event_id, ()):
            play((team, starter), role, now)
        if replacement is not None or card in ("Red Card", "Second Yellow"):
            stop((team, player), now)
            left.add((team, player))
            if replacement is not None:
                play((team, replacement), position, now)
        elif player is not None and position is not None and x is not None:
            play((team, player), position, now)
    for who in list(playing):
        stop(who, sum(lengths.values()))

    schema = {"team_id": pl.Int64, "player_id": pl.Int64, "position": pl.String, "minutes": pl.Float64}
    table = pl.DataFrame([(*key, total / 60) for key, total in seconds.items()], schema=schema, orient="row")
    table = table.with_columns(position=position_group(pl.col("position")))
    return table.group_by("team_id", "player_id", "position", maintain_order=True).sum()

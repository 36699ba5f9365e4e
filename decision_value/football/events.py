"""StatsBomb's records as flat tables, in metres, each event seen from its own team's side."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.sources.schema import Detail, Event, Frame, Lineup, Named

SHOOT_OUT = 5
# The match clock at the start of each period, in minutes.
PERIOD_STARTS = {1: 0, 2: 45, 3: 90, 4: 105}

_SCHEMA = {
    "event_id": pl.String, "index": pl.Int64, "period": pl.Int64, "seconds": pl.Float64, "duration": pl.Float64,
    "event_type": pl.String, "possession": pl.Int64, "team_id": pl.Int64, "player_id": pl.Int64,
    "player_name": pl.String, "position": pl.String, "x": pl.Float64, "y": pl.Float64, "end_x": pl.Float64,
    "end_y": pl.Float64, "subtype": pl.String, "result": pl.String, "height": pl.String, "body_part": pl.String,
    "card": pl.String, "cross": pl.Boolean, "xg": pl.Float64, "obv": pl.Float64, "replacement_id": pl.Int64,
}  # fmt: skip
_NO_DETAIL = Detail()


def _name(named: Named | None) -> str | None:
    return named.name if named else None


def _row(event: Event) -> tuple[object, ...]:
    detail = (
        event.pass_ or event.carry or event.shot or event.dribble or event.clearance or event.duel
        or event.interception or event.goalkeeper or event.foul_committed or event.bad_behaviour
        or event.substitution or _NO_DETAIL
    )  # fmt: skip
    hours, minutes, seconds = event.timestamp.split(":")
    start = event.location or (None, None)
    end = detail.end_location or (None, None)
    return (
        event.id.lower(), event.index, event.period, 3600 * int(hours) + 60 * int(minutes) + float(seconds),
        event.duration, event.type.name, event.possession, event.team.id, event.player and event.player.id,
        event.player and event.player.name, _name(event.position), start[0], start[1], end[0], end[1],
        _name(detail.type), _name(detail.outcome), _name(detail.height), _name(detail.body_part), _name(detail.card),
        bool(detail.cross), detail.statsbomb_xg, event.obv_total_net, detail.replacement and detail.replacement.id,
    )  # fmt: skip


def event_table(events: list[Event], lineups: list[Lineup]) -> pl.DataFrame:
    """One row per event, in order. `known_as` is the line-up's nickname, or else the player's name."""
    table = pl.DataFrame([_row(event) for event in events], schema=_SCHEMA, orient="row")
    for x, y in (("x", "y"), ("end_x", "end_y")):
        metres = pitch.from_statsbomb(table.select(x, y).to_numpy())
        table = table.with_columns(pl.Series(x, metres[:, 0]).fill_nan(None), pl.Series(y, metres[:, 1]).fill_nan(None))
    nicknames = {p.player_id: p.player_nickname for team in lineups for p in team.lineup if p.player_nickname}
    nickname = pl.col("player_id").replace_strict(nicknames, default=None, return_dtype=pl.String)
    table = table.with_columns(
        player_name=pl.coalesce("player_name", pl.col("player_id").cast(pl.String))
    ).with_columns(known_as=pl.coalesce(nickname, "player_name"))
    order = ["period", "index"] if table["index"].null_count() == 0 else ["period", "seconds"]
    return table.sort(order, maintain_order=True).with_columns(index=pl.int_range(pl.len()))


def formation_table(events: list[Event]) -> pl.DataFrame:
    """One row per player named by a Starting XI or Tactical Shift event."""
    rows = [
        (event.id.lower(), starter.player.id, _name(starter.position))
        for event in events
        if event.tactics
        for starter in event.tactics.lineup
    ]
    return pl.DataFrame(
        rows, schema={"event_id": pl.String, "player_id": pl.Int64, "position": pl.String}, orient="row"
    )


def frame_arrays(frames: list[Frame]) -> dict[str, pitch.Array]:
    """All frames end to end, not yet oriented. `players` and `corners` count each frame's rows."""
    frames = [frame for frame in frames if frame.freeze_frame]
    players = [player for frame in frames for player in frame.freeze_frame or ()]
    areas = [area[: len(area) // 2 * 2] for area in (frame.visible_area or [] for frame in frames)]
    places = np.column_stack([[player.location[axis] for player in players] for axis in (0, 1)])
    corners = np.array([value for area in areas for value in area]).reshape(-1, 2)
    return {
        "event_id": np.array([frame.event_uuid.lower()[:64].encode() for frame in frames], dtype=bytes),
        "players": np.array([len(frame.freeze_frame or ()) for frame in frames], dtype=np.int64),
        "corners": np.array([len(area) // 2 for area in areas], dtype=np.int64),
        "xy": pitch.from_statsbomb(places).astype(np.float32),
        "area": pitch.from_statsbomb(corners).astype(np.float32),
        "teammate": np.array([player.teammate for player in players], dtype=bool),
        "actor": np.array([bool(player.actor) for player in players], dtype=bool),
        "keeper": np.array([bool(player.keeper) for player in players], dtype=bool),
    }


def is_goal() -> pl.Expr:
    """Whether an event is a goal by a shot or an own goal. Shoot-outs do not count."""
    shot = (pl.col("event_type") == "Shot") & (pl.col("result") == "Goal")
    return (shot | (pl.col("event_type") == "Own Goal Against")).fill_null(False) & (pl.col("period") < SHOOT_OUT)


def with_match_state(events: pl.DataFrame, home_team_id: int) -> pl.DataFrame:
    """Add the clock, the score before each event, and the xG that its team goes on to create in the possession."""
    at_home = pl.col("team_id") == home_team_id
    for_home = at_home != (pl.col("event_type") == "Own Goal Against")
    home, away = ((is_goal() & side).cum_sum().shift(1, fill_value=0).cast(pl.Int64) for side in (for_home, ~for_home))
    elapsed = pl.col("seconds").cast(pl.Int64) + 60 * pl.col("period").replace_strict(PERIOD_STARTS, default=120)
    minute, second = ((part).cast(pl.String).str.zfill(2) for part in (elapsed // 60, elapsed % 60))
    xg = pl.col("xg").fill_null(0)
    later = xg.cum_sum(reverse=True).shift(-1, fill_value=0).over("period", "possession", "team_id")
    return events.with_columns(
        clock=pl.format("{}:{}", minute, second),
        goals_for=pl.when(at_home).then(home).otherwise(away),
        goals_against=pl.when(at_home).then(away).otherwise(home),
        later_xg=pl.when(pl.col("possession").is_not_null()).then(later),
    )

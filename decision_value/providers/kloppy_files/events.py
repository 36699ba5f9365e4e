"""A kloppy event dataset as a `Match`."""

import datetime
from collections import defaultdict
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl
from kloppy.domain import BodyPart, DuelType, GoalkeeperActionType, Orientation, PassType, SetPieceType

from decision_value import pitch
from decision_value.errors import BadFileError
from decision_value.football.actions import Restart
from decision_value.football.match import Fixture, Match
from decision_value.providers.assembly import action_rows, assemble, facing_goal
from decision_value.providers.base import Feed, own_id
from decision_value.providers.kloppy_files.loaders import Loaded, blaming, to_metres
from decision_value.providers.kloppy_files.squads import Squads, period_and_seconds, wyscout_roles
from decision_value.providers.statsbomb.schema import MAX_EVENTS

_HIGH = {PassType.HIGH_PASS, PassType.CHIPPED_PASS, PassType.LAUNCH, PassType.LONG_BALL}
_HEAD = {BodyPart.HEAD, BodyPart.HEAD_OTHER, PassType.HEAD_PASS}
_FEET = {BodyPart.LEFT_FOOT, BodyPart.RIGHT_FOOT}
_SET_PIECE_PASSES = {
    SetPieceType.THROW_IN: ("throw_in", "throw_in"),
    SetPieceType.GOAL_KICK: ("goalkick", "goalkick"),
    SetPieceType.CORNER_KICK: ("corner_short", "corner_crossed"),
    SetPieceType.FREE_KICK: ("freekick_short", "freekick_crossed"),
}
_SET_PIECE_SHOTS = {SetPieceType.PENALTY: "shot_penalty", SetPieceType.FREE_KICK: "shot_freekick"}
_KEEPER_ACTIONS = {
    GoalkeeperActionType.CLAIM: "keeper_claim",
    GoalkeeperActionType.PICK_UP: "keeper_pick_up",
    GoalkeeperActionType.SMOTHER: "keeper_claim",
    GoalkeeperActionType.PUNCH: "keeper_punch",
    GoalkeeperActionType.SAVE: "keeper_save",
    GoalkeeperActionType.REFLEX: "keeper_save",
}
_PLAIN_TYPES = {
    "CARRY": "dribble",
    "TAKE_ON": "take_on",
    "CLEARANCE": "clearance",
    "INTERCEPTION": "interception",
    "RECOVERY": "interception",
    "MISCONTROL": "bad_touch",
    "FOUL_COMMITTED": "foul",
}
_FAILURES = ("INCOMPLETE", "OUT", "LOST")
_SAME_DUEL = 1.5  # seconds between a duel in the air and the header that came of it, at most
_WYSCOUT_OWN_GOAL = 102  # a tag that kloppy does not read


def _is_own_goal(event: Any, result: str | None) -> bool:
    tags = event.raw_event.get("tags", ()) if isinstance(event.raw_event, dict) else ()
    # kloppy may make a second event of the same raw one, under a longer id.
    tagged = {"id": _WYSCOUT_OWN_GOAL} in tags and str(event.event_id) == str(event.raw_event["id"])
    return result == "OWN_GOAL" or tagged


def _spadl_names(event: Any, marks: set[Any]) -> tuple[str, str] | None:
    """SPADL's type and result, or None for an event that is not on the ball."""
    kind, result = event.event_type.name, event.result and event.result.name
    if _is_own_goal(event, result):
        return "bad_touch", "owngoal"
    if kind == "PASS":
        crossed = bool(marks & (_HIGH | {PassType.CROSS}))
        in_play = "cross" if PassType.CROSS in marks else "pass"
        name = next((names[crossed] for mark, names in _SET_PIECE_PASSES.items() if mark in marks), in_play)
        return name, {"COMPLETE": "success", "OFFSIDE": "offside"}.get(result, "fail")
    if kind == "SHOT":
        name = next((name for mark, name in _SET_PIECE_SHOTS.items() if mark in marks), "shot")
        return name, "success" if result == "GOAL" else "fail"
    if kind == "GOALKEEPER":
        return next(((name, "success") for mark, name in _KEEPER_ACTIONS.items() if mark in marks), None)
    if kind in _PLAIN_TYPES:
        failed = result in _FAILURES or kind in ("MISCONTROL", "FOUL_COMMITTED")
        return _PLAIN_TYPES[kind], "fail" if failed else "success"
    return None


def _xg(event: Any) -> float | None:
    """kloppy reads it for some providers. Sportec's is in the raw event."""
    stated = next((figure.value for figure in event.statistics or () if figure.name == "xG"), None)
    stated = event.raw_event.get("xG") if stated is None and isinstance(event.raw_event, dict) else stated
    return min(max(float(stated), 0), 1) if stated is not None else None


def _marks(event: Any) -> set[Any]:
    return {qualifier.value for qualifier in event.qualifiers or ()}


def _aerial_duels(events: list[Any]) -> dict[Any, list[tuple[int, float]]]:
    """The period and seconds of each player's duels in the air, which providers record apart from what he played."""
    duels = defaultdict(list)
    for event in events:
        if event.player and DuelType.AERIAL in _marks(event):
            duels[event.player.player_id].append(period_and_seconds(event))
    return duels


def _action(event: Any, squads: Squads, duels: dict[Any, list[tuple[int, float]]]) -> dict[str, Any] | None:
    marks = _marks(event)
    names = _spadl_names(event, marks)
    if not (names and event.team and event.player and event.coordinates):
        return None
    is_pass, is_shot = event.event_type.name == "PASS", names[0].startswith("shot")
    end = getattr(event, "receiver_coordinates", None) or getattr(event, "end_coordinates", None)
    by_foot, (period, seconds) = "foot" if is_shot else None, period_and_seconds(event)
    return squads.describe(event.player, event.time) | {
        "event_id": str(event.event_id).lower(),
        "period": period,
        "seconds": seconds,
        "type_name": names[0],
        "result_name": names[1],
        "restart": Restart.KICK_OFF.value if is_pass and SetPieceType.KICK_OFF in marks else None,
        "left_out": "unknown_outcome" if is_pass and event.result is None else None,
        "height": "high" if is_pass and marks & _HIGH else None,
        "body_part": "head" if marks & _HEAD else by_foot,
        "contested": (is_pass or is_shot or names[0] == "clearance")
        and not marks & _FEET
        and any(p == period and abs(s - seconds) <= _SAME_DUEL for p, s in duels.get(event.player.player_id, ())),
        "x": event.coordinates.x,
        "y": event.coordinates.y,
        "end_x": end and end.x,
        "end_y": end and end.y,
        "xg": _xg(event) if is_shot else None,
    }


def _in_metres(dataset: Any, actions: pl.DataFrame) -> pl.DataFrame:
    for x, y in (("x", "y"), ("end_x", "end_y")):
        metres = to_metres(dataset, actions.select(x, y).to_numpy())
        actions = actions.with_columns(
            pl.Series(x, metres[:, 0]).fill_nan(None), pl.Series(y, metres[:, 1]).fill_nan(None)
        )
    return actions


def _with_pass_ends(actions: pl.DataFrame) -> pl.DataFrame:
    """A pass with no end, or with a corner of the pitch standing for none, ends where the ball was next played."""
    on_a_goal_line = ~pl.col("end_x").is_between(0.1, pitch.LENGTH - 0.1)
    in_a_corner = on_a_goal_line & ~pl.col("end_y").is_between(0.1, pitch.WIDTH - 0.1)
    unknown = pl.col("type_name").str.contains("pass|cross|throw_in|goalkick|_short") & in_a_corner.fill_null(True)
    same_team = pl.col("team_id").shift(-1) == pl.col("team_id")
    ends = {}
    for axis, size in (("x", pitch.LENGTH), ("y", pitch.WIDTH)):
        next_place = pl.when(same_team).then(pl.col(axis).shift(-1)).otherwise(size - pl.col(axis).shift(-1))
        ends[f"end_{axis}"] = pl.when(unknown).then(next_place.over("period")).otherwise(f"end_{axis}")
    return actions.with_columns(**ends)


def _fixture(metadata: Any, listed: Fixture, provider: str) -> Fixture:
    home, away = metadata.teams
    start = metadata.date or metadata.periods[0].start_timestamp
    return msgspec.structs.replace(
        listed,
        date=listed.date or (str(start.date()) if isinstance(start, datetime.datetime) else ""),
        home_team_id=own_id(provider, "team", home.team_id),
        home_team=home.name or str(home.team_id),
        away_team_id=own_id(provider, "team", away.team_id),
        away_team=away.name or str(away.team_id),
        home_score=metadata.score and metadata.score.home,
        away_score=metadata.score and metadata.score.away,
    )


def match_of_dataset(
    dataset: Any, listed: Fixture, provider: str, name: str, roles: dict[str, str] | None = None
) -> Match:
    if len(dataset.events) > MAX_EVENTS:
        raise BadFileError(f"{name}: holds more than the limit of {MAX_EVENTS:,} events")
    count = len(dataset.events)
    with blaming(name):
        dataset = dataset.filter(lambda event: event.team is not None)
        if dataset.metadata.orientation not in (Orientation.ACTION_EXECUTING_TEAM, Orientation.NOT_SET):
            dataset = dataset.transform(to_orientation=Orientation.ACTION_EXECUTING_TEAM)
        squads, fixture = Squads(dataset, provider, roles or {}), _fixture(dataset.metadata, listed, provider)
        duels = _aerial_duels(dataset.events)
        rows = [row for event in dataset.events if (row := _action(event, squads, duels))]
        actions = _in_metres(dataset, action_rows(rows)).sort("period", "seconds", maintain_order=True)
        actions = _with_pass_ends(facing_goal(actions))
        # kloppy makes two events of some, under one id.
        repeat = pl.int_range(pl.len()).over("event_id")
        actions = actions.with_columns(
            event_id=pl.when(repeat > 0).then(pl.format("{}-{}", "event_id", repeat)).otherwise("event_id")
        )
        actions, minutes, notes = squads.complete(actions)
    others = count - len(rows)
    return assemble(
        fixture, provider, name, actions, minutes, squads.table(), others, ["failed passes' aims are inferred", *notes]
    )


def match_of_files(loaded: Loaded, listed: Fixture, feed: Feed) -> Match:
    roles = wyscout_roles(feed) if feed.provider == "wyscout" else {}
    match = match_of_dataset(loaded.dataset, listed, feed.provider, loaded.name, roles)
    return replace(match, files={"events": {"file": loaded.name, "sha256": loaded.sha256}})

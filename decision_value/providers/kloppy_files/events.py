"""A kloppy event dataset as a `Match`."""

from dataclasses import replace
from typing import Any

import polars as pl
from kloppy.domain import (
    AttackingDirection,
    BodyPart,
    DuelType,
    GoalkeeperActionType,
    Orientation,
    PassType,
    SetPieceType,
)

from decision_value.errors import BadFileError
from decision_value.football.actions import Restart
from decision_value.football.challenges import Challenge
from decision_value.football.match import SHOOT_OUT, Fixture, Match
from decision_value.json_files import MAX_EVENTS
from decision_value.providers.assembly import assemble
from decision_value.providers.base import Feed
from decision_value.providers.inference import turned
from decision_value.providers.kloppy_files.gaps import datafactory, impect, metrica, opta, sportec
from decision_value.providers.kloppy_files.gaps.facts import Facts
from decision_value.providers.kloppy_files.loaders import blaming, copied, load, to_metres
from decision_value.providers.kloppy_files.squads import period_and_seconds, team_sheet
from decision_value.providers.recorded import Recorded, TeamSheet, touches

_GAPS: dict[str, Any] = {
    "opta": opta,
    "statsperform": opta,
    "sportec": sportec,
    "datafactory": datafactory,
    "metrica": metrica,
    "impect": impect,
}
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
_TOUCHES = ("DUEL", "BALL_OUT", "GOALKEEPER", "GENERIC")  # which are no action, but show where the ball was


def _spadl_names(event: Any, marks: set[Any]) -> tuple[str | None, str | None]:
    """SPADL's type and result; no type for an event that is no action."""
    kind, result = event.event_type.name, event.result and event.result.name
    if result == "OWN_GOAL":
        return "bad_touch", "owngoal"
    if kind == "PASS":
        crossed = bool(marks & (_HIGH | {PassType.CROSS}))
        in_play = "cross" if PassType.CROSS in marks else "pass"
        name = next((names[crossed] for mark, names in _SET_PIECE_PASSES.items() if mark in marks), in_play)
        return name, result and {"COMPLETE": "success", "OFFSIDE": "offside"}.get(result, "fail")
    if kind == "SHOT":
        name = next((name for mark, name in _SET_PIECE_SHOTS.items() if mark in marks), "shot")
        return name, "success" if result == "GOAL" else "fail"
    if kind == "GOALKEEPER":
        return next((name for mark, name in _KEEPER_ACTIONS.items() if mark in marks), None), "success"
    if kind == "DUEL" and result == "WON" and DuelType.GROUND in marks and DuelType.LOOSE_BALL not in marks:
        return "tackle", None
    if kind in _PLAIN_TYPES:
        failed = result in _FAILURES or kind in ("MISCONTROL", "FOUL_COMMITTED")
        return _PLAIN_TYPES[kind], "fail" if failed else "success"
    return None, None


def _duel(event: Any, marks: set[Any]) -> Challenge | None:
    """How a duel went for its player."""
    if event.event_type.name != "DUEL" or not event.result:
        return None
    for_a_free_ball = marks & {DuelType.AERIAL, DuelType.LOOSE_BALL}
    won, lost = (Challenge.DUEL_WON, Challenge.DUEL_LOST) if for_a_free_ball else (Challenge.TACKLE, Challenge.BEATEN)
    return {"WON": won, "LOST": lost}.get(event.result.name)


def _touch(event: Any, provider: str) -> dict[str, Any] | None:
    """In the dataset's own units. None for an event that is not on the ball."""
    marks, kind = {qualifier.value for qualifier in event.qualifiers or ()}, event.event_type.name
    name, result = _spadl_names(event, marks)
    if not name and kind not in _TOUCHES:
        return None
    start = None if kind == "DUEL" and event.result and event.result.name == "LOST" else event.coordinates
    end = getattr(event, "receiver_coordinates", None) or getattr(event, "end_coordinates", None)
    (period, seconds), receiver = period_and_seconds(event), getattr(event, "receiver_player", None)
    touch = {
        "event_id": str(event.event_id).lower(),
        "period": period,
        "seconds": seconds,
        "provider_team_id": event.team and str(event.team.team_id),
        "provider_player_id": str(event.player.player_id) if event.player and kind != "BALL_OUT" else None,
        "provider_receiver_id": receiver and str(receiver.player_id),
        "type_name": name,
        "result_name": result,
        "restart": Restart.KICK_OFF.value if name == "pass" and SetPieceType.KICK_OFF in marks else None,
        "height": "high" if kind == "PASS" and marks & _HIGH else None,
        "body_part": "head" if marks & _HEAD else "foot" if marks & _FEET or kind == "SHOT" else None,
        "aerial": DuelType.AERIAL in marks,
        "challenge": _duel(event, marks),
        "x": start and start.x,
        "y": start and start.y,
        "end_x": end and end.x,
        "end_y": end and end.y,
        "xg": next((figure.value for figure in event.statistics or () if figure.name == "xG"), None),
    }
    if provider not in _GAPS:
        return None if kind == "GENERIC" else touch
    amended = _GAPS[provider].amend(event, touch)
    return None if amended is None else touch | amended


def _is_turned(event: Any, at_home: bool, orientation: Orientation) -> bool:
    """Whether the dataset shows that side attacking towards x = 0."""
    if orientation in (Orientation.ACTION_EXECUTING_TEAM, Orientation.NOT_SET) or event.period.id >= SHOOT_OUT:
        return False
    of_home = AttackingDirection.from_orientation(orientation, event.period, event.ball_owning_team)
    return (of_home is AttackingDirection.RTL) == at_home


def _touches(dataset: Any, provider: str, sheet: TeamSheet) -> pl.DataFrame:
    team_of, rows, backwards = {player.id: player.team_id for player in sheet.players}, [], []
    for event in dataset.events:
        if touch := _touch(event, provider):
            # Some providers give an own goal to the side that it counts for.
            team = touch["provider_team_id"] = team_of.get(touch["provider_player_id"], touch["provider_team_id"])
            if team:
                rows.append(touch)
                backwards.append(_is_turned(event, team == sheet.home.id, dataset.metadata.orientation))
    table = touches(rows)
    for x, y in (("x", "y"), ("end_x", "end_y")):
        metres = to_metres(dataset, table.select(x, y).to_numpy())
        table = table.with_columns(pl.Series(name, metres[:, i], nan_to_null=True) for i, name in enumerate((x, y)))
    kind, seconds = pl.col("type_name"), pl.col("seconds")
    derived = (kind != kind.drop_nulls().last().over("event_id")).fill_null(False)  # kloppy makes two events of some
    by_foot = pl.col("type_name").is_in(["pass", "cross"]) & pl.col("body_part").ne_missing("head")
    return table.with_columns(
        *turned(pl.lit(pl.Series(backwards, dtype=pl.Boolean))),
        derived=derived,
        event_id=pl.when(derived).then(pl.format("{}-{}", "event_id", "type_name")).otherwise("event_id"),
        # Metrica's clock is the video's, and its periods' starts are those of a tracking file that may be a clip.
        seconds=seconds - seconds.min().over("period") if provider == "metrica" else seconds,
        height=pl.coalesce("height", pl.when(by_foot & (pl.col("height") == "high").any()).then(pl.lit("ground"))),
        xg=pl.when(pl.col("xg").is_between(0, 1)).then("xg"),
    )


def match_of_dataset(dataset: Any, listed: Fixture, provider: str, name: str, facts: Facts | None = None) -> Match:
    """`facts` are those of its files, where they were to hand."""
    if len(dataset.events) > MAX_EVENTS:
        raise BadFileError(f"{name}: holds more than the limit of {MAX_EVENTS:,} events")
    facts = facts or Facts(len(dataset.events))
    one_pitch = dataset.metadata.orientation not in (Orientation.ACTION_EXECUTING_TEAM, Orientation.NOT_SET)
    with blaming(name):
        sheet = team_sheet(dataset, facts)
        plays = frozenset(event_id.lower() for event_id in facts.plays)
        recorded = Recorded(
            provider, name, sheet, _touches(dataset, provider, sheet), facts.events, plays, facts.deleted
        )
        return assemble(recorded, listed, one_pitch)


def match_of_files(feed: Feed, listed: Fixture) -> Match:
    with copied(feed, "events") as copies:
        with blaming(copies.name):
            facts = _GAPS[feed.provider].read({key: paths[0] for key, paths in copies.paths.items()}, copies.name)
        dataset = load(feed, "events", copies)
    match = match_of_dataset(dataset, listed, feed.provider, copies.name, facts)
    return replace(match, files={"events": {"file": copies.name, "sha256": copies.sha256}})

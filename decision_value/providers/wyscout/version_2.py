"""Version 2's events, in columns: the same for a season's file and for a match's."""

from collections.abc import Sequence
from typing import Annotated

import polars as pl
from msgspec import Meta, Struct

from decision_value.football.actions import Restart
from decision_value.football.challenges import Challenge
from decision_value.football.minutes import Does
from decision_value.json_files import Coordinate, Id
from decision_value.providers.recorded import TOUCH_SCHEMA, Listed, Recorded, TeamSheet
from decision_value.providers.wyscout.units import PERIODS, IdOrNobody, in_metres

DUEL, FOUL, RESTART, INTERRUPTION, OFFSIDE, PASS, SAVE, SHOT = 1, 2, 3, 5, 6, 8, 9, 10
AIR_DUEL, ATTACKING_DUEL, DEFENDING_DUEL, LOOSE_BALL = 10, 11, 12, 13
WHISTLE, ACCELERATION, CLEARANCE, TOUCH, LEAVING_LINE = 51, 70, 71, 72, 40
CORNER, CROSS, BY_HAND, HEADED = 30, 80, 81, 82
_FOULS_IN_PLAY = [20, 21, 27]
_HIGH_PASSES, _PASSES_BY_FOOT = [32, 83, 84], [30, 31, 32, 34, 80, 83, 84, 85, 86]
_GROUND_PASSES = [30, 80, 85, 86]  # unless they are tagged as high
_TYPES = {
    30: "corner_short",
    31: "freekick_short",
    32: "freekick_crossed",
    33: "shot_freekick",
    34: "goalkick",
    35: "shot_penalty",
    36: "throw_in",
    CROSS: "cross",
    ACCELERATION: "dribble",
    CLEARANCE: "clearance",
} | dict.fromkeys(_FOULS_IN_PLAY, "foul")
_TAGS = {
    "goal": {101},
    "own_goal": {102},
    "foot": {401, 402},
    "head": {403},
    "take_on": {503, 504},
    "lost": {701},
    "won": {703},
    "high": {801},
    "blocked": {2101},
    "missed_ball": {1302},
    "interception": {1401},
    "sent_off": {1701, 1703},
    "accurate": {1801},
    "inaccurate": {1802},
}
# Units. A pass that goes back further, and is not passed on, ends at an event that was placed from the wrong side.
FURTHEST_BACK = 50
SAME_DUEL = 2.0  # seconds between the two players' records of one duel, at most


class _Tag(Struct, gc=False):
    id: Id


class _Place(Struct, gc=False):
    x: Coordinate | None = None
    y: Coordinate | None = None


class Event(Struct, rename="camel", gc=False):
    """The API's own exports give the two codes under `eventName` and `subEventName`."""

    id: Id
    match_period: str
    event_sec: Coordinate
    match_id: Id = 0
    team_id: IdOrNobody | None = None
    player_id: IdOrNobody | None = None
    event_id: Id | None = None
    sub_event_id: Id | str | None = None
    event_name: Id | str | None = None
    sub_event_name: Id | str | None = None
    tags: Annotated[list[_Tag], Meta(max_length=100)] | None = None
    positions: list[_Place] | None = None


_SCHEMA = {
    **dict.fromkeys(["match", "id", "team", "player", "period", "kind", "sub"], pl.Int64),
    **dict.fromkeys(["seconds", "x", "y", "end_x", "end_y"], pl.Float64),
    "tags": pl.Int64,  # a bit for each of `_TAGS`
}
LAYOUT = [list(_SCHEMA), {name: sorted(tags) for name, tags in _TAGS.items()}]  # of `columns`, for caches of them
_BITS = {tag: 1 << bit for bit, tags in enumerate(_TAGS.values()) for tag in tags}
_NOWHERE = _Place()


def _code(*given: int | str | None) -> int:
    return next((int(code) for code in given if str(code).isdecimal()), 0)  # type: ignore[arg-type]


def _row(event: Event) -> tuple[object, ...]:
    start, end, *_ = *(event.positions or []), _NOWHERE, _NOWHERE
    tags = 0
    for tag in event.tags or ():
        tags |= _BITS.get(tag.id, 0)
    sub = event.sub_event_id
    return (
        *(event.match_id, event.id, event.team_id, event.player_id, PERIODS.get(event.match_period.upper())),
        event.event_id or _code(event.event_name),
        sub if isinstance(sub, int) else _code(sub, event.sub_event_name),
        *(event.event_sec, start.x, start.y, end.x, end.y, tags),
    )


def columns(events: Sequence[Event]) -> pl.DataFrame:
    """One row per event, in Wyscout's own codes and units."""
    team, player = (pl.when(pl.col(name) > 0).then(name) for name in ("team", "player"))
    table = pl.DataFrame(list(map(_row, events)), _SCHEMA, orient="row").with_columns(team, player)
    his_team = pl.when(pl.col("player").is_not_null()).then(pl.col("team").max().over("match", "player"))
    return table.with_columns(pl.coalesce("team", his_team))


def _is(tag: str) -> pl.Expr:
    return (pl.col("tags") & (1 << list(_TAGS).index(tag))) > 0


_KIND, _SUB = pl.col("kind"), pl.col("sub")
_IS_PLAY = _KIND.is_in([RESTART, PASS, SHOT])  # a pass or a shot


def _type() -> pl.Expr:
    listed = _SUB.replace_strict(_TYPES, default=None)
    return (
        pl.when(_is("own_goal"))
        .then(pl.lit("bad_touch"))
        .when((_KIND == SHOT) | (_IS_PLAY & _is("goal") & ~_SUB.is_in([33, 35])))  # a corner or a cross may go in
        .then(pl.lit("shot"))
        .when((_SUB == CORNER) & _is("high"))
        .then(pl.lit("corner_crossed"))
        .when(listed.is_not_null())
        .then(listed)
        .when(_IS_PLAY)
        .then(pl.lit("pass"))
        .when((_SUB == ATTACKING_DUEL) & _is("take_on"))
        .then(pl.lit("take_on"))
        .when(_is("interception"))
        .then(pl.lit("interception"))
        .when(((_SUB == ATTACKING_DUEL) & _is("lost")) | ((_SUB == TOUCH) & _is("missed_ball")))
        .then(pl.lit("bad_touch"))
        .when((_SUB == DEFENDING_DUEL) & _is("won"))
        .then(pl.lit("tackle"))
        .when((_KIND == SAVE) & ~_is("goal"))
        .then(pl.lit("keeper_save"))
    )


def _result() -> pl.Expr:
    kind, success, fail = pl.col("type_name"), pl.lit("success"), pl.lit("fail")
    flagged = (_KIND.shift(-1) == OFFSIDE) & (pl.col("team").shift(-1) == pl.col("team"))
    return (
        pl.when(_is("own_goal"))
        .then(pl.lit("owngoal"))
        .when(kind.str.starts_with("shot"))
        .then(pl.when(_is("goal")).then(success).otherwise(fail))
        .when(_IS_PLAY & flagged)
        .then(pl.lit("offside"))
        .when(kind.is_in(["clearance", "keeper_save"]))
        .then(success)
        .when(kind.is_in(["bad_touch", "foul"]))
        .then(fail)
        .when(~kind.is_in(["interception", "tackle"]))
        .then(pl.when(_is("accurate")).then(success).when(_is("inaccurate")).then(fail))
    )


def _challenge() -> pl.Expr:
    """What `type_name` does not say. A duel that neither player won is none."""
    is_duel = _SUB.is_in([AIR_DUEL, LOOSE_BALL])
    after_a_block = _is("blocked").shift() & (pl.col("team").shift() != pl.col("team"))
    kinds = {
        Challenge.BLOCK: after_a_block & (_SUB == TOUCH),
        Challenge.BEATEN: (_SUB == DEFENDING_DUEL) & _is("lost"),
        Challenge.DUEL_WON: is_duel & _is("won"),
        Challenge.DUEL_LOST: is_duel & _is("lost"),
        Challenge.CLAIM: _SUB == LEAVING_LINE,
    }
    return pl.coalesce(pl.when(applies).then(pl.lit(kind.value)) for kind, applies in kinds.items())


def _touches(events: pl.DataFrame) -> pl.DataFrame:
    # Of a duel's two records the attacker's comes first, so that he has the ball until he loses it.
    answers_next = (_SUB == DEFENDING_DUEL) & (_SUB.shift(-1) == ATTACKING_DUEL) & (_SUB.shift() != ATTACKING_DUEL)
    answers_next &= (pl.col("seconds").shift(-1) - pl.col("seconds")).is_between(0, SAME_DUEL)
    kind, headed = pl.col("type_name"), (_SUB == HEADED) | _is("head")
    on_the_ball = (_KIND != OFFSIDE) & (_SUB != WHISTLE) & ((_KIND != FOUL) | _SUB.is_in(_FOULS_IN_PLAY))
    has_end = (_IS_PLAY & ~kind.str.starts_with("shot")) | (_SUB == ACCELERATION)
    goes_far_back = (pl.col("end_x") > 0) & (pl.col("x") - pl.col("end_x") > FURTHEST_BACK) & (kind != "goalkick")
    passed_on = (_KIND.shift(-1) == PASS) & (pl.col("team").shift(-1) == pl.col("team"))
    mirrored = has_end & goes_far_back & ~passed_on
    rows = events.with_columns(type_name=_type())
    rows = rows.with_columns(
        event_id=pl.col("id").cast(pl.String),
        derived=False,
        action_id=None,
        seconds=pl.when(answers_next).then(pl.col("seconds").shift(-1) + 0.001).otherwise("seconds"),
        provider_team_id=pl.col("team").cast(pl.String),
        provider_player_id=pl.col("player").cast(pl.String),
        provider_receiver_id=None,
        result_name=_result(),
        restart=pl.when(_SUB == CORNER).then(pl.lit(Restart.CORNER.value)),
        left_out=pl.when(_IS_PLAY & _is("own_goal"))
        .then(pl.lit("own_goal"))
        .when(mirrored)
        .then(pl.lit("impossible_end")),
        height=pl.when(_IS_PLAY & (_SUB.is_in(_HIGH_PASSES) | _is("high")))
        .then(pl.lit("high"))
        .when(_SUB.is_in(_GROUND_PASSES))
        .then(pl.lit("ground")),
        body_part=pl.when(headed)
        .then(pl.lit("head"))
        .when(_SUB == BY_HAND)
        .then(pl.lit("other"))
        .when(_is("foot") | _SUB.is_in(_PASSES_BY_FOOT) | kind.str.starts_with("shot"))
        .then(pl.lit("foot")),
        aerial=_SUB == AIR_DUEL,
        challenge=_challenge(),
        provider_challenger_id=None,
        end_x=pl.when(has_end).then("end_x"),
        end_y=pl.when(has_end).then("end_y"),
        xg=None,
    )
    touches = rows.filter(on_the_ball).with_row_index("order")
    # A pass or a clearance that also cut the ball out is two actions, as in SPADL.
    cut_out = touches.filter(_is("interception"), _KIND.is_in([PASS, SHOT]) | (_SUB == CLEARANCE), ~_is("own_goal"))
    cut_out = cut_out.select(
        *("order", "period", "seconds", "provider_team_id", "provider_player_id", "x", "y"),
        event_id=pl.col("event_id") + "-interception",
        derived=True,
        type_name=pl.lit("interception"),
    )
    touches = pl.concat([cut_out, touches], how="diagonal").sort("order", maintain_order=True)
    return in_metres(touches.select(pl.col(name).cast(kind) for name, kind in TOUCH_SCHEMA.items()))


def recorded(events: pl.DataFrame, sheet: TeamSheet, name: str) -> Recorded:
    """From one match's `columns`, in any order. `sheet` gains the dismissals."""
    timed = events.drop_nulls(["period", "team"]).sort("period", "seconds", maintain_order=True)
    dismissals = timed.filter(_is("sent_off")).drop_nulls("player").select("period", "seconds", "team", "player")
    for period, seconds, team, player in dismissals.iter_rows():
        sheet.changes.append(Listed(Does.LEAVE, period, seconds, str(team), str(player)))
    plays = frozenset(events.filter(_IS_PLAY)["id"].cast(pl.String).to_list())
    return Recorded("wyscout", name, sheet, _touches(timed), len(events), plays)

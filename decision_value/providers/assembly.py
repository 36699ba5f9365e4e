"""A `Match` from a plain list of actions, for providers that record less than StatsBomb does."""

import math
from typing import Any

import msgspec
import polars as pl

from decision_value import files, pitch
from decision_value.errors import BadFileError
from decision_value.football.actions import ACTION_SCHEMA, Restart, View, classify
from decision_value.football.match import SHOOT_OUT, SQUAD_SCHEMA, Fixture, Match, with_final_score, with_match_state
from decision_value.football.minutes import UNKNOWN, minutes_table
from decision_value.football.plausibility import why_impossible
from decision_value.football.scenes import Scenes
from decision_value.providers.base import own_id

SHORTEST_CARRY, LONGEST_CARRY, CARRY_SECONDS = 2.0, 60.0, 15.0  # metres, metres, and seconds at most
PASS_SPEED = 14.0  # m/s, to tell when a carry began
_LEAVE_THE_BALL_AT_FOOT = ["interception", "tackle", "take_on", "keeper_claim", "keeper_pick_up"]
_BY_THE_KEEPER = pl.col("type_name").str.contains("^keeper|^goalkick")
_ON_A_TOUCHLINE = (pl.col("y") - pitch.WIDTH / 2).abs() > pitch.WIDTH / 2 - 0.1
_RESTARTS = {
    "throw_in": Restart.THROW_IN,
    "goalkick": Restart.GOAL_KICK,
    "shot_penalty": Restart.PENALTY,
    **dict.fromkeys(["corner_crossed", "corner_short"], Restart.CORNER),
    **dict.fromkeys(["freekick_crossed", "freekick_short", "shot_freekick"], Restart.FREE_KICK),
}


def action_rows(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Actions with the columns of `ACTION_SCHEMA`, null wherever a row has nothing."""
    return pl.DataFrame(rows, schema=ACTION_SCHEMA)


def _length(x: pl.Expr, y: pl.Expr, to_x: pl.Expr, to_y: pl.Expr) -> pl.Expr:
    return ((to_x - x) ** 2 + (to_y - y) ** 2).sqrt()


def with_carries(actions: pl.DataFrame) -> pl.DataFrame:
    """Add a carry wherever a player got the ball in one place and played it from another."""

    def before(name: str) -> pl.Expr:
        return pl.col(name).shift().over("period")

    passed = before("type_name").is_in(["pass", "cross", *_RESTARTS]) & ~before("type_name").str.starts_with("shot")
    won = before("type_name").is_in(_LEAVE_THE_BALL_AT_FOOT) & (before("player_id") == pl.col("player_id"))
    x, y = (pl.coalesce(before(f"end_{axis}"), before(axis)) for axis in "xy")
    flight = _length(before("x"), before("y"), x, y) / PASS_SPEED
    gap = pl.col("seconds") - before("seconds")
    carried = (
        (passed | won)
        & (before("team_id") == pl.col("team_id"))
        & (before("result_name") == "success")
        & pl.col("restart").is_null()
        & pl.col("body_part").ne_missing("head")
        & ~pl.col("type_name").is_in(["foul", "dribble"])
        & _length(x, y, pl.col("x"), pl.col("y")).is_between(SHORTEST_CARRY, LONGEST_CARRY)
        & (gap <= CARRY_SECONDS)
    )
    actions = actions.with_row_index("order")
    carries = actions.select(
        "order",
        "period",
        "team_id",
        "player_id",
        "player_name",
        "known_as",
        "position",
        "position_detail",
        carried=carried,
        event_id=pl.col("event_id") + "-carry",
        seconds=before("seconds") + pl.min_horizontal(flight, gap.clip(0) / 2),
        type_name=pl.lit("dribble"),
        result_name=pl.lit("success"),
        x=x,
        y=y,
        end_x="x",
        end_y="y",
    ).filter("carried")
    return pl.concat([carries, actions], how="diagonal").sort("order", maintain_order=True).select(list(ACTION_SCHEMA))


def facing_goal(actions: pl.DataFrame) -> pl.DataFrame:
    """Turn each team's period round if it is played towards x = 0, as its shots, corners and defending show.

    Wyscout gives goal kicks and saves a corner of the pitch for a place. Those say nothing, and go to the goal area.
    """
    kind = pl.col("type_name")
    attacks = kind.str.starts_with("shot") | kind.str.starts_with("corner")
    defends = (_BY_THE_KEEPER & ~_ON_A_TOUCHLINE) | (kind == "clearance")
    evidence = (pl.col("x") - pitch.LENGTH / 2).sign() * (attacks.cast(pl.Int8) - defends.cast(pl.Int8))
    backwards = evidence.sum().over("team_id", "period") < 0
    sizes = {"x": pitch.LENGTH, "end_x": pitch.LENGTH, "y": pitch.WIDTH, "end_y": pitch.WIDTH}
    actions = actions.with_columns(
        pl.when(backwards).then(size - pl.col(name)).otherwise(name).alias(name) for name, size in sizes.items()
    )
    unplaced = _BY_THE_KEEPER & _ON_A_TOUCHLINE
    return actions.with_columns(
        x=pl.when(unplaced).then(5.5).otherwise("x"), y=pl.when(unplaced).then(pitch.WIDTH / 2).otherwise("y")
    )


def _spadl(actions: pl.DataFrame, fixture: Fixture) -> pl.DataFrame:
    from decision_value.football.spadl import with_ids  # socceraction takes seconds to import

    def for_home(value: pl.Expr, size: float) -> pl.Expr:
        return pl.when(pl.col("team_id") == fixture.home_team_id).then(value).otherwise(size - value).clip(0, size)

    table = actions.select(
        "action_id",
        "team_id",
        "player_id",
        "type_name",
        "result_name",
        game_id=pl.lit(fixture.match_id, pl.Int64),
        original_event_id="event_id",
        period_id="period",
        time_seconds="seconds",
        start_x=for_home(pl.col("x"), pitch.LENGTH),
        start_y=for_home(pl.col("y"), pitch.WIDTH),
        end_x=for_home(pl.coalesce("end_x", "x"), pitch.LENGTH),
        end_y=for_home(pl.coalesce("end_y", "y"), pitch.WIDTH),
        bodypart_name=pl.col("body_part").fill_null("foot"),
    )
    return with_ids(table)


def assemble(
    fixture: Fixture,
    provider: str,
    name: str,
    actions: pl.DataFrame,
    minutes: pl.DataFrame,
    squads: pl.DataFrame,
    other_events: int,
    notes: list[str],
) -> Match:
    """From `action_rows` in order, each seen from its own team's side. `name` says which file they came from."""
    if not actions["type_name"].is_in(["pass", "cross"]).any():
        raise BadFileError(f"{name}: holds no passes")
    recorded = len(actions)
    if "dribble" not in actions["type_name"]:
        actions, notes = with_carries(actions), [*notes, "carries are inferred"]
    if actions["xg"].is_null().all():
        notes = [*notes, "xG is our own"]
    kind, result, team = pl.col("type_name"), pl.col("result_name"), pl.col("team_id")
    scorer = (
        pl.when(kind.str.starts_with("shot") & (result == "success"))
        .then(team)
        .when(result == "owngoal")
        .then(fixture.home_team_id + fixture.away_team_id - team)
    )
    actions = actions.with_columns(
        action_id=pl.coalesce("action_id", pl.int_range(pl.len())),
        restart=pl.coalesce("restart", kind.replace_strict({k: v.value for k, v in _RESTARTS.items()}, default=None)),
        goal_for=pl.when(pl.col("period") < SHOOT_OUT).then(scorer),
        view=pl.lit(View.EVENTS),
    )
    actions = classify(with_match_state(actions, fixture.home_team_id))
    if reason := why_impossible(actions):
        raise BadFileError(f"{name}: {reason}")
    fixture, actions = with_final_score(fixture, actions), actions.select(list(ACTION_SCHEMA))
    fates = dict(actions.group_by(pl.col("left_out").fill_null("decision")).len().iter_rows())
    if len(actions) > recorded:  # an inferred carry is none of the provider's events
        for fate in actions.filter(pl.col("event_id").str.ends_with("-carry"))["left_out"]:
            fates[fate or "decision"] -= 1
    fates["not_a_decision"] = fates.get("not_a_decision", 0) + other_events
    content = files.fingerprint([fixture, actions.rows(), minutes.rows()])
    said = [f"{provider} has no frames; {', '.join(notes)}"] if notes else []
    return Match(
        fixture,
        provider,
        actions,
        _spadl(actions, fixture),
        dict(sorted(fates.items())),
        minutes,
        squads,
        Scenes.none(),
        content,
        notes=said,
    )


def match_of_spadl(rows: list[dict[str, Any]], fixture: Fixture) -> Match:
    """From socceraction's table, with its ids or its names, whichever way the teams are turned."""
    from decision_value.football.spadl import name_of

    def whole(kind: str, value: Any) -> int:
        return int(value) if str(value).removesuffix(".0").isdecimal() else own_id("spadl", kind, value)

    def action(number: int, row: dict[str, Any]) -> dict[str, Any]:
        kind, part, event = name_of("type", row), name_of("bodypart", row), row.get("original_event_id")
        player = row.get("player_name") or str(whole("player", row["player_id"]))
        has_id = event is not None and not (isinstance(event, float) and math.isnan(event))
        moves_the_ball = kind not in ("clearance", "take_on")
        return {
            "action_id": row.get("action_id"),
            "event_id": str(event).lower() if has_id else f"action-{number}",
            "period": int(row["period_id"]),
            "seconds": float(row["time_seconds"]),
            "team_id": whole("team", row["team_id"]),
            "player_id": whole("player", row["player_id"]),
            "player_name": player,
            "known_as": player,
            "position": UNKNOWN,
            "type_name": kind,
            "result_name": name_of("result", row),
            "height": "high" if kind.endswith("_crossed") else None,
            "body_part": next((name for name in ("head", "foot") if part.startswith(name)), "other"),
            "x": row["start_x"],
            "y": row["start_y"],
            "end_x": row["end_x"] if moves_the_ball else None,
            "end_y": row["end_y"] if moves_the_ball else None,
        }

    name = "the SPADL table given"
    try:
        actions = (
            action_rows([action(number, row) for number, row in enumerate(rows)]).fill_nan(None).drop_nulls(["x", "y"])
        )
    except (KeyError, IndexError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise BadFileError(f"{name}: a row is not SPADL ({error!r})") from None
    if len(teams := actions["team_id"].unique(maintain_order=True).to_list()) != 2:
        raise BadFileError(f"{name}: holds {len(teams)} teams, not two")
    fixture = msgspec.structs.replace(
        fixture, home_team_id=teams[0], home_team=str(teams[0]), away_team_id=teams[1], away_team=str(teams[1])
    )
    actions = facing_goal(actions.sort("period", "seconds", maintain_order=True))
    return assemble(fixture, "SPADL", name, actions, minutes_table([], {}), pl.DataFrame(schema=SQUAD_SCHEMA), 0, [])

"""A `Match` from what a provider other than StatsBomb has `Recorded`."""

from collections.abc import Callable
from functools import partial

import msgspec
import polars as pl

from decision_value import deferred, files, pitch
from decision_value.errors import BadFileError
from decision_value.football.actions import ACTION_SCHEMA, PASSES, View, classify
from decision_value.football.challenges import IN_SPADL, challenge_table
from decision_value.football.match import SHOOT_OUT, SQUAD_SCHEMA, Fixture, Match, with_final_score, with_match_state
from decision_value.football.minutes import UNKNOWN, Change, Clock, Does, line_up_table, minutes_due, stints
from decision_value.football.plausibility import why_impossible
from decision_value.football.reconciling import NOT_READ
from decision_value.football.scenes import Scenes
from decision_value.providers import inference
from decision_value.providers.base import credit_of, own_id
from decision_value.providers.positions import positions_held
from decision_value.providers.recorded import Player, Recorded, Team

OurId = Callable[[str, str], int]  # of "team" or "player", and the provider's id
_ONLY_STATSBOMB = ("duration", "possession", "won_by_id", "target_x", "target_y", "obv", "under_pressure", "frame")


def with_teams(fixture: Fixture, home: Team, away: Team, our_id: OurId) -> Fixture:
    return msgspec.structs.replace(
        fixture,
        home_team_id=our_id("team", home.id),
        home_team=home.name or home.id,
        away_team_id=our_id("team", away.id),
        away_team=away.name or away.id,
        home_score=home.score,
        away_score=away.score,
    )


def _players(recorded: Recorded) -> dict[str, Player]:
    """The squads, and whoever else acts or is listed. One without a name goes by his id."""
    acting = recorded.touches.select("provider_team_id", "provider_player_id").drop_nulls().unique(maintain_order=True)
    others = [*acting.iter_rows(), *((change.team_id, change.player_id) for change in recorded.sheet.changes)]
    players = {player: Player(team, player, "") for team, player in others}
    players |= {player.id: player for player in recorded.sheet.players}
    return {key: p._replace(name=p.name or key, known_as=p.known_as or p.name or key) for key, p in players.items()}


def _with_positions(
    actions: pl.DataFrame, held: dict[int, list[tuple[float, str]]], details: list[tuple[int, float, str]], clock: Clock
) -> pl.DataFrame:
    """Add each player's latest group, and the provider's latest word for it. His first ones hold from the start."""
    groups = [(player, *position) for player, positions in held.items() for position in positions]
    actions = actions.with_columns(elapsed=clock.elapsed.cum_max())
    for name, rows in (("position", groups), ("position_detail", details)):
        table = pl.DataFrame(rows, {"player_id": pl.Int64, "elapsed": pl.Float64, name: pl.String}, orient="row")
        since = pl.when(pl.col("player_id").is_first_distinct()).then(-1.0).otherwise("elapsed")
        table = table.sort("elapsed", maintain_order=True).with_columns(elapsed=since)
        actions = actions.join_asof(table, on="elapsed", by="player_id", check_sortedness=False)
    return actions.with_columns(pl.col("position").fill_null(UNKNOWN))


def _spadl(actions: pl.DataFrame, fixture: Fixture) -> pl.DataFrame:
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
    return deferred.with_ids(table)


def _without_repeats(recorded: Recorded) -> Recorded:
    """A feed that was saved in overlapping parts holds some events twice."""
    is_first = pl.struct("event_id", "action_id", "period", "type_name", "provider_player_id", "x").is_first_distinct()
    repeats = recorded.touches.filter(~is_first, pl.col("derived").ne_missing(True))
    return recorded._replace(touches=recorded.touches.filter(is_first), repeated=len(repeats))


def _fates(recorded: Recorded, actions: pl.DataFrame) -> dict[str, int]:
    """What became of each of the file's events."""
    own = actions.filter(pl.col("derived").ne_missing(True))
    fates = dict(own["left_out"].fill_null("decision").value_counts().iter_rows())
    lost = recorded.plays.difference(own["event_id"].to_list())
    fates |= {"deleted": recorded.deleted, "repeated": recorded.repeated, NOT_READ: len(lost)}
    fates["not_a_decision"] = fates.get("not_a_decision", 0) + recorded.events - sum(fates.values())
    return {fate: count for fate, count in sorted(fates.items()) if count > 0}


def _actions(recorded: Recorded, fixture: Fixture, player_ids: dict[str, int], one_pitch: bool) -> pl.DataFrame:
    """With our ids, the score, and all that is inferred of the play."""
    team_ids = {recorded.sheet.home.id: fixture.home_team_id, recorded.sheet.away.id: fixture.away_team_id}
    if strangers := set(recorded.touches["provider_team_id"].unique()) - set(team_ids):
        raise BadFileError(f"{recorded.name}: team {min(map(str, strangers))} has events, and is neither side")
    passing = recorded.touches.filter(pl.col("type_name").is_in(PASSES)).drop_nulls("provider_player_id")
    for team in (recorded.sheet.home, recorded.sheet.away):
        if team.id not in passing["provider_team_id"]:
            raise BadFileError(f"{recorded.name}: holds no passes by a player of {team.name or team.id}")
    touches = recorded.touches.with_columns(
        team_id=pl.col("provider_team_id").replace_strict(team_ids, return_dtype=pl.Int64),
        **{
            name: pl.col(f"provider_{name}").replace_strict(player_ids, default=None, return_dtype=pl.Int64)
            for name in ("player_id", "receiver_id")
        },
    )
    touches = inference.without_placeholders(touches.sort("period", "seconds", maintain_order=True))
    is_spadl = recorded.touches["action_id"].is_not_null().any()  # whose carries are there, and numbered
    actions = inference.actions_of(inference.facing_goal(touches, one_pitch), add_carries=not is_spadl)
    result, own = pl.col("result_name"), pl.col("team_id")
    opponent = sum(team_ids.values()) - own
    scorer = pl.when(inference.IS_SHOT & (result == "success")).then(own).when(result == "owngoal").then(opponent)
    actions = actions.with_columns(
        *(pl.lit(None, ACTION_SCHEMA[name]).alias(name) for name in _ONLY_STATSBOMB),
        action_id=pl.coalesce("action_id", pl.int_range(pl.len())),
        goal_for=pl.when(pl.col("period") < SHOOT_OUT).then(scorer),
        view=pl.lit(View.EVENTS),
    )
    return classify(with_match_state(actions, fixture.home_team_id))


def _challenges(touches: pl.DataFrame, player_ids: dict[str, int], line_ups: pl.DataFrame) -> pl.DataFrame:
    who = pl.coalesce("provider_challenger_id", "provider_player_id")
    rows = touches.with_columns(
        player_id=who.replace_strict(player_ids, default=None, return_dtype=pl.Int64),
        challenge=pl.coalesce("challenge", IN_SPADL),
    )
    sides = line_ups.select("player_id", "team_id").unique("player_id")
    return challenge_table(rows.join(sides, on="player_id", maintain_order="left"))


def assemble(recorded: Recorded, listed: Fixture, one_pitch: bool = False, our_id: OurId | None = None) -> Match:
    """`one_pitch` says that the file has both teams on one fixed pitch, so that they cannot both face the same goal."""
    recorded = _without_repeats(recorded)
    our_id, sheet, players = our_id or partial(own_id, recorded.provider), recorded.sheet, _players(recorded)
    fixture = with_teams(
        msgspec.structs.replace(listed, date=listed.date or sheet.date), sheet.home, sheet.away, our_id
    )
    ids = {key: our_id("player", key) for key in players}
    teams = {sheet.home.id: fixture.home_team_id, sheet.away.id: fixture.away_team_id}
    actions = _actions(recorded, fixture, ids, one_pitch)
    if reason := why_impossible(actions):
        raise BadFileError(f"{recorded.name}: {reason}")

    in_play = actions.filter(pl.col("period") < SHOOT_OUT)
    clock, lines = Clock(in_play), [line for line in sheet.changes if line.team_id in teams]
    changes = [Change(c.does, c.period, c.seconds, teams[c.team_id], ids[c.player_id], c.position) for c in lines]
    played = stints(changes, in_play, clock)
    usual = {ids[key]: player.position for key, player in players.items()}
    held, any_estimated = positions_held(played, changes, usual, in_play, clock)
    details = [(ids[c.player_id], clock.at(c.period, c.seconds), c.detail) for c in lines if c.detail]
    actions = _with_positions(actions, held, details, clock).with_columns(
        pl.col("provider_player_id")
        .replace_strict(list(players), names, default=None, return_dtype=pl.String)
        .alias(column)
        for column, names in (
            ("player_name", [player.name for player in players.values()]),
            ("known_as", [player.known_as for player in players.values()]),
        )
    )
    squads = [(teams.get(p.team_id), ids[key], p.shirt, p.known_as, p.born) for key, p in players.items()]

    has_line_ups = any(line.does is Does.COME_ON for line in lines)
    lacks = {
        "failed passes' aims are inferred": True,
        "carries are inferred": (actions["derived"] & (actions["type_name"] == "dribble")).any(),
        "xG is our own": actions["xg"].is_null().all(),
        "heights of passes are not recorded": actions["height"].is_null().all(),
        "positions are estimated": any_estimated,
        f"{'some ' * has_line_ups}minutes are estimated from who acts": any(stint.inferred for stint in played),
    }
    fixture, fates = with_final_score(fixture, actions), _fates(recorded, actions)
    actions, line_ups = actions.select(list(ACTION_SCHEMA)), line_up_table(played, held)
    challenges = _challenges(recorded.touches, ids, line_ups)
    content = "".join(table.write_csv() for table in (actions, challenges, line_ups))
    return Match(
        fixture,
        recorded.provider,
        actions,
        _spadl(actions, fixture),
        fates,
        challenges,
        line_ups,
        minutes_due(played, clock),
        pl.DataFrame(squads, SQUAD_SCHEMA, orient="row"),
        Scenes.none(),
        files.checksum(msgspec.json.encode(fixture) + content.encode()),
        credits=[credit_of(recorded.provider)],
        game_id=sheet.game_id,
        notes=[f"{recorded.provider} has no frames; {', '.join(lack for lack, holds in lacks.items() if holds)}"],
    )

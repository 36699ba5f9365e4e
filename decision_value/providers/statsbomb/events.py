"""StatsBomb's events as one flat table, in metres, each seen from its own team's side."""

import polars as pl

from decision_value.football.actions import Restart
from decision_value.football.match import SHOOT_OUT
from decision_value.providers.statsbomb.lineups import position_group
from decision_value.providers.statsbomb.schema import Detail, Event, Lineup, Location, Named
from decision_value.providers.statsbomb.units import to_metres

_SCHEMA = {
    "event_id": pl.String,
    "index": pl.Int64,
    "period": pl.Int64,
    "seconds": pl.Float64,
    "duration": pl.Float64,
    "event_type": pl.String,
    "possession": pl.Int64,
    "team_id": pl.Int64,
    "player_id": pl.Int64,
    "player_name": pl.String,
    "position_detail": pl.String,
    "position": pl.String,
    "unit_x": pl.Float64,
    "unit_y": pl.Float64,
    "unit_end_x": pl.Float64,
    "unit_end_y": pl.Float64,
    "subtype": pl.String,
    "result": pl.String,
    "pass_height": pl.String,
    "played_with": pl.String,
    "card": pl.String,
    "cross": pl.Boolean,
    "contested": pl.Boolean,
    "wins_penalty": pl.Boolean,
    "xg": pl.Float64,
    "obv": pl.Float64,
    "under_pressure": pl.Boolean,
    "replacement_id": pl.Int64,
    "receiver_id": pl.Int64,
    "leaves": pl.Boolean,
    "unit_target_x": pl.Float64,
    "unit_target_y": pl.Float64,
}
_NO_DETAIL = Detail()
_SENT_OFF = ("Red Card", "Second Yellow")
_HEIGHTS = {"Ground Pass": "ground", "Low Pass": "low", "High Pass": "high"}
_BODY_PARTS = {"Head": "head", "Left Foot": "foot", "Right Foot": "foot"}
_RESTARTS = {
    "Kick Off": Restart.KICK_OFF.value,
    "Throw-in": Restart.THROW_IN.value,
    "Goal Kick": Restart.GOAL_KICK.value,
    "Corner": Restart.CORNER.value,
    "Free Kick": Restart.FREE_KICK.value,
    "Penalty": Restart.PENALTY.value,
}


def _name(named: Named | None) -> str | None:
    return named.name if named else None


def _detail(event: Event) -> Detail:
    """The one object that the event holds under its own type's name."""
    on_the_ball = event.pass_ or event.carry or event.shot or event.dribble or event.clearance
    defending = event.duel or event.interception or event.goalkeeper or event.foul_committed
    return on_the_ball or defending or event.bad_behaviour or event.substitution or event.player_off or _NO_DETAIL


def _targets(events: list[Event]) -> dict[str, Location]:
    """Where the intended receiver of each failed pass was: the team-mate's receipt that is related to it."""
    passes = {event.id.lower(): event for event in events if event.pass_ and event.pass_.outcome}
    receipts = {event.id.lower(): event for event in events if event.type.name == "Ball Receipt*" and event.location}
    pairs = [
        (failed, receipts.get(other.lower())) for failed in passes.values() for other in failed.related_events or ()
    ]
    pairs += [
        (passes[other.lower()], receipt)
        for receipt in receipts.values()
        for other in receipt.related_events or ()
        if other.lower() in passes
    ]
    return {
        failed.id: receipt.location
        for failed, receipt in pairs
        if receipt and receipt.location and receipt.team.id == failed.team.id and receipt.player != failed.player
    }


def _row(event: Event, target: Location | None) -> tuple[object, ...]:
    """The event's values, in the order of `_SCHEMA`."""
    detail = _detail(event)
    hours, minutes, seconds = event.timestamp.split(":")
    start = event.location or (None, None)
    end = detail.end_location or (None, None)
    return (
        event.id.lower(),
        event.index,
        event.period,
        3600 * int(hours) + 60 * int(minutes) + float(seconds),
        event.duration,
        event.type.name,
        event.possession,
        event.team.id,
        event.player and event.player.id,
        event.player and (event.player.name or str(event.player.id)),
        _name(event.position),
        position_group(_name(event.position)),
        *start[:2],
        *end[:2],
        _name(detail.type),
        _name(detail.outcome),
        _name(detail.height),
        _name(detail.body_part),
        _name(detail.card),
        bool(detail.cross),
        bool(detail.aerial_won),
        bool(event.foul_won and event.foul_won.penalty),
        detail.statsbomb_xg,
        event.obv_total_net,
        bool(event.under_pressure),
        detail.replacement and detail.replacement.id,
        detail.recipient.id if detail.recipient and not detail.outcome else None,
        bool(detail.permanent) or _name(detail.card) in _SENT_OFF,
        *(target or (None, None))[:2],
    )


def _in_metres(events: pl.DataFrame, prefix: str) -> list[pl.Series]:
    metres = to_metres(events.select(f"unit_{prefix}x", f"unit_{prefix}y").to_numpy())
    return [pl.Series(f"{prefix}{axis}", metres[:, index]).fill_nan(None) for index, axis in enumerate("xy")]


def event_table(events: list[Event], lineups: list[Lineup], team_ids: tuple[int, int]) -> pl.DataFrame:
    """One row per event, in order, with StatsBomb's own words beside the columns that `Match.actions` takes."""
    targets = _targets(events)
    table = pl.DataFrame([_row(event, targets.get(event.id)) for event in events], schema=_SCHEMA, orient="row")
    nicknames = {p.player_id: p.player_nickname for team in lineups for p in team.lineup if p.player_nickname}
    nickname = pl.col("player_id").replace_strict(nicknames, default=None, return_dtype=pl.String)
    kind, team = pl.col("event_type"), pl.col("team_id")
    opponent = sum(team_ids) - team
    scored = (kind == "Shot") & (pl.col("result") == "Goal")
    scorer = pl.when(scored).then(team).when(kind == "Own Goal Against").then(opponent)
    body_part = pl.col("played_with").replace_strict(_BODY_PARTS, default="other")
    table = table.with_columns(
        *_in_metres(table, ""),
        *_in_metres(table, "end_"),
        *_in_metres(table, "target_"),
        provider_team_id=team.cast(pl.String),
        provider_player_id=pl.col("player_id").cast(pl.String),
        known_as=pl.coalesce(nickname, "player_name"),
        goal_for=pl.when(pl.col("period") < SHOOT_OUT).then(scorer),
        restart=pl.when(kind.is_in(["Pass", "Shot"])).then(pl.col("subtype").replace_strict(_RESTARTS, default=None)),
        height=pl.col("pass_height").replace_strict(_HEIGHTS, default=None),
        body_part=pl.when(pl.col("played_with").is_not_null()).then(body_part),
    )
    order = ["period", "index"] if table["index"].null_count() == 0 else ["period", "seconds"]
    is_penalty = pl.col("restart").eq_missing(Restart.PENALTY)
    fouled = pl.when("wins_penalty").then("player_id").forward_fill()
    return table.sort(order, maintain_order=True).with_columns(
        index=pl.int_range(pl.len()),
        won_by_id=pl.when(is_penalty).then(fouled.over("period", "team_id", is_penalty.cum_sum() - is_penalty)),
    )

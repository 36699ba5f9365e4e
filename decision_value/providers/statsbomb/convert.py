"""One match's parsed files as a `Match`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import polars as pl

from decision_value import deferred, files
from decision_value.errors import BadFileError, MissingFileError
from decision_value.football.actions import ACTION_SCHEMA, IS_DECISION, PUT_OUT_FOR_INJURY, View, classify
from decision_value.football.match import SHOOT_OUT, Fixture, Match, with_final_score, with_match_state
from decision_value.football.minutes import Clock
from decision_value.football.plausibility import why_impossible
from decision_value.football.scenes import Scenes
from decision_value.providers.base import UNKNOWN_TEAM, credit_of
from decision_value.providers.statsbomb import frames
from decision_value.providers.statsbomb.defending import challenges
from decision_value.providers.statsbomb.events import event_table
from decision_value.providers.statsbomb.lineups import line_ups, squads
from decision_value.providers.statsbomb.schema import Event

MIN_JOIN_RATE = 0.5
MIN_COVERAGE = 0.05
_DROPPED_PASSES = {"Injury Clearance": PUT_OUT_FOR_INJURY, "Unknown": "unknown_outcome"}
_DECISION_EVENTS = ["Pass", "Carry", "Dribble", "Clearance", "Shot"]


class ParsedFile(NamedTuple):
    """A file's records, with its path or address and the SHA-256 of its unpacked bytes."""

    content: Any
    name: str
    sha256: str


def _check_events(events: pl.DataFrame, fixture: Fixture, name: str) -> None:
    passes = events.filter(pl.col("period") < SHOOT_OUT, event_type="Pass").drop_nulls("x")
    if passes.is_empty():
        raise BadFileError(f"{name}: holds no passes")
    found, listed = sorted(set(events["team_id"])), sorted([fixture.home_team_id, fixture.away_team_id])
    if found != listed:
        raise BadFileError(f"{name}: its teams {found} are not the listed {listed}")
    repeated = events.filter(pl.col("event_id").is_duplicated())
    if len(repeated):
        raise BadFileError(f"{name}: event {repeated['event_id'][0]} repeats")


def action_table(spadl: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """SPADL's actions with their events joined back, and the passes that socceraction drops, in the events' order.

    Places are the event's own, which socceraction would clip to the lines and so bend a pass's direction.
    """
    own = ["team_id", "player_id", "period", "seconds"]
    actions = spadl.rename({"original_event_id": "event_id", "period_id": "period", "time_seconds": "seconds"})
    actions = actions.select("action_id", "event_id", *own, "type_name", "result_name")
    dropped = events.filter(pl.col("result").is_in(list(_DROPPED_PASSES)), event_type="Pass").drop_nulls(
        ["x", "player_id"]
    )
    dropped = dropped.select(
        "event_id",
        *own,
        type_name=pl.lit("pass"),
        result_name=pl.lit("fail"),
        left_out=pl.col("result").replace(_DROPPED_PASSES),
    )
    actions = pl.concat([actions, dropped], how="diagonal_relaxed")
    from_events = [name for name in ACTION_SCHEMA if name in events.columns and name not in actions.columns]
    joined = actions.join(
        events.select("event_id", "index", *from_events), on="event_id", how="left", maintain_order="left"
    )
    # Of an event that SPADL makes two actions of, only the second is the pass or the goal.
    joined = joined.with_columns(pl.when(pl.col("event_id").is_last_distinct()).then(pl.col("goal_for", "receiver_id")))
    return classify(joined.sort(pl.col("index").forward_fill(), maintain_order=True))


def _event_fates(events: pl.DataFrame, actions: pl.DataFrame) -> dict[str, int]:
    """Of an event that SPADL makes two actions of, the second is the one on the ball."""
    fates = actions.select("event_id", fate=pl.col("left_out").fill_null("decision")).unique("event_id", keep="last")
    unconverted = (
        pl.when(pl.col("event_type").is_in(_DECISION_EVENTS))
        .then(pl.lit("no_place_or_player"))
        .otherwise(pl.lit("not_a_decision"))
    )
    counts = events.join(fates, on="event_id", how="left").group_by(pl.coalesce("fate", unconverted)).len()
    return dict(counts.sort("fate").iter_rows())


def _with_frames(actions: pl.DataFrame, events: pl.DataFrame, file: ParsedFile) -> tuple[pl.DataFrame, Scenes]:
    if not any(frame.freeze_frame for frame in file.content):
        raise MissingFileError(f"{file.name}: holds no frames")
    if (joined := frames.join_rate(file.content, events)) < MIN_JOIN_RATE:
        raise BadFileError(
            f"{file.name}: only {joined:.0%} of its frame ids match an event. Ids change when a match is re-issued: "
            "fetch events and frames together"
        )
    decisions = actions.filter(IS_DECISION)
    scenes, status = frames.join_frames(decisions, events, file.content)
    if (coverage := len(scenes) / max(len(decisions), 1)) < MIN_COVERAGE:
        raise BadFileError(f"{file.name}: only {coverage:.0%} of decisions have a frame whose places fit their event")
    statuses = decisions.select("action_id", frame=pl.Series(status))
    view = pl.when(pl.col("frame").is_in(frames.USABLE)).then(pl.lit(View.FRAME)).otherwise(pl.lit(View.EVENTS))
    return actions.join(statuses, on="action_id", how="left", maintain_order="left").with_columns(view=view), scenes


def _with_single_apostrophes(table: pl.DataFrame) -> pl.DataFrame:
    """StatsBomb doubles them in some names."""
    return table.with_columns(pl.col("^(player_name|known_as)$").str.replace_all("''", "'", literal=True))


def _with_teams(fixture: Fixture, records: list[Event], name: str) -> Fixture:
    """Where no listing names the teams, the events do. StatsBomb gives the home side's starting eleven first."""
    if fixture.home_team != UNKNOWN_TEAM:
        return fixture
    in_order = sorted(records, key=lambda record: record.index or 0)
    teams = list({record.team.id: record.team.name or str(record.team.id) for record in in_order}.items())
    if len(teams) != 2:
        raise BadFileError(f"{name}: holds the events of {len(teams)} teams, not two")
    (home_id, home), (away_id, away) = teams
    return msgspec.structs.replace(fixture, home_team_id=home_id, home_team=home, away_team_id=away_id, away_team=away)


def read_files(fixture: Fixture, fidelity: tuple[int, int], load: Callable[[str], ParsedFile]) -> Match:
    """`load` gives "events", "lineups" or "three-sixty". Without either of the last two, the match is still read."""
    parsed, unread = {"events": load("events")}, {}
    for kind in ("lineups", "three-sixty"):
        try:
            parsed[kind] = load(kind)
        except BadFileError as error:
            unread[kind] = error
    records, name = parsed["events"].content, parsed["events"].name
    lineups, fixture = parsed["lineups"].content if "lineups" in parsed else [], _with_teams(fixture, records, name)
    events = event_table(records, lineups, (fixture.home_team_id, fixture.away_team_id))
    _check_events(events, fixture, name)
    events, fixture = with_match_state(events, fixture.home_team_id), with_final_score(fixture, events)
    events = events.with_columns(elapsed=Clock(events.filter(pl.col("period") < SHOOT_OUT)).elapsed)
    try:
        spadl = deferred.to_spadl(events, fixture.match_id, fixture.home_team_id, fidelity)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise BadFileError(f"{name}: socceraction cannot convert it: {error!r}") from None
    actions = _with_single_apostrophes(action_table(spadl, events))
    if reason := why_impossible(actions):
        raise BadFileError(f"{name}: {reason}")

    scenes = Scenes.none()
    if "three-sixty" in parsed:
        try:
            actions, scenes = _with_frames(actions, events, parsed["three-sixty"])
        except BadFileError as error:
            unread["three-sixty"] = error
            del parsed["three-sixty"]
    if "three-sixty" not in parsed:
        actions = actions.with_columns(view=pl.lit(View.EVENTS), frame=pl.when(IS_DECISION).then(pl.lit("missing")))
    content = [fixture, fidelity, {kind: file.content for kind, file in parsed.items()}]
    return Match(
        fixture,
        "statsbomb",
        actions.select(pl.col(column).cast(kind) for column, kind in ACTION_SCHEMA.items()),
        spadl,
        _event_fates(events, actions),
        challenges(events),
        *line_ups(records, events),
        _with_single_apostrophes(squads(records, lineups)),
        scenes,
        files.checksum(msgspec.msgpack.encode(content)),
        {kind: {"file": file.name, "sha256": file.sha256} for kind, file in parsed.items()},
        unread,
        credits=[credit_of("statsbomb")],
    )

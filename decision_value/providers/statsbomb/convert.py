"""One match's parsed files as a `Match`."""

from typing import Any, NamedTuple

import msgspec
import polars as pl

from decision_value import files
from decision_value.errors import BadFileError
from decision_value.football.actions import ACTION_SCHEMA, IS_DECISION, View, classify
from decision_value.football.match import SHOOT_OUT, Fixture, Match, with_final_score, with_match_state
from decision_value.football.scenes import Scenes
from decision_value.providers.statsbomb import frames
from decision_value.providers.statsbomb.events import event_table
from decision_value.providers.statsbomb.lineups import minutes_played

MIN_JOIN_RATE = 0.5
MIN_COVERAGE = 0.05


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
    """SPADL's actions with their events joined back.

    Places are the event's own, which socceraction would clip to the lines and so bend a pass's direction.
    """
    actions = spadl.select(
        "action_id",
        "team_id",
        "player_id",
        "type_name",
        "result_name",
        event_id="original_event_id",
        period="period_id",
        seconds="time_seconds",
    )
    from_events = [name for name in ACTION_SCHEMA if name in events.columns and name not in actions.columns]
    joined = actions.join(events.select("event_id", *from_events), on="event_id", how="left", maintain_order="left")
    return classify(joined)


def _with_frames(actions: pl.DataFrame, events: pl.DataFrame, file: ParsedFile) -> tuple[pl.DataFrame, Scenes]:
    raw = frames.frame_arrays(file.content)
    if (joined := frames.join_rate(raw, events)) < MIN_JOIN_RATE:
        raise BadFileError(
            f"{file.name}: only {joined:.0%} of its frame ids match an event. Ids change when a match is re-issued: "
            "fetch events and frames together"
        )
    decisions = actions.filter(IS_DECISION)
    scenes, status = frames.join_frames(decisions, raw)
    if (coverage := len(scenes) / max(len(decisions), 1)) < MIN_COVERAGE:
        raise BadFileError(f"{file.name}: only {coverage:.0%} of decisions have a usable frame")
    statuses = decisions.select("action_id", frame=pl.Series(status))
    view = pl.when(pl.col("frame").is_in(frames.USABLE)).then(pl.lit(View.FRAME)).otherwise(pl.lit(View.EVENTS))
    return actions.join(statuses, on="action_id", how="left", maintain_order="left").with_columns(view=view), scenes


def to_match(fixture: Fixture, fidelity: tuple[int, int], parsed: dict[str, ParsedFile]) -> Match:
    """`parsed` holds "events", "three-sixty" and, where there are any, "lineups"."""
    from decision_value.providers.statsbomb.spadl import to_spadl  # socceraction takes seconds to import

    records, name = parsed["events"].content, parsed["events"].name
    lineups = parsed["lineups"].content if "lineups" in parsed else []
    events = event_table(records, lineups, (fixture.home_team_id, fixture.away_team_id))
    _check_events(events, fixture, name)
    events, fixture = with_match_state(events, fixture.home_team_id), with_final_score(fixture, events)
    try:
        spadl = to_spadl(events, fixture.match_id, fixture.home_team_id, fidelity)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise BadFileError(f"{name}: socceraction cannot convert it: {error!r}") from None
    actions, scenes = _with_frames(action_table(spadl, events), events, parsed["three-sixty"])
    content = [fixture, fidelity, lineups, records, parsed["three-sixty"].content]
    return Match(
        fixture,
        actions.select(pl.col(column).cast(kind) for column, kind in ACTION_SCHEMA.items()),
        spadl,
        minutes_played(records, events),
        scenes,
        files.checksum(msgspec.msgpack.encode(content)),
        {kind: {"file": file.name, "sha256": file.sha256} for kind, file in parsed.items()},
    )

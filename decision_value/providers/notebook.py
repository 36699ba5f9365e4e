"""A match that a notebook holds in memory."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from decision_value.errors import SettingsError
from decision_value.football.match import Match
from decision_value.providers.assembly import assemble
from decision_value.providers.base import own_season, unread_fixture
from decision_value.providers.kloppy_files.events import match_of_dataset
from decision_value.providers.kloppy_files.gaps.facts import Facts
from decision_value.providers.kloppy_files.squads import team_sheet
from decision_value.providers.spadl_tables import match_of_spadl
from decision_value.providers.statsbomb import in_memory
from decision_value.providers.wyscout.match_file import recorded_events

ACCEPTED = (
    "results.value takes one match as: a kloppy event dataset; statsbombpy's events, as a table or a dict, with its "
    "frames if there are any; or a socceraction SPADL table."
)
_SPADL = {"period_id", "time_seconds", "team_id", "player_id", "start_x", "start_y", "end_x", "end_y"}
_STATSBOMB = {"id", "period", "timestamp", "type", "team"}


def _records(given: Any) -> list[dict[str, Any]] | None:
    """The rows of a Polars or pandas table, or of a list or dict of records; None for anything else."""
    if isinstance(given, pl.DataFrame):
        return given.to_dicts()
    if hasattr(given, "columns") and hasattr(given, "to_dict"):
        return given.to_dict("records")
    rows = list(given.values()) if isinstance(given, Mapping) else given
    return list(rows) if isinstance(rows, list | tuple) and all(isinstance(row, dict) for row in rows) else None


def _match_id(rows: list[dict[str, Any]]) -> int:
    ids = {row.get("match_id", row.get("game_id")) for row in rows}
    if len(ids) > 1:
        raise SettingsError(f"These rows are of {len(ids)} matches. {ACCEPTED}")
    return int(only) if (only := str(ids.pop())).isdecimal() else 0


def _raw_events(dataset: Any) -> list[dict[str, Any]]:
    """kloppy keeps each raw event, which says more than its own model does."""
    return list({event.raw_event["id"]: event.raw_event for event in dataset.events if event.raw_event}.values())


def match_in_memory(events: Any, frames: Any = None) -> Match:
    season, frame_rows = own_season("notebook", "Notebook", "–"), None if frames is None else _records(frames)
    if frames is not None and frame_rows is None:
        raise SettingsError(f"The frames are a {type(frames).__name__}. {ACCEPTED}")
    if type(events).__name__ == "EventDataset":
        game = str(events.metadata.game_id)
        fixture, provider = unread_fixture(int(game) if game.isdecimal() else 0, season), events.metadata.provider.value
        if provider == "statsbomb":
            return in_memory.match_of(fixture, _raw_events(events), frame_rows)
        if provider == "wyscout" and frames is None:
            sheet = team_sheet(events, Facts(len(events)))
            return assemble(recorded_events(_raw_events(events), sheet, "the dataset given"), fixture)
        if frames is None:
            return match_of_dataset(events, fixture, provider, "the dataset given")
    elif (rows := _records(events)) and set(rows[0]) >= _STATSBOMB:
        return in_memory.match_of(unread_fixture(_match_id(rows), season), rows, frame_rows)
    elif rows and set(rows[0]) >= _SPADL and {"type_id", "type_name"} & set(rows[0]) and frames is None:
        return match_of_spadl(rows, unread_fixture(_match_id(rows), season))
    given = type(events).__name__ + ("" if frames is None else " with frames")
    raise SettingsError(f"This {given} cannot be valued. {ACCEPTED}")

"""StatsBomb's records as a notebook holds them: raw JSON, or statsbombpy's tables."""

import math
from collections import defaultdict
from typing import Any

import msgspec

from decision_value.errors import MissingFileError
from decision_value.football.match import Fixture, Match
from decision_value.providers.statsbomb.convert import ParsedFile, read_files
from decision_value.providers.statsbomb.schema import Detail, Event, parse

Record = dict[str, Any]
_DETAILS = [field.encode_name for field in msgspec.structs.fields(Event) if field.type == Detail | None]
_CODED = ("type", "position", "outcome", "height", "body_part", "card")  # statsbombpy keeps only their names
_PEOPLE = ("team", "player", "replacement", "recipient")


def _plain(value: Any) -> Any:
    """Without NumPy's types, and with whole floats whole again: a table column with gaps turns ids into floats."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if not _is_gap(item)}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _is_gap(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _nested(row: Record) -> Record:
    """Names and ids as objects again, as in `team` with `team_id`, or `outcome`."""
    for key in _CODED:
        if isinstance(row.get(key), str):
            row[key] = {"name": row[key]}
    for key in _PEOPLE:
        if isinstance(row.get(key), str):
            row[key] = {"name": row[key], "id": row[f"{key}_id"]} if f"{key}_id" in row else None
    return row


def _event(row: Record) -> Record:
    """One row of statsbombpy's flattened table, or a raw event, as a raw event."""
    for detail in _DETAILS:
        fields = {key.removeprefix(f"{detail}_"): row[key] for key in row if key.startswith(f"{detail}_")}
        if fields:
            row[detail] = _nested(fields)
    return _nested(row)


def _frames(rows: list[Record]) -> list[Record]:
    """statsbombpy's table has a row for each player in each frame."""
    if not rows or "freeze_frame" in rows[0]:
        return rows
    frames: dict[str, Record] = defaultdict(lambda: {"freeze_frame": []})
    for row in rows:
        frame = frames[row.get("id") or row.get("event_uuid", "")]
        frame["visible_area"] = row.get("visible_area")
        frame["freeze_frame"].append(row)
    return [frame | {"event_uuid": event_id} for event_id, frame in frames.items()]


def match_of(fixture: Fixture, events: list[Record], frames: list[Record] | None) -> Match:
    records = {"events": [_event(_plain(row)) for row in events]}
    if frames is not None:
        records["three-sixty"] = _frames([_plain(row) for row in frames])

    def load(kind: str) -> ParsedFile:
        if kind not in records:
            raise MissingFileError(f"no {kind} were given")
        name = "the events given" if kind == "events" else "the frames given"
        return ParsedFile(parse(msgspec.json.encode(records[kind], enc_hook=str), kind, name), name, "")

    return read_files(fixture, (2, 2), load)

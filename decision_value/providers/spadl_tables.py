"""A socceraction SPADL table as a `Match`."""

import math
from typing import Any

import polars as pl

from decision_value import deferred
from decision_value.errors import BadFileError
from decision_value.football.match import Fixture, Match
from decision_value.providers.assembly import assemble
from decision_value.providers.base import own_id
from decision_value.providers.recorded import Player, Recorded, Team, TeamSheet, touches

_NAME = "the SPADL table given"


def _text(value: Any) -> str:
    """An id, whose column pandas may have made one of floats."""
    return str(value).removesuffix(".0")


def _our_id(kind: str, text: str) -> int:
    """A table's own numbers are kept, so that the result joins back to it."""
    return int(text) if text.isdecimal() else own_id("spadl", kind, text)


def _touch(number: int, row: dict[str, Any]) -> dict[str, Any]:
    kind, part, event = deferred.name_of("type", row), deferred.name_of("bodypart", row), row.get("original_event_id")
    has_id = event is not None and not (isinstance(event, float) and math.isnan(event))
    moves_the_ball = kind not in ("clearance", "take_on")
    return {
        "action_id": row.get("action_id"),
        "event_id": str(event).lower() if has_id else f"action-{number}",
        "period": int(row["period_id"]),
        "seconds": float(row["time_seconds"]),
        "provider_team_id": _text(row["team_id"]),
        "provider_player_id": _text(row["player_id"]),
        "type_name": kind,
        "result_name": deferred.name_of("result", row),
        "height": "high" if kind.endswith("_crossed") else None,
        "body_part": next((name for name in ("head", "foot") if part.startswith(name)), "other"),
        "x": row["start_x"],
        "y": row["start_y"],
        "end_x": row["end_x"] if moves_the_ball else None,
        "end_y": row["end_y"] if moves_the_ball else None,
    }


def match_of_spadl(rows: list[dict[str, Any]], fixture: Fixture) -> Match:
    """From a table with SPADL's ids or its names, whichever way the teams are turned."""
    try:
        table = touches([_touch(number, row) for number, row in enumerate(rows)]).fill_nan(None)
    except (KeyError, IndexError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise BadFileError(f"{_NAME}: a row is not SPADL ({error!r})") from None
    if len(teams := table["provider_team_id"].unique(maintain_order=True).to_list()) != 2:
        raise BadFileError(f"{_NAME}: holds {len(teams)} teams, not two")
    players = [Player(_text(row["team_id"]), _text(row["player_id"]), row.get("player_name") or "") for row in rows]
    sheet = TeamSheet(Team(teams[0], teams[0]), Team(teams[1], teams[1]), players)
    return assemble(Recorded("SPADL", _NAME, sheet, table, len(rows), frozenset()), fixture, our_id=_our_id)

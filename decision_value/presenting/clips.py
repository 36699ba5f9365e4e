"""Moves as clips for the video analyst: where each starts and ends in the video."""

import polars as pl

from decision_value.presenting.wording import MATCH_TIME

Offsets = dict[tuple[int | None, int], float]  # by match, or None for any, and period: its start in the video
LEAD = 5.0  # seconds, before a move and after it
COLUMNS = [
    *("match_id", "date", "period", "clock", "start", "end", "team_name", "opponent", "known_as", "verdict", "type"),
    *("restart", "outcome", "zone", "dv", "advantage", "regret", "explanation", "move", "event_id"),
    *("cause", "cost", "value_added", "player_id"),
]


def period_lengths(decisions: pl.DataFrame) -> pl.DataFrame:
    return decisions.group_by("match_id", "period").agg(pl.max("seconds")).sort("match_id", "period")


def spans(moves: pl.DataFrame, lead_in: float, lead_out: float) -> pl.DataFrame:
    """Add each clip's `start` and `end`, in seconds from its period's kick-off."""
    return moves.with_columns(
        clock=MATCH_TIME,
        start=pl.col("start_seconds") - lead_in,
        end=pl.max_horizontal("seconds", "start_seconds") + lead_out,
    )


def _period_starts(decisions: pl.DataFrame, offsets: Offsets) -> pl.DataFrame:
    """A period with no offset of its own follows straight on from the one before."""
    rows = []
    ends: dict[int, float] = {}
    for match_id, period, length in period_lengths(decisions).rows():
        start = offsets.get((match_id, period), offsets.get((None, period), ends.get(match_id, 0.0)))
        ends[match_id] = start + length
        rows.append((match_id, period, start))
    return pl.DataFrame(rows, {"match_id": pl.Int64, "period": pl.Int64, "offset": pl.Float64}, orient="row")


def clip_table(
    moves: pl.DataFrame, decisions: pl.DataFrame, offsets: Offsets, lead_in: float = LEAD, lead_out: float = LEAD
) -> pl.DataFrame:
    """One row per move, in order, with its `start` and `end` in the video. `decisions` are those matches' whole."""
    table = moves.unique(["match_id", "move"]).join(_period_starts(decisions, offsets), on=["match_id", "period"])
    table = spans(table, lead_in, lead_out).with_columns((pl.col("start", "end") + pl.col("offset")).clip(0).round(2))
    return table.sort("date", "match_id", "move").select(COLUMNS)

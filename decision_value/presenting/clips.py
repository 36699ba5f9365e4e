"""Moves as clips for the video analyst: where each starts and ends in the video."""

import polars as pl

Offsets = dict[tuple[int | None, int], float]  # by match, or None for any, and period: its start in the video
COLUMNS = [
    *("match_id", "date", "period", "clock", "start", "end", "team_name", "opponent", "known_as", "verdict", "type"),
    *("restart", "outcome", "zone", "dv", "advantage", "regret", "explanation", "move", "event_id"),
    *("cause", "cost", "value_added", "player_id"),
]


def _period_starts(decisions: pl.DataFrame, offsets: Offsets) -> pl.DataFrame:
    """A period with no offset of its own follows straight on from the one before."""
    rows = []
    ends: dict[int, float] = {}
    lengths = decisions.group_by("match_id", "period").agg(pl.max("seconds")).sort("match_id", "period")
    for match_id, period, length in lengths.rows():
        start = offsets.get((match_id, period), offsets.get((None, period), ends.get(match_id, 0.0)))
        ends[match_id] = start + length
        rows.append((match_id, period, start))
    return pl.DataFrame(rows, {"match_id": pl.Int64, "period": pl.Int64, "offset": pl.Float64}, orient="row")


def clip_table(
    moves: pl.DataFrame, decisions: pl.DataFrame, offsets: Offsets, lead_in: float = 5, lead_out: float = 5
) -> pl.DataFrame:
    """One row per move, in order, with its `start` and `end` in the video. `decisions` are those matches' whole."""
    table = moves.unique(["match_id", "move"]).join(_period_starts(decisions, offsets), on=["match_id", "period"])
    table = table.with_columns(
        start=(pl.col("offset") + pl.col("start_seconds") - lead_in).clip(0).round(2),
        end=(pl.col("offset") + pl.max_horizontal("seconds", "start_seconds") + lead_out).clip(0).round(2),
    )
    return table.sort("date", "match_id", "move").select(COLUMNS)

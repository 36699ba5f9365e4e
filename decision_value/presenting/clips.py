"""Moves as clips for the video analyst: CSV, or Sportscode's XML."""

import io
import re
from datetime import timedelta

import polars as pl

Offsets = dict[tuple[int | None, int], float]  # by match, or None for any, and period: its start in the video
COLUMNS = [
    *("match_id", "date", "period", "clock", "start", "end", "team_name", "opponent", "known_as", "verdict", "type"),
    *("restart", "outcome", "zone", "dv", "advantage", "regret", "explanation", "move", "event_id"),
    *("cause", "cost", "value_added", "player_id"),
]
_LABELS = {
    "Team": "team_name",
    "Opponent": "opponent",
    "Match": "match_id",
    "Clock": "clock",
    "Verdict": "verdict",
    "Cause": "cause",
    "Action": "type",
    "Outcome": "outcome",
    "Zone": "zone",
    "Why": "explanation",
}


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


def _text(value: object) -> str:
    """XML cannot hold control characters."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", str(value))


def _codes(clips: pl.DataFrame) -> pl.Series:
    """Each clip's player by name. Namesakes are told apart by their team and, within one team, by their id."""
    code = pl.col("known_as")
    for mark in ("team_name", "player_id"):
        clips = clips.with_columns(
            known_as=pl.when(pl.col("player_id").n_unique().over(code) > 1)
            .then(pl.format("{} ({})", code, mark))
            .otherwise(code)
        )
    return clips["known_as"]


def sportscode_xml(clips: pl.DataFrame, simulated: bool = False) -> bytes:
    """Each player is a code, and so a row of the timeline."""
    from kloppy.domain import Code, CodeDataset, DatasetFlag, Metadata, Orientation, Period, Provider
    from kloppy.infra.serializers.code.sportscode import SportsCodeOutputs, SportsCodeSerializer

    video = Period(1, timedelta(0), timedelta(seconds=max(clips["end"], default=0)))
    codes = [
        Code(
            period=video,
            code_id=str(number),
            code=_text(code),
            timestamp=timedelta(seconds=row["start"]),
            end_timestamp=timedelta(seconds=row["end"]),
            labels={group: _text(row[name]) for group, name in _LABELS.items() if row[name] is not None}
            | ({"Data": "simulated"} if simulated else {}),
            ball_state=None,
            ball_owning_team=None,
            statistics=[],
        )
        for number, (code, row) in enumerate(zip(_codes(clips), clips.rows(named=True), strict=True), 1)
    ]
    about = Metadata(
        teams=[],
        periods=[video],
        pitch_dimensions=None,
        orientation=Orientation.NOT_SET,
        flags=DatasetFlag(0),
        provider=Provider.OTHER,
        coordinate_system=None,
    )
    buffer = io.BytesIO()
    SportsCodeSerializer().serialize(CodeDataset(metadata=about, records=codes), SportsCodeOutputs(buffer))
    return buffer.getvalue()

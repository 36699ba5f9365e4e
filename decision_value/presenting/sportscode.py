"""Clips as Sportscode's XML."""

import io
import re
from datetime import timedelta

import polars as pl
from kloppy.domain import Code, CodeDataset, DatasetFlag, Metadata, Orientation, Period, Provider
from kloppy.infra.serializers.code.sportscode import SportsCodeOutputs, SportsCodeSerializer

LABELS = {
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


def _text(value: object) -> str:
    """XML cannot hold control characters."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", str(value))


def codes(clips: pl.DataFrame) -> pl.Series:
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
    video = Period(1, timedelta(0), timedelta(seconds=max(clips["end"], default=0)))
    instances = [
        Code(
            period=video,
            code_id=str(number),
            code=_text(code),
            timestamp=timedelta(seconds=row["start"]),
            end_timestamp=timedelta(seconds=row["end"]),
            labels={group: _text(row[name]) for group, name in LABELS.items() if row[name] is not None}
            | ({"Data": "simulated"} if simulated else {}),
            ball_state=None,
            ball_owning_team=None,
            statistics=[],
        )
        for number, (code, row) in enumerate(zip(codes(clips), clips.rows(named=True), strict=True), 1)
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
    SportsCodeSerializer().serialize(CodeDataset(metadata=about, records=instances), SportsCodeOutputs(buffer))
    return buffer.getvalue()

"""Tables over all matches. They are written a piece at a time, and made again only for the seasons that changed."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl
import pyarrow.parquet as pq

from decision_value import files
from decision_value.pipeline.step import Output, Step
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings.standings import SEASON
from decision_value.settings import SeasonKey, season_label
from decision_value.store.records import Record
from decision_value.store.schemas import SCHEMAS
from decision_value.store.snapshots import WORKINGS

Pieces = pl.DataFrame | Iterable[pl.DataFrame]


class Written(NamedTuple):
    """A table as Parquet, and a digest of each season's rows."""

    data: bytes
    rows: int
    seasons: dict[str, int]


def tables(**named: Pieces) -> Output:
    """A summary step's output. A long table may come in pieces, each of whole matches."""
    return Output({f"{name}.parquet": table for name, table in named.items()})


def write_table(name: str, content: Pieces, version: str) -> Written:
    """Each piece is stamped with the model version and held to the table's schema, unless it is only workings."""
    buffer, writer, rows, digests = io.BytesIO(), None, 0, Counter[str]()
    for piece in [content] if isinstance(content, pl.DataFrame) else content:
        if not name.endswith(WORKINGS):
            piece = SCHEMAS[name].conform(name, piece.with_columns(model_version=pl.lit(version)))
        arrow, text = piece.to_arrow(), piece.select(pl.selectors.string()).columns
        writer = writer or pq.ParquetWriter(
            buffer, arrow.schema, compression="zstd", use_dictionary=text, write_statistics=[*SEASON, "match_id"]
        )
        writer.write_table(arrow)
        rows += len(piece)
        if set(SEASON) <= set(piece.columns):
            hashes = piece.select(*SEASON, hash=(piece.hash_rows() // 2**24).cast(pl.Int64))
            for competition, season, digest in hashes.group_by(SEASON).sum().rows():
                digests[season_label((competition, season))] += digest
    if writer:
        writer.close()
    return Written(buffer.getvalue(), rows, dict(sorted(digests.items())))


def _build_season(step: Step, season: Workspace) -> Output:
    return step.build(replace(season, reader=step))


def build_by_season(step: Step, work: Workspace, keys: dict[SeasonKey, str], before: Record | None) -> Output:
    """Build the seasons whose `keys` are not those of the record `before`, and take the others' rows from its files."""
    due = [season for season, key in keys.items() if not before or before.season_keys.get(season_label(season)) != key]
    views = [work.in_season(season) for season in due]
    built = dict(zip(due, work.map(partial(_build_season, step), views), strict=True))
    stored = list(before.files) if before and len(due) < len(keys) else []
    folder = work.artefact(step).folder

    def pieces(name: str) -> Iterator[pl.DataFrame]:
        for season in keys:
            if season in built and name in built[season].files:
                yield built[season].files[name]
            elif season not in built and name in stored:
                yield files.read_table(folder / name, season=season)

    def by_label(name: str) -> dict[str, object]:
        earlier = files.read_json(folder / name) if name in stored else {}
        return {
            season_label(season): built[season].files.get(name)
            if season in built
            else earlier.get(season_label(season))
            for season in keys
        }

    names = dict.fromkeys([*stored, *(name for output in built.values() for name in output.files)])
    return Output(
        {name: pieces(name) if name.endswith(".parquet") else by_label(name) for name in names},
        {"rows": 0, "seasons_made": ", ".join(map(season_label, due))},
    )

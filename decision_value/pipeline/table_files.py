"""A summary's tables on their way to disk, a piece at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from decision_value import files
from decision_value.ratings.standings import SEASON
from decision_value.settings import SeasonKey, season_label
from decision_value.store.schemas import SCHEMAS
from decision_value.store.snapshots import WORKINGS

Pieces = pl.DataFrame | Iterable[pl.DataFrame]


def _season_of(file: pq.ParquetFile, group: int) -> tuple[int, ...]:
    """Of a row group that holds one season."""
    columns = (file.metadata.row_group(group).column(i) for i in range(file.metadata.num_columns))
    least = {column.path_in_schema: column.statistics.min for column in columns if column.path_in_schema in SEASON}
    return tuple(least[name] for name in SEASON)


class TableFiles(ExitStack):
    """Parquet files in a folder, which replace those of the same names when the `with` block ends."""

    def __init__(self, folder: Path, stamps: dict[str, str]) -> None:
        """`stamps` are the constant columns, for each table that declares them."""
        super().__init__()
        self.folder, self.stamps, self.rows = folder, stamps, Counter[str]()
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._hashes: dict[str, Counter[str]] = defaultdict(Counter)  # by season, and then by file

    def _write(self, name: str, rows: pa.Table) -> None:
        if name not in self._writers:
            text = [field.name for field in rows.schema if pa.types.is_large_string(field.type)]
            file = self.enter_context(files.replacing(self.folder / name))
            writer = pq.ParquetWriter(
                file,
                rows.schema,
                compression="zstd",
                use_dictionary=text,
                write_statistics=[*SEASON, "match_id"],
                use_compliant_nested_type=False,  # else a list that is kept comes back under another name
            )
            self._writers[name] = self.enter_context(writer)
        self.rows[name] += len(rows)
        if len(rows):
            self._writers[name].write_table(rows)

    def add(self, name: str, content: Pieces) -> None:
        """Each piece is stamped and held to the table's schema, unless it is only workings."""
        table = name.removesuffix(".parquet")
        for piece in [content] if isinstance(content, pl.DataFrame) else content:
            if not table.endswith(WORKINGS):
                piece = SCHEMAS[table].conform(table, SCHEMAS[table].stamped(piece, self.stamps))
            self._write(name, piece.rechunk().to_arrow())
            if set(SEASON) <= set(piece.columns):
                hashes = piece.select(*SEASON, hash=(piece.hash_rows() // 2**24).cast(pl.Int64))
                for competition, season, total in hashes.group_by(SEASON).sum().rows():
                    self._hashes[season_label((competition, season))][name] += total

    def keep(self, name: str, season: SeasonKey) -> None:
        """Take a season's rows over from the file that is being replaced, which was written season by season."""
        with (self.folder / name).open("rb") as opened:
            file = pq.ParquetFile(opened)
            self._write(name, file.schema_arrow.empty_table())
            for group in range(file.num_row_groups):
                if _season_of(file, group) == season:
                    self._write(name, file.read_row_group(group))

    @property
    def digests(self) -> dict[str, str]:
        """Of each season's rows that were added."""
        return {label: files.fingerprint(dict(hashes)) for label, hashes in self._hashes.items()}

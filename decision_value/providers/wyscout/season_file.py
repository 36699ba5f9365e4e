"""A file of Wyscout's public data set, and one match's events from the file that holds its whole competition's."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl
from filelock import FileLock

from decision_value import files
from decision_value.errors import BadFileError
from decision_value.json_files import check_size, decode, read_limited, read_member
from decision_value.providers.wyscout import version_2

# Of one file, packed or unpacked. A league's events hold under 200 MB, and 15 million values.
SEASON_BYTES, SEASON_VALUES = 400 * 2**20, 25_000_000
SEASON_EVENTS = 2_000_000  # a league has 650,000
_AT_ONCE = 20_000  # events that are parsed at a time


class File(NamedTuple):
    """A file of the data set, which may be a `member` of a zip."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return str(self.path / self.member)

    def read(self) -> bytes:
        if not self.member:
            return read_limited(self.path, SEASON_BYTES)
        try:
            with zipfile.ZipFile(self.path) as archive:
                check_size(archive.getinfo(self.member).file_size, str(self), SEASON_BYTES)
                return read_member(archive, archive.getinfo(self.member))
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise BadFileError(f"{self}: cannot be read, or is cut short: {error}") from None


class _Object(msgspec.Struct, gc=False):
    """Any JSON object, of which nothing is kept."""


def _entries(data: bytes, name: str) -> list[msgspec.Raw]:
    """A file's events, unparsed. They are counted first, since millions of empty ones would fill the memory."""
    if len(decode(data, list[_Object], name, SEASON_VALUES)) > SEASON_EVENTS:
        raise BadFileError(f"{name}: holds more than the limit of {SEASON_EVENTS:,} events")
    return decode(data, list[msgspec.Raw], name, SEASON_VALUES)


def _columns(data: bytes, name: str) -> pl.DataFrame:
    raw = _entries(data, name)
    chunks = (b"[%s]" % b",".join(raw[start : start + _AT_ONCE]) for start in range(0, len(raw) or 1, _AT_ONCE))
    events = (decode(chunk, list[version_2.Event], name) for chunk in chunks)
    return pl.concat(map(version_2.columns, events)).sort("match", maintain_order=True)


@dataclass
class SeasonEvents:
    """A competition's events, kept in `folder` as Parquet, from which one match is read in milliseconds."""

    file: File
    folder: Path

    @property
    def edition(self) -> str:
        """Changes whenever the file does."""
        return files.fingerprint([str(self.file), files.stamp(self.file.path), version_2.LAYOUT])[:12]

    @property
    def _history(self) -> Path:
        """Holds a digest of each match's events, and the edition that brought them."""
        return self.folder.with_suffix(".json")

    def _convert(self, target: Path) -> dict[str, str]:
        try:
            data = self.file.read()
            table = _columns(data, str(self.file))
        except BadFileError as error:
            return {"fault": str(error)}
        with files.replacing(target) as file:
            table.write_parquet(file, row_group_size=4000)
        history, known = {}, files.read_json(self._history, {})
        for (match_id,), rows in table.select("match", hash=table.hash_rows()).group_by("match", maintain_order=True):
            digest = files.checksum(rows["hash"].to_numpy().tobytes())
            before, since = known.get(str(match_id), ("", ""))
            history[str(match_id)] = digest, since if digest == before else target.stem
        files.write_json(self._history, history)
        return {"sha256": files.checksum(data)}

    def _converted(self) -> tuple[Path, dict[str, str]]:
        """The Parquet file, with the source's `sha256` or the `fault` for which there is none."""
        table = self.folder / f"{self.edition}.parquet"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):
            about = files.read_json(table.with_suffix(".json"), {})
            if not (about.get("fault") or (about and table.exists())):
                for outdated in self.folder.iterdir():
                    outdated.unlink()
                files.write_json(table.with_suffix(".json"), about := self._convert(table))
        return table, about

    def unchanged_since(self) -> dict[str, str]:
        """By match id, the edition that brought its events, so that correcting one match outdates no other.

        Empty where the file has never been read, or cannot be now.
        """
        if not self._history.exists() or "fault" in self._converted()[1]:
            return {}
        return {match_id: since for match_id, (_, since) in files.read_json(self._history, {}).items()}

    def of_match(self, match_id: int) -> tuple[pl.DataFrame, dict[str, str]]:
        """Its `version_2.columns`, and which file they are from."""
        table, about = self._converted()
        if "fault" in about:
            raise BadFileError(about["fault"])
        with table.open("rb") as opened:
            return pl.scan_parquet(opened).filter(match=match_id).collect(), {"file": str(self.file)} | about

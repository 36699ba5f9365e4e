"""Artefacts: a few files, and the record of what made them. The record decides what is up to date."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from decision_value import files
from decision_value.football.match import Status
from decision_value.store.checksums import has_checksum

LIBRARY = Path(__file__).parents[1]
# The step that reads a match from its source. Its record says whether the match is usable.
READING, READING_REVISION = "raw_match", 6


class Record(msgspec.Struct, dict=True):
    """What one step made, and from what. It is written after its files, so it vouches for whole files."""

    step: str
    key: str  # fingerprint of everything that the step read
    files: dict[str, str]  # name → SHA-256
    matches: dict[int, str]  # match id → content hash
    model_version: str
    settings: dict[str, Any]
    code_version: str
    metadata: dict[str, Any] = msgspec.field(name="facts")  # counts and figures, as Dagster shows them
    status: Status = Status.OK
    reason: str = ""
    revision: int = 0  # of the step
    warning: str = ""  # what is wrong with a match's files, though it is usable
    kept_copy: bool = False  # whether they could not be read, so that its last good copy is used
    retry: bool = False  # whether the source may answer otherwise, though nothing in its listing has changed
    tries: int = 0  # in a row, at a file that the source serves broken
    retry_at: float = 0  # the time before which it is not asked for again
    seasons: dict[str, str] = {}  # a summary's: a digest of each season's rows
    season_keys: dict[str, str] = {}  # of one that is made by season: `key`, for each

    @property
    def is_retry_due(self) -> bool:
        return self.retry and time.time() >= self.retry_at

    @property
    def has_failed(self) -> bool:
        return self.status != Status.OK or self.kept_copy

    @cached_property
    def digest(self) -> str:
        """Changes when, and only when, what later steps can read changes."""
        return files.fingerprint([self.files, sorted(self.matches.items()), self.status, self.reason, self.revision])


@cache
def code_version() -> str:
    """The release, and a hash of the library's source."""
    source = [path.read_text(encoding="utf-8") for path in sorted(LIBRARY.rglob("*.py"))]
    return f"{metadata.version('decision-value')}+{files.fingerprint(source)[:10]}"


@dataclass(frozen=True)
class Artefact:
    """The files of one step in one folder."""

    folder: Path
    step: str

    @cached_property
    def record_path(self) -> Path:
        return self.folder / f"{self.step}.record.json"

    def record(self) -> Record | None:
        """None where the step has not finished, or its record is damaged."""
        try:
            return files.parse(self.record_path, Record)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def intact(self, record: Record) -> bool:
        """Whether every file is as it was written."""
        return all(has_checksum(self.folder / name, expected) for name, expected in record.files.items())

    def write(self, record: Record, contents: dict[str, bytes]) -> None:
        """Store the files that changed, drop those that the step no longer makes, then commit the record."""
        before = self.record()
        for name, data in contents.items():
            if not has_checksum(self.folder / name, record.files[name]):
                files.write_bytes(self.folder / name, data)
        if dropped := set(before.files if before else ()) - set(record.files):
            others = (other for other in records_in(self.folder) if other.step != self.step)
            for name in dropped.difference(*(other.files for other in others)):  # another step may make it now
                (self.folder / name).unlink(missing_ok=True)
        files.write_bytes(self.record_path, msgspec.json.encode(record))


def records_in(folder: Path) -> Iterator[Record]:
    """The finished steps of a folder."""
    for path in sorted(folder.glob("*.record.json")):
        if record := Artefact(folder, path.name.removesuffix(".record.json")).record():
            yield record

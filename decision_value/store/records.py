"""Artefacts: a few files, and the record of what made them. The record decides what is up to date."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from decision_value.pitch import Array
from decision_value.store import files


class Record(msgspec.Struct, dict=True):
    """Written after the files that it describes, so a record vouches for whole files."""

    step: str
    key: str  # fingerprint of everything that the step read
    files: dict[str, str]  # name → SHA-256
    matches: dict[int, str]  # match id → content hash
    model_version: str
    settings: dict[str, Any]
    code_version: str
    facts: dict[str, Any]
    status: str = "ok"
    reason: str = ""

    @cached_property
    def digest(self) -> str:
        """Changes when, and only when, what later steps can read changes."""
        return files.fingerprint([self.files, sorted(self.matches.items()), self.status, self.reason])


@files.until_changed
def _parse(path: Path) -> Record:
    return msgspec.json.decode(path.read_bytes(), type=Record)


@dataclass
class Product:
    """What a step made. A file's content is a table, named arrays (.npz), a JSON value or bytes."""

    files: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    matches: dict[int, str] | None = None  # where these are not simply the matches of its inputs
    status: str = "ok"
    reason: str = ""


@cache
def code_version() -> str:
    """The release, and a hash of the library's source."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{metadata.version('decision-value')}+{digest.hexdigest()[:10]}"


@dataclass(frozen=True)
class Artefact:
    """The files of one step in one folder."""

    folder: Path
    step: str

    @property
    def record_path(self) -> Path:
        return self.folder / f"{self.step}.record.json"

    def record(self) -> Record | None:
        """None where the step has not finished, or its record is damaged."""
        try:
            return _parse(self.record_path)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def intact(self, record: Record) -> bool:
        """Whether every file is as it was written."""
        paths = {self.folder / name: expected for name, expected in record.files.items()}
        return all(path.is_file() and files.file_hash(path) == expected for path, expected in paths.items())

    def write(self, product: Product, key: str, version: str, settings: dict[str, Any]) -> Record:
        """Store the files, drop those that the step no longer makes, then commit the record."""
        before, hashes = self.record(), {}
        for name, content in product.files.items():
            data = _encode(name, content)
            files.write_bytes(self.folder / name, data)
            hashes[name] = hashlib.sha256(data).hexdigest()
        for name in set(before.files if before else ()) - set(hashes):
            (self.folder / name).unlink(missing_ok=True)
        record = Record(
            self.step, key, hashes, product.matches or {}, version, settings, code_version(), product.facts,
            product.status, product.reason,
        )  # fmt: skip
        files.write_bytes(self.record_path, msgspec.json.encode(record))
        return record


def records_in(folder: Path) -> Iterator[tuple[Artefact, Record]]:
    """The finished steps of a folder."""
    for path in sorted(folder.glob("*.record.json")):
        artefact = Artefact(folder, path.name.removesuffix(".record.json"))
        if record := artefact.record():
            yield artefact, record


def _encode(name: str, content: bytes | pl.DataFrame | dict[str, Array] | Any) -> bytes:
    if isinstance(content, bytes):
        return content
    if isinstance(content, pl.DataFrame):
        return files.table_bytes(content)
    return files.arrays_bytes(content) if name.endswith(".npz") else files.json_bytes(content)

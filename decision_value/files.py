"""Atomic writes, files that are kept twice, and content hashes."""

import hashlib
import io
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np
import polars as pl

from decision_value.errors import StoreError
from decision_value.pitch import Array

PARTIAL_PATTERN = "." + "[0-9a-f]" * 32 + ".partial"  # of `partial_beside`'s names, and of nobody else's
MOST_REMEMBERED = 2**16  # parsed files
T = TypeVar("T")


def partial_beside(path: Path) -> Path:
    """A name under which a file or folder is written before it is renamed to `path`."""
    return path.with_name(f".{uuid.uuid4().hex}.partial")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` in one step once it is whole, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(path)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    """An identical file is left untouched."""
    if not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data):
        with replacing(path) as file:
            file.write(data)


def copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, replacing(target) as file:
        shutil.copyfileobj(original, file, 2**20)


def link(source: Path, target: Path) -> None:
    """Give a file a second name, or copy it where the volume has no hard links."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


def json_bytes(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1)


def table_bytes(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def arrays_bytes(arrays: dict[str, Array]) -> bytes:
    """Named arrays as a compressed .npz."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json_bytes(value))


def read_json(path: Path, default: Any = None) -> Any:
    """The content of a file that can be made again, or `default` where it is absent or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def until_changed(read: Callable[..., T]) -> Callable[..., T]:
    """`read(path, ...)`, remembered while the file stays as it is. Callers share the result, and must not change it.

    Every match's step consults files that list all matches, so parsing them each time would cost their number squared.
    """

    remembered: dict[tuple[Any, ...], tuple[tuple[int, ...], T]] = {}

    def current(path: Path, *more: Any) -> T:
        key, now = (str(path), *more), stamp(path)
        if (known := remembered.get(key)) is None or known[0] != now:
            if len(remembered) > MOST_REMEMBERED:
                remembered.clear()
            known = remembered[key] = now, read(path, *more)
        return known[1]

    return current


@until_changed
def parse(path: Path, kind: Any) -> Any:
    """A JSON file of the store as `kind`."""
    return msgspec.json.decode(path.read_bytes(), type=kind)


def spare_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.spare")


def write_twice(path: Path, value: Any) -> None:
    """Write JSON that nothing could make again, with a spare copy beside it."""
    write_json(spare_of(path), value)
    write_json(path, value)


def read_either(path: Path, kind: Any) -> Any:
    """What `write_twice` wrote, from the spare if the file is damaged or gone. None where neither exists."""
    damage = None
    for one in (path, spare_of(path)):
        try:
            return parse(one, kind)
        except FileNotFoundError:
            continue
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            damage = damage or error
    if damage:
        raise StoreError(f"{path} is damaged ({damage}), and has no sound spare. Restore it from a backup.")
    return None


def read_arrays(file: Path | io.BytesIO) -> dict[str, Array]:
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def read_table(path: Path, columns: list[str] | None = None, season: tuple[int, int] | None = None) -> pl.DataFrame:
    """These columns, or all; of one season's rows, or of all."""
    # Polars would read a home's name as a pattern or an address, so it is handed the open file.
    with path.open("rb") as file:
        if season is None and columns is None:
            return pl.read_parquet(file)
        rows = pl.scan_parquet(file)
        rows = rows.filter(competition_id=season[0], season_id=season[1]) if season else rows
        return rows.select(columns or pl.all()).collect()


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Any) -> str:
    """SHA-256 of any value that can be written as JSON."""
    return checksum(json.dumps(msgspec.to_builtins(value, str_keys=True), sort_keys=True).encode())

"""Atomic writes and content hashes."""

import hashlib
import io
import json
import os
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from decision_value.errors import StoreError
from decision_value.pitch import Array

PARTIAL = ".partial"
T = TypeVar("T")


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that no reader sees half of it. An identical file is left untouched."""
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode()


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
    """The file's content, or `default` where there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
    except ValueError as error:
        raise StoreError(f"{path} is damaged ({error}). Restore it from a backup, or delete it.") from None


def until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """`read`, remembered while the file stays as it is. Callers share the result, and must not change it.

    Every match's step consults files that list all matches, so parsing them each time would cost their number squared.
    """

    @lru_cache(maxsize=32)
    def remembered(path: Path, stamp: tuple[int, int, int]) -> T:
        return read(path)

    def current(path: Path) -> T:
        stat = path.stat()
        return remembered(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))

    return current


def read_arrays(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def read_table(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    # A home's path may hold brackets or stars, which are no pattern.
    return pl.read_parquet(path, columns=columns, glob=False)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """SHA-256 of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()

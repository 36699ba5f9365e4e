"""From a file's bytes to checked records, within stated limits."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import numpy as np

from decision_value.errors import BadFileError

MAX_BYTES = 100 * 2**20  # packed or unpacked; the largest real files hold about 15 MB
MAX_DEPTH = 32  # real files nest 7 deep
MAX_VALUES = 4_000_000  # each takes tens of bytes once it is parsed; the largest real files hold about a million

MAX_EVENTS = 50_000  # of a match
MAX_AREA_CORNERS = 64  # of a camera's view

# Ids become folder names, so they are whole numbers and nothing else.
Id = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Coordinate = Annotated[float, msgspec.Meta(ge=-10_000, le=10_000)]

OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def opened(file: io.BufferedReader) -> IO[bytes]:
    """The file's content, unpacked if it is gzip, bzip2 or xz."""
    start = file.peek(8)
    return next((opener(file) for magic, opener in OPENERS.items() if start.startswith(magic)), file)


def read_limited(path: Path, limit: int | None = None) -> bytes:
    """The unpacked content of a file, of at most `limit` bytes, or `MAX_BYTES`."""
    limit, chunks, size = limit or MAX_BYTES, [], 0
    try:
        check_size(path.stat().st_size, str(path), limit)
        with path.open("rb") as raw, opened(raw) as file:
            while chunk := file.read(min(2**24, limit + 1 - size)):
                check_size(size := size + len(chunk), str(path), limit)
                chunks.append(chunk)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadFileError(f"{path}: cannot be read, or is cut short: {error}") from None
    return b"".join(chunks)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the size that the member states. zipfile unpacks bzip2 and LZMA whole, whatever it is asked for."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{member.filename!r} is packed by another method than deflate; zip it the usual way")
    with archive.open(member) as file:
        return file.read(member.file_size)


def count_values(text: bytes) -> int:
    """About how many values a JSON text holds, and never fewer, without parsing it."""
    return sum(map(text.count, (b",", b"[", b"{")))


def check_values(count: int, name: str, limit: int) -> None:
    if count > limit:
        raise BadFileError(f"{name}: holds more than the limit of {limit:,} values")


def check_size(size: int, name: str, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise BadFileError(f"{name}: larger than the limit of {limit // 2**20} MB, packed or unpacked")


def depth_steps(text: bytes) -> np.ndarray:
    """The depth of a JSON text's arrays and objects after each bracket, without parsing it."""
    bare = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    marks = np.frombuffer(bare.translate(None, _NOT_STRUCTURE).replace(b'""', b""), dtype=np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~quotes & ~np.logical_xor.accumulate(quotes)]
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    return np.cumsum(steps, dtype=np.int32)


def nesting_depth(text: bytes) -> int:
    return int(depth_steps(text).max(initial=0))


def decode(data: bytes, kind: Any, name: str, most_values: int = MAX_VALUES) -> Any:
    """Parse JSON into `kind`. Every refusal names the file and the cause."""
    check_values(count_values(data), name, most_values)
    try:
        text = data.decode(json.detect_encoding(data)).encode()
    except UnicodeError as error:
        raise BadFileError(f"{name}: not Unicode text; save it as UTF-8 ({error})") from None
    if nesting_depth(text) > MAX_DEPTH:
        raise BadFileError(f"{name}: nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadFileError(f"{name}: not in the expected format, or past a limit: {error}") from None
    except msgspec.DecodeError as error:
        raise BadFileError(f"{name}: {_diagnose(text)} ({error})") from None


def _diagnose(text: bytes) -> str:
    if b"\0" in text:
        return "holds NUL bytes"
    if not text.strip():
        return "is empty"
    if text.lstrip().startswith(b"<"):
        return "is an HTML page, not JSON"
    return "is not valid JSON" if text.rstrip().endswith(b"]") else "is cut short, or is not valid JSON"

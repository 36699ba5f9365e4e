"""From a file's bytes to checked records, within stated limits."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from decision_value.errors import BadFileError

MAX_BYTES = 100 * 2**20  # packed or unpacked; the largest real files hold about 15 MB
MAX_DEPTH = 32  # real files nest 7 deep

MAX_AREA_CORNERS = 64  # of a camera's view

# Ids become folder names, so they are whole numbers and nothing else.
Id = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Coordinate = Annotated[float, msgspec.Meta(ge=-10_000, le=10_000)]

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def read_limited(path: Path) -> bytes:
    """The unpacked content of a .json or .json.gz file."""
    try:
        check_size(path.stat().st_size, str(path))
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadFileError(f"{path}: cannot be read, or is cut short: {error}") from None
    check_size(len(data), str(path))
    return data


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise BadFileError(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MB, packed or unpacked")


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


def decode(data: bytes, kind: Any, name: str) -> Any:
    """Parse JSON into `kind`. Every refusal names the file and the cause."""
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

"""Checksums of stored files. One whose size and time are as they were when it was last hashed is not read again."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG

import msgspec

from decision_value import files

Hashed = dict[str, tuple[int, int, int, str]]  # path → inode, size, time of change, and SHA-256
_hashed: Hashed = {}


def checksum_of(path: Path) -> str:
    """Empty where there is no such file."""
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    if not S_ISREG(stat.st_mode):
        return ""
    stamp, known = (stat.st_ino, stat.st_size, stat.st_mtime_ns), _hashed.get(str(path))
    if known is None or known[:3] != stamp:
        with path.open("rb") as file:
            known = _hashed[str(path)] = (*stamp, hashlib.file_digest(file, "sha256").hexdigest())
    return known[3]


def has_checksum(path: Path, expected: str) -> bool:
    return bool(expected) and checksum_of(path) == expected


@contextmanager
def kept_between_runs(root: Path, verify: bool) -> Iterator[None]:
    """Start from what earlier runs hashed under `root`, or with `verify` from nothing, and leave it for the next."""
    path, prefix = root / "cache" / "checksums.json", f"{root}{os.sep}"
    try:
        earlier = {} if verify else msgspec.json.decode(path.read_bytes(), type=Hashed)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        earlier = {}
    _hashed.clear()
    _hashed.update(earlier)
    yield
    kept = {name: known for name, known in _hashed.items() if name.startswith(prefix)}
    if kept != earlier:
        files.write_bytes(path, msgspec.json.encode({name: kept[name] for name in kept if Path(name).exists()}))

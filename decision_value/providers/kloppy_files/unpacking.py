"""Files for kloppy: unpacked within limits, and checked before any parser of its sees them."""

import bz2
import codecs
import gzip
import hashlib
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from decision_value.errors import BadFileError, MissingFileError
from decision_value.json_files import MAX_BYTES, MAX_DEPTH, depth_steps

EVENT_BYTES = MAX_BYTES
TRACKING_BYTES = 2 * 2**30  # a full match at 30 Hz holds under 1 GB
LINE_BYTES = 400 * 2**20
KEPT_RATE = 5  # frames a second, which is enough for places and speeds
_CHUNK = 2**22
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_PFF_TIME = re.compile(rb'"periodElapsedTime":\s*(-?[\d.]+)')


def _chunks(path: Path, limit: int) -> Iterator[bytes]:
    """The unpacked content in pieces that end with a line, without a byte-order mark."""
    with path.open("rb") as raw:
        start, size = raw.peek(8), 0
        file = next((opener(raw) for magic, opener in _OPENERS.items() if start.startswith(magic)), raw)
        while chunk := file.read(_CHUNK):
            chunk += file.readline(min(LINE_BYTES, limit))
            if not size and chunk.startswith(tuple(_OPENERS)):
                raise BadFileError(f"{path}: is packed twice; unpack it once")
            size += len(chunk)
            if size > limit or len(chunk) >= LINE_BYTES:
                passed = limit if size > limit else LINE_BYTES
                raise BadFileError(f"{path}: larger than the limit of {passed // 2**20} MB, unpacked")
            yield chunk.removeprefix(codecs.BOM_UTF8) if size == len(chunk) else chunk


def _thinned(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """PFF's frames at `KEPT_RATE`. kloppy would hold and parse every one of them before it sampled any."""
    last = float("inf")
    for chunk in chunks:
        kept = []
        for line in chunk.splitlines(keepends=True):
            found = _PFF_TIME.search(line)
            if found and not 0 <= float(found[1]) - last < 0.95 / KEPT_RATE:
                kept.append(line)
                last = float(found[1])
            elif not found and line.strip() and b'"periodElapsedTime"' not in line:
                kept.append(line)  # no frame at all, for kloppy to refuse
        yield b"".join(kept)


class _Nesting:
    """Follows how deep a JSON or XML text nests, and refuses XML that could name an outside entity."""

    def __init__(self, path: Path) -> None:
        self.path, self.depth = path, 0
        self.xml: Any = None
        self.started = False

    def _reach(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BadFileError(f"{self.path}: nested deeper than the limit of {MAX_DEPTH} levels")

    def _step(self, by: int) -> None:
        self.depth += by
        self._reach(self.depth)

    def _refuse_doctype(self, *_: object) -> None:
        raise BadFileError(f"{self.path}: declares a DOCTYPE, which could load outside entities. Take it out")

    def feed(self, chunk: bytes) -> None:
        if not self.started and (text := chunk[:1000].translate(None, b"\0\xff\xfe").strip()):
            self.started = True
            if text.startswith(b"<"):
                self.xml = expat.ParserCreate()
                self.xml.StartDoctypeDeclHandler = self._refuse_doctype
                self.xml.StartElementHandler = lambda *_: self._step(1)
                self.xml.EndElementHandler = lambda *_: self._step(-1)
        if self.xml:
            self.xml.Parse(chunk)
        elif len(depths := depth_steps(chunk)):
            self._reach(self.depth + int(depths.max()))
            self.depth += int(depths[-1])


@contextmanager
def unpacked(path: Path, limit: int, thin: bool = False) -> Iterator[tuple[IO[bytes], str]]:
    """The file's checked content, open for reading, and its SHA-256."""
    if not path.is_file():
        raise MissingFileError(f"{path}: no such file")
    nesting, digest = _Nesting(path), hashlib.sha256()
    # Some of kloppy's readers go by the file's extension.
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
    with tempfile.TemporaryDirectory() as folder, (copy := Path(folder) / f"data{suffix}").open("wb") as plain:
        try:
            for chunk in _thinned(_chunks(path, limit)) if thin else _chunks(path, limit):
                nesting.feed(chunk)
                digest.update(chunk)
                plain.write(chunk)
        except expat.ExpatError as error:
            raise BadFileError(f"{path}: is not valid XML ({error})") from None
        except (gzip.BadGzipFile, PermissionError, EOFError, zlib.error, lzma.LZMAError, ValueError) as error:
            raise BadFileError(f"{path}: cannot be read, or is cut short: {error}") from None
        except OSError as error:
            if error.errno:  # the disk's fault, and not the file's
                raise
            raise BadFileError(f"{path}: cannot be read: {error}") from None
        if not plain.tell():
            raise BadFileError(f"{path}: is empty")
        plain.flush()
        with copy.open("rb") as file:
            yield file, digest.hexdigest()

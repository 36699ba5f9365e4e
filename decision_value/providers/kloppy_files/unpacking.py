"""Files for kloppy: unpacked within limits, and checked before any parser of its sees them."""

import codecs
import gzip
import hashlib
import lzma
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.parsers import expat

from decision_value.errors import BadFileError, MissingFileError
from decision_value.json_files import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_VALUES,
    OPENERS,
    check_values,
    count_values,
    depth_steps,
    opened,
)
from decision_value.providers.kloppy_files.thinning import Thinning

EVENT_BYTES = MAX_BYTES
TRACKING_BYTES = 2 * 2**30  # a full match at 30 Hz holds under 1 GB
LINE_BYTES = 400 * 2**20
_CHUNK = 2**22


def _chunks(path: Path, limit: int) -> Iterator[bytes]:
    """The unpacked content in pieces that end with a line, without a byte-order mark."""
    with path.open("rb") as raw:
        file, size = opened(raw), 0
        while chunk := file.read(_CHUNK):
            chunk += file.readline(min(LINE_BYTES, limit))
            if not size and chunk.startswith(tuple(OPENERS)):
                raise BadFileError(f"{path}: is packed twice; unpack it once")
            size += len(chunk)
            if size > limit or len(chunk) >= LINE_BYTES:
                passed = limit if size > limit else LINE_BYTES
                raise BadFileError(f"{path}: larger than the limit of {passed // 2**20} MB, unpacked")
            yield chunk.removeprefix(codecs.BOM_UTF8) if size == len(chunk) else chunk


class _Nesting:
    """Follows a JSON or XML text's depth and count of values, and refuses XML that could name an outside entity."""

    def __init__(self, path: Path, most_values: int) -> None:
        self.path, self.most_values, self.depth, self.values = path, most_values, 0, 0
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
        # lxml gives an element or an attribute several times the memory of a JSON value.
        self.values += 2 * (chunk.count(b"<") + chunk.count(b"=")) if self.xml else count_values(chunk)
        check_values(self.values, str(self.path), self.most_values)
        if self.xml:
            self.xml.Parse(chunk)
        elif len(depths := depth_steps(chunk)):
            self._reach(self.depth + int(depths.max()))
            self.depth += int(depths[-1])


def unpack(path: Path, copy: Path, limit: int, thinning: Thinning | None = None) -> str:
    """Write the file's checked content to `copy`. Returns its SHA-256."""
    if not path.is_file():
        raise MissingFileError(f"{path}: no such file")
    nesting, digest = _Nesting(path, MAX_VALUES * max(limit // MAX_BYTES, 1)), hashlib.sha256()
    with copy.open("wb") as plain:
        try:
            for chunk in (thinning or iter)(_chunks(path, limit)):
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
    return digest.hexdigest()

"""Tracking files cut to the frames that are kept, since kloppy would hold every one before it sampled any."""

import re
from collections.abc import Callable, Iterator

KEPT_RATE = 5  # frames a second, which is enough for places and speeds
Thinning = Callable[[Iterator[bytes]], Iterator[bytes]]  # of a file's chunks, each of whole lines
_SPORTEC_FRAME = re.compile(rb'<Frame\s(?:[^>]*?\s)?N="\d*[1-46-9]"[^>]*/>\s*')


def by_clock(key: bytes, per_second: int = 1) -> Thinning:
    """For a file of one frame a line, at any rate, whose time follows the pattern `key`."""
    has_clock, clock = re.compile(key), re.compile(key + rb"(-?[\d.]+)")

    def thinned(chunks: Iterator[bytes]) -> Iterator[bytes]:
        last = float("inf")
        for chunk in chunks:
            kept = []
            for line in chunk.splitlines(keepends=True):
                if found := clock.search(line):
                    if not 0 <= (now := float(found[1]) / per_second) - last < 0.95 / KEPT_RATE:
                        kept.append(line)
                        last = now
                elif line.strip() and not has_clock.search(line):
                    kept.append(line)  # no frame at all, for kloppy to refuse
            yield b"".join(kept)

    return thinned


def every_fifth_frame(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """For Sportec, which lists each player's frames apart, at 25 a second."""
    return (_SPORTEC_FRAME.sub(b"", chunk) for chunk in chunks)

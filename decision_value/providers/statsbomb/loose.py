"""A folder with just a match's events, frames and line-ups, under any names, as a colleague would mail them."""

import gzip
import re
import zlib
from collections import defaultdict
from pathlib import Path

from decision_value import files
from decision_value.errors import MissingFileError, SettingsError
from decision_value.football.match import Match, Season
from decision_value.json_files import read_limited
from decision_value.providers.base import Listing, Source, own_id, own_season, unread_fixture
from decision_value.providers.statsbomb.convert import ParsedFile, read_files
from decision_value.providers.statsbomb.schema import parse

_HEAD = 20_000  # bytes that show what a file is
# Keys that every file of a kind has near its start. A file is of the first kind that fits.
_KEYS = {
    "events": (b'"timestamp"', b'"period"', b'"type"', b'"team"'),
    "three-sixty": (b'"freeze_frame"', b'"teammate"'),
    "lineups": (b'"lineup"', b'"player_id"'),
}


def _head(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            return file.read(_HEAD).replace(b"\0", b"")  # the keys are ASCII, also in UTF-16
    except (OSError, EOFError, zlib.error):
        return b""


def _kind(path: Path, head: bytes) -> str | None:
    """By its content or, for a file of frames that is too damaged to tell, by its name."""
    for kind, keys in _KEYS.items():
        if all(key in head for key in keys):
            return kind
    name = f"{path.parent.name} {path.name}"
    return "three-sixty" if re.search(r"(?<!\d)360(?!\d)|three.?sixty|frames", name, re.IGNORECASE) else None


def parsed_file(path: Path, kind: str) -> ParsedFile:
    data = read_limited(path)
    return ParsedFile(parse(data, kind, str(path)), str(path), files.checksum(data))


class LooseFiles(Source):
    """A `Source` without listings. Several matches' files are told apart by the match ids in their names."""

    def __init__(self, root: Path, paths: list[Path]) -> None:
        heads = {path: _head(path) for path in paths if path.name.lower().endswith((".json", ".json.gz"))}
        kinds = {path: kind for path, head in heads.items() if (kind := _kind(path, head))}
        simulated = any(b'"simulated"' in head for head in heads.values())
        self.root, self.season = root, own_season("statsbomb", "Loose files", "–", simulated)
        numbers = {path: re.findall(r"\d{4,15}", path.relative_to(root).as_posix()) for path in kinds}
        ids = {path: int(max(found, key=len)) for path, found in numbers.items() if found}
        events = [path for path, kind in kinds.items() if kind == "events"]
        if len(events) == 1:
            first_event = re.search(rb"[0-9a-f-]{36}", heads[events[0]].lower())
            unnamed = own_id("statsbomb", "match", first_event[0] if first_event else root.name, 10)
            ids = dict.fromkeys(kinds, ids.get(events[0]) or next(iter(ids.values()), unnamed))
        self.matches_found: dict[int, dict[str, Path]] = defaultdict(dict)
        if not events:
            return
        for path, kind in kinds.items():
            if path not in ids or kind in self.matches_found[ids[path]]:
                raise SettingsError(
                    f"{path}: cannot tell which match it is of. Put the match's id in each file's name."
                )
            self.matches_found[ids[path]][kind] = path

    def seasons(self) -> list[Season]:
        return [self.season]

    def matches(self, season: Season) -> list[Listing]:
        return [
            Listing(
                unread_fixture(match_id, season),
                "",
                "three-sixty" in paths,
                files.fingerprint({kind: files.stamp(path) for kind, path in paths.items()}),
                {},
            )
            for match_id, paths in self.matches_found.items()
        ]

    def read(self, listing: Listing) -> Match:
        def load(kind: str) -> ParsedFile:
            if path := self.matches_found.get(listing.fixture.match_id, {}).get(kind):
                return parsed_file(path, kind)
            raise MissingFileError(f"{self.root}: no {kind} file of match {listing.fixture.match_id}")

        return read_files(listing.fixture, (2, 2), load)

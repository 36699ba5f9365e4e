"""A folder whose matches.toml names each match's files."""

import json
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from decision_value import deferred, files
from decision_value.errors import BadFileError, MissingFileError
from decision_value.football.match import Match, Season
from decision_value.json_files import Id, read_limited
from decision_value.providers.assembly import assemble
from decision_value.providers.base import Feed, Listing, Source, listed_date, own_id, own_season, unread_fixture
from decision_value.providers.kloppy_files.loaders import EVENT_LOADERS, checked_paths, copied, paths_of
from decision_value.providers.statsbomb.convert import ParsedFile, read_files
from decision_value.providers.statsbomb.loose import parsed_file
from decision_value.providers.wyscout.match_file import read_match_file

LISTING = "matches.toml"
_STATSBOMB_FILES = {"events": "event_data", "lineups": "lineup_data", "three-sixty": "three_sixty_data"}
# What each provider's files tend to be called, in the order of its loader's arguments.
_USUAL_NAMES = {
    "opta": ("f7|matchresults", "f24|eventdetails"),
    "statsperform": ("ma1", "ma3"),
    "sportec": ("event.*xml", "(meta|matchinformation).*xml"),
    "wyscout": (r"\.json",),
}


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    id: Id
    competition: str = ""
    season: str | int = ""
    date: Any = ""  # a time may follow; anything else sets only this match aside
    events: dict[str, Any] | None = None
    tracking: dict[str, Any] | None = None
    simulated: bool = False


class _Entries(msgspec.Struct, forbid_unknown_fields=True):
    match: list[_Entry] = []


def _read_entries(path: Path) -> list[_Entry]:
    try:
        content = tomllib.loads(read_limited(path).decode("utf-8-sig"))
        entries = msgspec.convert(msgspec.to_builtins(content), _Entries, strict=False).match
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadFileError(f"{path}: cannot be read as UTF-8 TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise BadFileError(f"{path}: not in the expected format: {error}") from None
    seen: set[int] = set()
    for entry in entries:
        if entry.id in seen:
            raise BadFileError(f"{path}: match {entry.id} is listed twice")
        if not (entry.events or entry.tracking):
            raise BadFileError(f"{path}: match {entry.id} has neither events nor tracking")
        seen.add(entry.id)
    return entries


_entries = files.until_changed(_read_entries)


def _feed(folder: Path, given: dict[str, Any], kind: str) -> Feed:
    """A faulty entry still gets its feed, so that it is its own match that is set aside, and not the whole folder."""
    provider = re.sub(r"[\s_-]", "", str(given.get("provider", "")).lower())
    feed = Feed(str(folder), provider, {name: value for name, value in given.items() if name != "provider"})
    try:
        stamps = [path.is_file() and files.stamp(path) for group in paths_of(feed, kind).values() for path in group]
    except ValueError:
        stamps = []
    return msgspec.structs.replace(feed, signature=files.fingerprint([given, stamps]))


class ListedFolder(Source):
    """A `Source` of matches that kloppy reads."""

    def __init__(self, listing: Path) -> None:
        self.folder, self.entries = listing.parent, _entries(listing)

    def _season(self, entry: _Entry) -> Season:
        provider = _feed(self.folder, {"provider": (entry.events or {}).get("provider")}, "events").provider
        return own_season(provider, entry.competition or provider, str(entry.season or "–"), entry.simulated)

    def seasons(self) -> list[Season]:
        return list(dict.fromkeys(self._season(entry) for entry in self.entries if entry.events))

    def _listing(self, entry: _Entry, season: Season) -> Listing:
        feed = _feed(self.folder, entry.events or {}, "events")
        date, fault = listed_date(entry.date, self.folder / LISTING)
        return Listing(
            unread_fixture(entry.id, season, date),
            "",
            "three_sixty_data" in feed.arguments,
            feed.signature,
            msgspec.to_builtins(feed),
            provider=feed.provider,
            fault=fault,
        )

    def matches(self, season: Season) -> list[Listing]:
        return [
            self._listing(entry, season) for entry in self.entries if entry.events and self._season(entry) == season
        ]

    def tracking(self) -> dict[int, Feed]:
        return {entry.id: _feed(self.folder, entry.tracking, "tracking") for entry in self.entries if entry.tracking}

    def read(self, listing: Listing) -> Match:
        feed = msgspec.convert(listing.details, Feed)
        if feed.provider == "statsbomb":
            return _read_statsbomb(listing, checked_paths(feed, "events"))
        if feed.provider == "wyscout":
            return _read_wyscout(listing, feed)
        return deferred.match_of_files(feed, listing.fixture)


def _read_wyscout(listing: Listing, feed: Feed) -> Match:
    with copied(feed, "events") as copies:
        recorded = read_match_file(copies.paths["event_data"][0].read_bytes(), copies.name)
    match = assemble(recorded, listing.fixture)
    return replace(match, files={"events": {"file": copies.name, "sha256": copies.sha256}})


def _read_statsbomb(listing: Listing, paths: dict[str, list[Path]]) -> Match:
    """Our own reader takes more from these files than kloppy's does."""

    def parsed(kind: str) -> ParsedFile:
        found = paths.get(_STATSBOMB_FILES[kind])
        if not (found and found[0].exists()):
            raise MissingFileError(f"{found[0] if found else _STATSBOMB_FILES[kind]}: no such file")
        return parsed_file(found[0], kind)

    return read_files(listing.fixture, (2, 2), parsed)


def example_listing(root: Path, paths: list[Path]) -> str:
    """An entry of a matches.toml, with the folder's own files in it where their names show whose they are."""
    names = [path.relative_to(root).as_posix() for path in paths]
    provider, chosen = "wyscout", ["events.json"]
    for candidate, patterns in _USUAL_NAMES.items():
        found = [next((name for name in names if re.search(pattern, name, re.IGNORECASE)), "") for pattern in patterns]
        if all(found):
            provider, chosen = candidate, found
            break
    match_id = own_id(provider, "match", [root.name, chosen], 7)  # so that next week's folder is shown another
    pairs = zip(EVENT_LOADERS[provider].files, chosen, strict=True)
    arguments = ", ".join(f"{argument} = {json.dumps(name)}" for argument, name in pairs)
    return (
        f'[[match]]\nid = {match_id}\ncompetition = "League"\nseason = "2024/25"\ndate = 2024-08-17\n'
        f'events = {{ provider = "{provider}", {arguments} }}\n\n'
        f"Providers of events: {', '.join(sorted(EVENT_LOADERS))}. The other keys are those of kloppy's loader. "
        "An id must be the match's own for good: next week's matches need others."
    )

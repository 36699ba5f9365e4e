"""Wyscout's public data set (Pappalardo et al. 2019), from a folder or from its host."""

import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import msgspec
import polars as pl

from decision_value import files
from decision_value.errors import BadFileError, MissingFileError
from decision_value.football.match import Match, Season
from decision_value.json_files import MAX_EVENTS, decode, read_limited
from decision_value.providers.assembly import assemble, with_teams
from decision_value.providers.base import Listing, Source, listed_date, own_id, unread_fixture
from decision_value.providers.downloading import Downloader, base_url
from decision_value.providers.wyscout import version_2
from decision_value.providers.wyscout.season_file import SEASON_BYTES, File, SeasonEvents
from decision_value.providers.wyscout.team_sheets import MatchRecord, PlayerRecord, TeamRecord, sides, team_sheet
from decision_value.settings import WYSCOUT_OPEN, Environment

URL = "https://ndownloader.figshare.com/files/"
DOWNLOADS = {"teams.json": 15073697, "players.json": 15073721, "matches.zip": 14464622, "events.zip": 14464685}
CREDIT = "Wyscout, public data set of Pappalardo et al. 2019 (CC BY 4.0)"
_COMPETITIONS = {
    28: "World Cup",
    102: "European Championship",
    364: "Premier League",
    412: "Ligue 1",
    426: "Bundesliga",
    524: "Serie A",
    795: "La Liga",
}
_FILE_NAME = re.compile(r"(teams|players|(?:events|matches)_\w+)\.json(?:\.(?:gz|bz2|xz))?")


@files.until_changed
def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (OSError, zipfile.BadZipFile) as error:
        raise BadFileError(f"{path}: cannot be read as a zip, or is cut short: {error}") from None


def files_among(paths: Iterable[Path]) -> dict[str, File]:
    """The data set's files by their stems in lower case, such as "events_england". Of two copies, the newer."""
    found = {}
    for path in sorted(paths, key=lambda path: path.stat().st_mtime):
        is_zip = path.suffix.lower() == ".zip"
        for file in [File(path, member) for member in _members(path)] if is_zip else [File(path)]:
            if named := _FILE_NAME.fullmatch(Path(str(file)).name.lower()):
                found[named[1]] = file
    return found


@files.until_changed
def _records(path: Path, member: str, kind: Any) -> dict[int, Any]:
    file = File(path, member)
    return {record.wy_id: record for record in decode(file.read(), list[kind], str(file))}


@dataclass
class PublicDataSet(Source):
    """A folder of its files. It offers each competition whose matches and events are both there."""

    root: Path
    paths: list[Path]
    cache: Path

    @classmethod
    def within(cls, root: Path, paths: list[Path], downloads: Path) -> Self | None:
        source = cls(root, paths, downloads / "wyscout-columns")
        return source if any(stem.startswith("matches_") for stem in source.files) else None

    @cached_property
    def files(self) -> dict[str, File]:
        return files_among(self.paths)

    def _file(self, stem: str) -> File:
        if stem not in self.files:
            raise MissingFileError(f"{self.root}: lacks {stem}.json, a file of Wyscout's public data set")
        return self.files[stem]

    def _parts(self) -> list[str]:
        """Such as "england"."""
        listed = sorted(stem.removeprefix("matches_") for stem in self.files if stem.startswith("matches_"))
        return [part for part in listed if f"events_{part}" in self.files] or listed

    def _played(self, part: str) -> list[MatchRecord]:
        records = _records(*self._file(f"matches_{part}"), MatchRecord).values()
        return [record for record in records if (record.status or "played").strip().lower() == "played"]

    def _events(self, part: str) -> SeasonEvents:
        return SeasonEvents(self._file(f"events_{part}"), self.cache / files.fingerprint([str(self.root), part])[:12])

    def _stamps(self, part: str, match_ids: list[int]) -> list[Any]:
        """For each match, something that changes when its files do."""
        shared, events = [files.stamp(self._file(stem).path) for stem in ("teams", "players")], self._events(part)
        edition, since = events.edition, events.unchanged_since()
        return [[*shared, since.get(str(match_id), edition)] for match_id in match_ids]

    def seasons(self) -> list[Season]:
        seasons = []
        for part in self._parts():
            played = self._played(part)
            for key in sorted({(record.competition_id, record.season_id) for record in played}):
                own = (record for record in played if (record.competition_id, record.season_id) == key)
                first, *later = sorted({record.dateutc[:4] for record in own if record.dateutc}) or ["–"]
                name = _COMPETITIONS.get(key[0], part.replace("_", " ").title())
                seasons.append(Season(*key, name, f"{first}/{later[-1][2:]}" if later else first))
        return seasons

    def matches(self, season: Season) -> list[Listing]:
        teams = {str(key): team for key, team in _records(*self._file("teams"), TeamRecord).items()}
        listed = []
        for part in self._parts():
            own = [record for record in self._played(part) if (record.competition_id, record.season_id) == season.key]
            stamped = self._stamps(part, [record.wy_id for record in own]) if own else []
            for record, stamps in zip(own, stamped, strict=True):
                if len(both := sides(record, teams) if record.teams_data else []) != 2:
                    raise BadFileError(f"{self._file(f'matches_{part}')}: match {record.wy_id} has not two teams")
                date, fault = listed_date(record.dateutc, self._file(f"matches_{part}"))
                fixture = with_teams(
                    unread_fixture(record.wy_id, season, date), both[0], both[1], partial(own_id, "wyscout")
                )
                kick_off, signature = (record.dateutc or "")[11:], files.fingerprint([record, stamps])
                details = {"part": part}
                listed.append(Listing(fixture, kick_off, False, signature, details, provider="wyscout", fault=fault))
        return listed

    def read(self, listing: Listing) -> Match:
        part, match_id = listing.details["part"], listing.fixture.match_id
        events, source = self._events(part).of_match(match_id)
        name = f"{source['file']}, match {match_id}"
        if not 0 < len(events) <= MAX_EVENTS:
            raise BadFileError(f"{name}: has {len(events):,} events, where the limit is 1 to {MAX_EVENTS:,}")
        if (record := _records(*self._file(f"matches_{part}"), MatchRecord).get(match_id)) is None:
            raise MissingFileError(f"{self._file(f'matches_{part}')}: no longer lists match {match_id}")
        teams = sides(record, {str(key): team for key, team in _records(*self._file("teams"), TeamRecord).items()})
        acting = events.drop_nulls("player").group_by("team").agg(pl.col("player").unique().sort())
        squads, players = (
            {str(team): ids for team, ids in acting.rows()},
            _records(*self._file("players"), PlayerRecord),
        )
        sheet = team_sheet(record, teams, squads, players, max(events["period"].drop_nulls().unique(), default=0))
        match = assemble(version_2.recorded(events, sheet, name), listing.fixture)
        return replace(match, files={"events": source}, credits=[CREDIT])


class HostedDataSet(PublicDataSet):
    """The data set never changes, so each of its files is downloaded once. The events wait until a match needs them."""

    def __init__(self, downloads: Path) -> None:
        root = downloads / WYSCOUT_OPEN
        super().__init__(root, [], downloads / "wyscout-columns")
        self.url, self.downloader = base_url("DV_WYSCOUT_URL", Environment().wyscout_url or URL), Downloader(downloads)

    def _fetch(self, name: str) -> None:
        def check(path: Path) -> None:
            if not name.endswith(".zip"):
                decode(read_limited(path), list[msgspec.Raw], name)
            for member in _members(path) if name.endswith(".zip") else ():
                File(path, member).read()  # which compares its CRC

        path = self.root / name
        if path not in self.paths:
            self.downloader.save(f"{self.url}{DOWNLOADS[name]}", path, SEASON_BYTES, check)
            self.paths.append(path)
            self.files = files_among(self.paths)

    def _file(self, stem: str) -> File:
        self._fetch(f"{stem.partition('_')[0]}.zip" if "_" in stem else f"{stem}.json")
        return super()._file(stem)

    def _parts(self) -> list[str]:
        self._fetch("matches.zip")
        return super()._parts()

    def _stamps(self, part: str, match_ids: list[int]) -> list[Any]:
        return [[] for _ in match_ids]

    def prepare(self, listings: list[Listing]) -> None:
        if listings:
            self._fetch("events.zip")

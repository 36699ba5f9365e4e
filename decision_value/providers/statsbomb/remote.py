"""StatsBomb's open data and licensed API, over HTTPS."""

import gzip
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from decision_value.errors import (
    BadFileError,
    CredentialsError,
    MissingFileError,
    NotServedError,
    SourceError,
)
from decision_value.files import checksum, fingerprint, read_json, write_bytes, write_json
from decision_value.football.match import Match, Season
from decision_value.json_files import decode, read_limited
from decision_value.providers.base import Listing
from decision_value.providers.downloading import Downloader, base_url
from decision_value.providers.statsbomb.convert import ParsedFile
from decision_value.providers.statsbomb.schema import Competition, MatchRecord, parse
from decision_value.providers.statsbomb.source import StatsBombSource, record_of
from decision_value.settings import Environment

OPEN_DATA_URL = "https://raw.githubusercontent.com/statsbomb/open-data/master/data/"
API_URL = "https://data.statsbombservices.com/api/"
OPEN_DATA_PATHS = {
    "competitions": "competitions.json",
    "matches": "matches/{}/{}.json",
    "events": "events/{}.json",
    "lineups": "lineups/{}.json",
    "three-sixty": "three-sixty/{}.json",
}
API_PATHS = {
    "competitions": "v{version}/competitions",
    "matches": "v{version}/competitions/{}/seasons/{}/matches",
    "events": "v{version}/events/{}",
    "lineups": "v{version}/lineups/{}",
    "three-sixty": "v{version}/360-frames/{}",
}
# Each endpoint's key in the API's list of versions, and the version that statsbombpy 1.22 takes where that is silent.
API_VERSIONS = {
    "competitions": ("api_competitions", 4),
    "matches": ("api_matches", 6),
    "events": ("api_events", 11),
    "lineups": ("api_lineups", 5),
    "three-sixty": ("api_360_freeze_frames", 2),
}
EVENT_MEGABYTES, FRAME_MEGABYTES = 3, 8  # of a match, as plain JSON

log = logging.getLogger(__name__)


class _NotWholeError(SourceError):
    """The host answers, but with an error page or a cut-off body."""


@dataclass
class RemoteSource(StatsBombSource):
    """Listings are fetched every time. A match's files are cached until its listing's timestamps change."""

    url: str
    cache: Path
    downloader: Downloader

    @classmethod
    def open_data(cls, downloads: Path) -> Self:
        url = base_url("DV_OPEN_DATA_URL", Environment().open_data_url or OPEN_DATA_URL)
        return cls(url, downloads / "open-data", Downloader(downloads))

    def _fetch(self, url: str, kind: str) -> tuple[bytes, Any]:
        """Download and parse. An error page or a cut-off body is retried like a failed request."""

        def read(data: bytes) -> tuple[bytes, Any]:
            try:
                return data, parse(data, kind, url)
            except BadFileError as error:
                if data.lstrip().startswith(b"[") and data.rstrip().endswith(b"]"):
                    raise  # it arrived whole, so the damage is in the source's copy
                raise _NotWholeError(str(error)) from None

        return self.downloader.fetch(url, read)

    def _address(self, kind: str, *ids: int) -> str:
        return self.url + OPEN_DATA_PATHS[kind].format(*ids)

    def _cached(self, kind: str, record: MatchRecord) -> Path:
        # One stamp for all three files: event ids change on re-issue, so events and frames are fetched together.
        stamp = fingerprint([record.last_updated, record.last_updated_360, record.match_status_360])[:12]
        return self.cache / str(record.match_id) / f"{kind}.{stamp}.json.gz"

    def competitions(self) -> list[Competition]:
        return self._fetch(self._address("competitions"), "competitions")[1]

    def records(self, season: Season) -> list[MatchRecord]:
        return self._fetch(self._address("matches", season.competition_id, season.season_id), "matches")[1]

    def signature(self, record: MatchRecord) -> str:
        return fingerprint(record)

    def has_frames(self, record: MatchRecord) -> bool:
        if record.match_status_360 is None:
            return record.last_updated_360 is not None
        return record.match_status_360.lower() == "available"

    def prepare(self, listings: list[Listing]) -> None:
        """Says what the workers are about to fetch."""
        if due := [listing for listing in listings if not self._cached("events", record_of(listing)).exists()]:
            megabytes = sum(EVENT_MEGABYTES + FRAME_MEGABYTES * listing.has_frames for listing in due)
            log.info("To download: %d matches, up to about %d MB.", len(due), megabytes)

    def load(self, kind: str, record: MatchRecord) -> ParsedFile:
        url, path = self._address(kind, record.match_id), self._cached(kind, record)
        if kind == "three-sixty" and not self.has_frames(record):
            raise MissingFileError("the source lists no 360 data for it")
        with suppress(BadFileError):  # absent or damaged: fetch it
            data = read_limited(path)
            return ParsedFile(parse(data, kind, url), url, checksum(data))
        try:
            data, content = self._fetch(url, kind)
        except _NotWholeError as error:
            if kind == "events":
                raise
            raise NotServedError(str(error)) from None  # the match does without it until a sound copy comes
        write_bytes(path, gzip.compress(data, compresslevel=3, mtime=0))
        for outdated in set(path.parent.glob(f"{kind}.*.json.gz")) - {path}:
            outdated.unlink()
        return ParsedFile(content, url, checksum(data))

    def read(self, listing: Listing) -> Match:
        """Frames that the listing promises, and that prove unusable, are asked for afresh the next time."""
        match = super().read(listing)
        if not (listing.has_frames and "three-sixty" in match.unread):
            return match
        self._cached("three-sixty", record_of(listing)).unlink(missing_ok=True)
        return replace(match, unread=match.unread | {"three-sixty": NotServedError(str(match.unread["three-sixty"]))})


class LicensedApi(RemoteSource):
    """The API says which version of each endpoint is current. That is asked with every listing, and kept."""

    @classmethod
    def of(cls, downloads: Path) -> Self:
        environment = Environment()
        username, password = environment.username, environment.password.get_secret_value()
        if not (username and password):
            raise CredentialsError("The api source needs SB_USERNAME and SB_PASSWORD in the environment.")
        url = base_url("DV_API_URL", environment.api_url or API_URL)
        return cls(url, downloads / "api", Downloader(downloads, (username, password)))

    @property
    def _versions_file(self) -> Path:
        return self.cache / "endpoint-versions.json"

    def competitions(self) -> list[Competition]:
        url = self.url + "endpoint-versions"
        with suppress(BadFileError, SourceError):  # the last answer holds, or else the usual versions
            answer = decode(self.downloader.get(url), dict[str, Any], url)
            write_json(self._versions_file, {key: int(v) for key, v in answer.items() if str(v).isdecimal()})
        return super().competitions()

    def _address(self, kind: str, *ids: int) -> str:
        key, usual = API_VERSIONS[kind]
        return self.url + API_PATHS[kind].format(*ids, version=read_json(self._versions_file, {}).get(key, usual))

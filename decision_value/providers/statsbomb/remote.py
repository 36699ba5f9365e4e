"""StatsBomb's open data and licensed API, over HTTPS."""

import gzip
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from decision_value.errors import (
    BadFileError,
    CredentialsError,
    MissingFileError,
    NotServedError,
    SettingsError,
    SourceError,
)
from decision_value.files import checksum, fingerprint, write_bytes
from decision_value.football.match import Season
from decision_value.json_files import check_size, read_limited
from decision_value.providers.base import Listing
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
    "competitions": "v4/competitions",
    "matches": "v6/competitions/{}/seasons/{}/matches",
    "events": "v8/events/{}",
    "lineups": "v4/lineups/{}",
    "three-sixty": "v2/360-frames/{}",
}
TIMEOUT, ATTEMPTS, FIRST_WAIT = 60.0, 4, 1.0  # seconds of silence; tries; seconds, doubling after each
EVENT_MEGABYTES, FRAME_MEGABYTES = 3, 8  # of a match, as plain JSON


@dataclass
class RemoteSource(StatsBombSource):
    """Listings are fetched every time. A match's files are cached until its listing's timestamps change."""

    url: str
    paths: dict[str, str]
    cache: Path
    credentials: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def open_data(cls, downloads: Path) -> Self:
        url = _base_url("DV_OPEN_DATA_URL", Environment().open_data_url or OPEN_DATA_URL)
        return cls(url, OPEN_DATA_PATHS, downloads / "open-data")

    @classmethod
    def api(cls, downloads: Path) -> Self:
        environment = Environment()
        username, password = environment.username, environment.password.get_secret_value()
        if not (username and password):
            raise CredentialsError("The api source needs SB_USERNAME and SB_PASSWORD in the environment.")
        return cls(
            _base_url("DV_API_URL", environment.api_url or API_URL), API_PATHS, downloads / "api", (username, password)
        )

    @cached_property
    def _client(self) -> httpx.Client:
        # httpx drops the Authorization header when a redirect leaves the origin.
        return httpx.Client(auth=self.credentials, timeout=TIMEOUT, follow_redirects=True, max_redirects=5)

    def _get(self, url: str) -> bytes:
        try:
            with self._client.stream("GET", url) as response:
                status = response.status_code
                if status in (401, 403) and self.credentials:
                    refusal = CredentialsError if status == 401 else NotServedError
                    raise refusal(f"{url}: HTTP {status}. Check SB_USERNAME, SB_PASSWORD and what the licence covers.")
                if status == 404:
                    raise NotServedError(f"{url}: HTTP 404")
                if status != 200:
                    raise SourceError(f"{url}: HTTP {status}")
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    check_size(len(data), url)
                return bytes(data)
        except httpx.HTTPError as error:
            raise SourceError(f"{url}: cannot be reached ({type(error).__name__}: {error})") from None

    def _fetch(self, url: str, kind: str) -> tuple[bytes, Any]:
        """Download and parse. An error page or a cut-off body is retried like a failed request."""

        def attempt() -> tuple[bytes, Any]:
            data = self._get(url)
            try:
                return data, parse(data, kind, url)
            except BadFileError as error:
                if data.lstrip().startswith(b"[") and data.rstrip().endswith(b"]"):
                    raise  # it arrived whole, so the damage is in the source's copy
                raise SourceError(str(error)) from None

        retrying = Retrying(
            retry=retry_if_exception_type(SourceError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=FIRST_WAIT),
            reraise=True,
        )
        return retrying(attempt)

    def _address(self, kind: str, *ids: int) -> str:
        return self.url + self.paths[kind].format(*ids)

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

    def megabytes_to_download(self, listing: Listing) -> int:
        if self._cached("events", record_of(listing)).exists():
            return 0
        return EVENT_MEGABYTES + FRAME_MEGABYTES * listing.has_frames

    def load(self, kind: str, record: MatchRecord) -> ParsedFile:
        url, path = self._address(kind, record.match_id), self._cached(kind, record)
        if kind == "three-sixty" and not self.has_frames(record):
            raise MissingFileError("the source lists no 360 data for it")
        with suppress(BadFileError):  # absent or damaged: fetch it
            data = read_limited(path)
            return ParsedFile(parse(data, kind, url), url, checksum(data))
        data, content = self._fetch(url, kind)
        write_bytes(path, gzip.compress(data, compresslevel=3, mtime=0))
        for outdated in set(path.parent.glob(f"{kind}.*.json.gz")) - {path}:
            outdated.unlink()
        return ParsedFile(content, url, checksum(data))


def _base_url(variable: str, address: str) -> str:
    url = httpx.URL(address)
    if url.userinfo or (url.scheme != "https" and url.host not in ("127.0.0.1", "localhost", "::1")):
        raise SettingsError(f"{variable} must be an https address without a user name or password in it.")
    return str(url).rstrip("/") + "/"

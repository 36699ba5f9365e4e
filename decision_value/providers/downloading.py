"""Downloads that are retried, and that keep to a host's Retry-After in every process of a home."""

import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import httpx
from tenacity import Retrying, retry_if_exception_type, wait_exponential

from decision_value import files
from decision_value.errors import CredentialsError, NotServedError, SourceError, ThrottledError
from decision_value.json_files import check_size

TIMEOUT, ATTEMPTS, FIRST_WAIT = 60.0, 4, 1.0  # seconds of silence; tries; seconds, doubling after each
LONGEST_PAUSE = 120.0  # seconds; a host that asks for more is left alone until a later run
LONGEST_BAN = 24 * 3600.0  # seconds, so that one absurd header does not shut a host out for good
T = TypeVar("T")


def _seconds_asked(retry_after: str) -> float:
    """The header is a number of seconds, or a date (RFC 9110, section 10.2.3)."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else FIRST_WAIT


class Downloader:
    """`folder` holds the time before which each host must not be asked again."""

    def __init__(self, folder: Path, credentials: tuple[str, str] | None = None) -> None:
        self._folder, self._credentials = folder, credentials

    @cached_property
    def _client(self) -> httpx.Client:
        # httpx drops the Authorization header when a redirect leaves the origin.
        return httpx.Client(auth=self._credentials, timeout=TIMEOUT, follow_redirects=True, max_redirects=5)

    def _pause_file(self, url: str) -> Path:
        return self._folder / f"not-before-{files.checksum(httpx.URL(url).netloc)[:12]}.json"

    def _pause_left(self, url: str) -> float:
        return files.read_json(self._pause_file(url), 0) - time.time()

    def _wait_for_host(self, url: str) -> None:
        while (pause := self._pause_left(url)) > 0:
            if pause > LONGEST_PAUSE:
                raise ThrottledError(f"{url}: the host asks for a pause of {pause / 60:.0f} more minutes")
            time.sleep(pause)

    def _refuse(self, url: str, response: httpx.Response) -> None:
        status, retry_after = response.status_code, response.headers.get("Retry-After")
        if status == 429 or retry_after:
            pause = max(min(_seconds_asked(retry_after or ""), LONGEST_BAN), self._pause_left(url))
            files.write_json(self._pause_file(url), time.time() + pause)
            raise ThrottledError(f"{url}: HTTP {status}, the host asks for fewer requests")
        if status in (401, 403) and self._credentials:
            refusal = CredentialsError if status == 401 else NotServedError
            raise refusal(f"{url}: HTTP {status}. Check SB_USERNAME, SB_PASSWORD and what the licence covers.")
        raise (NotServedError if status == 404 else SourceError)(f"{url}: HTTP {status}")

    def get(self, url: str) -> bytes:
        """One try."""
        self._wait_for_host(url)
        try:
            with self._client.stream("GET", url) as response:
                if response.status_code != 200:
                    self._refuse(url, response)
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    check_size(len(data), url)
                return bytes(data)
        except httpx.HTTPError as error:
            raise SourceError(f"{url}: cannot be reached ({type(error).__name__}: {error})") from None

    def fetch(self, url: str, read: Callable[[bytes], T]) -> T:
        """`read` of the body. A SourceError, from the host or from `read`, is tried again."""
        retrying = Retrying(
            retry=retry_if_exception_type(SourceError),
            stop=lambda tried: tried.attempt_number >= ATTEMPTS or self._pause_left(url) > LONGEST_PAUSE,
            wait=wait_exponential(multiplier=FIRST_WAIT),
            reraise=True,
        )
        return retrying(lambda: read(self.get(url)))

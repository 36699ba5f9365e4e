"""Downloads that are retried, and that keep to a host's Retry-After in every process of a home."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import httpx
from filelock import FileLock
from tenacity import Retrying, retry_if_exception_type, wait_exponential

from decision_value import files
from decision_value.errors import (
    BadFileError,
    CredentialsError,
    NotServedError,
    SettingsError,
    SourceError,
    ThrottledError,
)
from decision_value.json_files import check_size

TIMEOUT, ATTEMPTS, FIRST_WAIT = 60.0, 4, 1.0  # seconds of silence; tries; seconds, doubling after each
LONGEST_PAUSE = 120.0  # seconds; a host that asks for more is left alone until a later run
LONGEST_BAN = 24 * 3600.0  # seconds, so that one absurd header does not shut a host out for good
LONGEST_OWN_PAUSE = 3600.0  # seconds, for a host that refuses without saying for how long
PROGRESS_SECONDS = 5.0  # between two lines on a large download
T = TypeVar("T")

log = logging.getLogger(__name__)


def base_url(variable: str, address: str) -> str:
    url = httpx.URL(address)
    if url.userinfo or (url.scheme != "https" and url.host not in ("127.0.0.1", "localhost", "::1")):
        raise SettingsError(f"{variable} must be an https address without a user name or password in it.")
    return str(url).rstrip("/") + "/"


def _seconds_asked(retry_after: str) -> float | None:
    """The header is a number of seconds, or a date (RFC 9110, section 10.2.3)."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else None


class Downloader:
    """`folder` holds the time before which each host must not be asked again."""

    def __init__(self, folder: Path, credentials: tuple[str, str] | None = None) -> None:
        self._folder, self._credentials = folder, credentials

    @cached_property
    def _client(self) -> httpx.Client:
        # httpx drops the Authorization header when a redirect leaves the origin.
        return httpx.Client(auth=self._credentials, timeout=TIMEOUT, follow_redirects=True, max_redirects=5)

    def _host_file(self, url: str, what: str) -> Path:
        return self._folder / f"{what}-{files.checksum(httpx.URL(url).netloc)[:12]}.json"

    def _pause_left(self, url: str) -> float:
        return files.read_json(self._host_file(url, "not-before"), 0) - time.time()

    def _wait_for_host(self, url: str) -> None:
        while (pause := self._pause_left(url)) > 0:
            if pause > LONGEST_PAUSE:
                raise ThrottledError(f"{url}: the host asks for a pause of {pause / 60:.0f} more minutes")
            time.sleep(pause)

    def _own_pause(self, url: str) -> float:
        """Doubles with each refusal, whatever file it was for, and halves with each answer."""
        refusals = files.read_json(self._host_file(url, "refusals"), 0)
        pause = FIRST_WAIT * 2**refusals
        files.write_json(self._host_file(url, "refusals"), refusals + (pause < LONGEST_OWN_PAUSE))
        return min(pause, LONGEST_OWN_PAUSE)

    def _refuse(self, url: str, response: httpx.Response) -> None:
        status, retry_after = response.status_code, response.headers.get("Retry-After")
        if status == 429 or retry_after:
            asked = _seconds_asked(retry_after or "")
            pause = max(min(self._own_pause(url) if asked is None else asked, LONGEST_BAN), self._pause_left(url))
            files.write_json(self._host_file(url, "not-before"), time.time() + pause)
            raise ThrottledError(f"{url}: HTTP {status}, the host asks for fewer requests")
        if status in (401, 403) and self._credentials:
            refusal = CredentialsError if status == 401 else NotServedError
            raise refusal(f"{url}: HTTP {status}. Check SB_USERNAME, SB_PASSWORD and what the licence covers.")
        raise (NotServedError if status == 404 else SourceError)(f"{url}: HTTP {status}")

    @contextmanager
    def _answer(self, url: str, headers: dict[str, str] | None = None) -> Iterator[httpx.Response]:
        """One try. A request for a range may also be answered with 206, or with 416 if there is no such range."""
        self._wait_for_host(url)
        try:
            with self._client.stream("GET", url, headers=headers) as response:
                if response.status_code not in ((200, 206, 416) if "Range" in (headers or {}) else (200,)):
                    self._refuse(url, response)
                if refusals := files.read_json(self._host_file(url, "refusals"), 0):
                    files.write_json(self._host_file(url, "refusals"), refusals - 1)
                yield response
        except httpx.HTTPError as error:
            raise SourceError(f"{url}: cannot be reached ({type(error).__name__}: {error})") from None

    def get(self, url: str) -> bytes:
        """One try."""
        with self._answer(url) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                check_size(len(data), url)
            return bytes(data)

    def _retrying(self, url: str) -> Retrying:
        return Retrying(
            retry=retry_if_exception_type(SourceError),
            stop=lambda tried: tried.attempt_number >= ATTEMPTS or self._pause_left(url) > LONGEST_PAUSE,
            wait=wait_exponential(multiplier=FIRST_WAIT),
            reraise=True,
        )

    def fetch(self, url: str, read: Callable[[bytes], T]) -> T:
        """`read` of the body. A SourceError, from the host or from `read`, is tried again."""
        return self._retrying(url)(lambda: read(self.get(url)))

    def _resume(self, url: str, part: Path, limit: int) -> None:
        """Add to `part` what it lacks. A host that sends the whole file anyway starts it afresh."""
        have = part.stat().st_size if part.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with self._answer(url, headers) as response:
            if response.status_code == 416:
                return
            have, said = have if response.status_code == 206 else 0, 0.0
            total = have + int(response.headers.get("Content-Length", 0))
            check_size(total, url, limit)
            with part.open("ab" if have else "wb") as file:
                for chunk in response.iter_bytes():
                    check_size(have := have + file.write(chunk), url, limit)
                    if time.monotonic() - said > PROGRESS_SECONDS or have == total:
                        whole = f" of {total / 1e6:.1f}" if total >= have else ""
                        log.info("Downloading %s: %.1f%s MB", part.stem, have / 1e6, whole)
                        said = time.monotonic()

    def save(self, url: str, path: Path, limit: int, check: Callable[[Path], None]) -> None:
        """Download a large file unless it is there, going on from wherever an earlier try or run stopped.

        It takes its name only once `check` has raised no BadFileError.
        """
        part = path.with_name(f"{path.name}.part")

        def one_try() -> None:
            self._resume(url, part, limit)
            try:
                check(part)
            except BadFileError as error:
                part.unlink()
                raise SourceError(f"{url}: did not arrive sound ({error})") from None
            part.replace(path)

        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):
            if not path.exists():
                self._retrying(url)(one_try)

"""What every source offers."""

from typing import Any, Protocol

import msgspec

from decision_value.football.match import Fixture, Match, Season


class Listing(msgspec.Struct):
    """A match as its source lists it."""

    fixture: Fixture
    kick_off: str
    has_frames: bool  # as far as the source says
    signature: str  # changes whenever the match's files or listing may have
    details: dict[str, Any]  # whatever the provider needs to read the match; nobody else looks inside
    source: str = ""

    @property
    def order(self) -> tuple[str, str, int]:
        """Sorts matches by when they were played."""
        return self.fixture.date, self.kick_off, self.fixture.match_id


class Source(Protocol):
    """A folder or a service that lists matches and reads them."""

    def seasons(self) -> list[Season]:
        """Every season on offer."""

    def matches(self, season: Season) -> list[Listing]:
        """The season's played matches."""

    def read(self, listing: Listing) -> Match:
        """The whole match, checked. Raises BadFileError with the file and the cause, or SourceError."""

    def megabytes_to_download(self, listing: Listing) -> int:
        """Roughly what `read` would fetch."""

"""What every source offers."""

import datetime
from typing import Any, Protocol

import msgspec

from decision_value.files import fingerprint
from decision_value.football.match import Fixture, Match, Season

UNKNOWN_TEAM = "unknown"
_CREDITS = {
    "statsbomb": "StatsBomb (Hudl)",
    "statsperform": "Stats Perform",
    "pff": "PFF FC",
    "secondspectrum": "Second Spectrum",
    "skillcorner": "SkillCorner",
    "hawkeye": "Hawk-Eye",
    "metrica": "Metrica Sports",
}


class Feed(msgspec.Struct):
    """One provider's files of a match's events or tracking, as a matches.toml names them."""

    folder: str
    provider: str
    arguments: dict[str, Any]  # of its kloppy loader
    signature: str = ""  # changes whenever the files may have


class Listing(msgspec.Struct):
    """A match as its source lists it."""

    fixture: Fixture  # where only the files say who played, its teams are UNKNOWN_TEAM
    kick_off: str
    has_frames: bool  # as far as the source says
    signature: str  # changes whenever the match's files or listing may have
    details: dict[str, Any]  # whatever the provider needs to read the match; nobody else looks inside
    source: str = ""
    provider: str = "statsbomb"
    tracking: Feed | None = None
    fault: str = ""  # why it must not be read
    stage: str | None = None  # of a cup, such as "Final"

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

    def tracking(self) -> dict[int, Feed]:
        """The tracking that it holds, by the id of the match, which another source may list."""
        return {}

    def read(self, listing: Listing) -> Match:
        """The whole match, checked. Raises BadFileError with the file and the cause, or SourceError."""

    def prepare(self, listings: list[Listing]) -> None:
        """Get ready to read these new or changed matches, in the process whose messages the user sees."""
        return


def credit_of(provider: str) -> str:
    return _CREDITS.get(provider, provider.title())


def own_id(provider: str, kind: str, name: object, digits: int = 15) -> int:
    """A whole number for one provider's team, player or season. It is far above StatsBomb's, which are used as they
    are, and differs from provider to provider, so that no two are ever merged."""
    lowest = 10 ** (digits - 1)
    return lowest + int(fingerprint([provider, kind, str(name)]), 16) % (9 * lowest)


def own_season(provider: str, competition: str, season: str, simulated: bool = False) -> Season:
    """A season that has names but no ids. These are kept short enough to type."""
    ids = own_id(provider, "competition", competition, 7), own_id(provider, "season", season, 7)
    return Season(*ids, competition, season, simulated)


def listed_date(given: object, file: object) -> tuple[str, str]:
    """The day of a date or a time as a listing gives it, if it gives one; and a `Listing.fault` if it is none."""
    try:
        return str(datetime.date.fromisoformat(str(given)[:10])) if given not in ("", None) else "", ""
    except ValueError:
        return "", f"{file}: the date {given!r} is no date such as 2024-08-17"


def unread_fixture(match_id: int, season: Season, date: str = "") -> Fixture:
    return Fixture(match_id, season.competition_id, season.season_id, date, 0, UNKNOWN_TEAM, 0, UNKNOWN_TEAM)

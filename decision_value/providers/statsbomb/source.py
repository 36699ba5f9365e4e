"""What StatsBomb's folders and services share: their listings, and the files that make up a match."""

from abc import ABC, abstractmethod

import msgspec

from decision_value.errors import ListedFileMissingError, MissingFileError
from decision_value.football.match import Fixture, Match, Season
from decision_value.providers.base import Listing, Source
from decision_value.providers.statsbomb.convert import ParsedFile, read_files
from decision_value.providers.statsbomb.schema import Competition, MatchRecord


def season_of(competition: Competition) -> Season:
    return Season(
        competition.competition_id,
        competition.season_id,
        competition.competition_name or str(competition.competition_id),
        competition.season_name or str(competition.season_id),
        competition.simulated,
    )


def fixture_of(record: MatchRecord, season: Season) -> Fixture:
    home, away = record.home_team, record.away_team
    return Fixture(
        record.match_id,
        season.competition_id,
        season.season_id,
        record.match_date[:10],
        home.home_team_id,
        home.home_team_name or str(home.home_team_id),
        away.away_team_id,
        away.away_team_name or str(away.away_team_id),
        record.home_score,
        record.away_score,
    )


def record_of(listing: Listing) -> MatchRecord:
    return msgspec.convert(listing.details, MatchRecord)


def _stage(record: MatchRecord) -> str | None:
    """A league has none, and only the final is called one."""
    name = (record.competition_stage.name if record.competition_stage else None) or ""
    return {"regular season": None, "3rd place final": "Third place"}.get(name.lower(), name) or None


def _fidelity(record: MatchRecord) -> tuple[int, int]:
    """How finely places, and shots, were recorded. 2 unless the listing says 1."""
    metadata = record.metadata or {}
    places, shots = (str(metadata.get(f"{kind}_fidelity_version")) for kind in ("xy", "shot"))
    return 1 if places == "1" else 2, 1 if shots == "1" else 2


class StatsBombSource(Source, ABC):
    """A `Source` in StatsBomb's format. Subclasses say where the files are."""

    @abstractmethod
    def competitions(self) -> list[Competition]: ...

    @abstractmethod
    def records(self, season: Season) -> list[MatchRecord]: ...

    @abstractmethod
    def signature(self, record: MatchRecord) -> str:
        """A cheap fingerprint that changes when the match may have."""

    @abstractmethod
    def has_frames(self, record: MatchRecord) -> bool: ...

    @abstractmethod
    def load(self, kind: str, record: MatchRecord) -> ParsedFile:
        """A match's "events", "lineups" or "three-sixty". Raises MissingFileError where there is none."""

    def seasons(self) -> list[Season]:
        return [season_of(competition) for competition in self.competitions()]

    def matches(self, season: Season) -> list[Listing]:
        return [
            Listing(
                fixture_of(record, season),
                record.kick_off or "",
                self.has_frames(record),
                self.signature(record),
                msgspec.to_builtins(record),
                stage=_stage(record),
            )
            for record in self.records(season)
        ]

    def read(self, listing: Listing) -> Match:
        record = record_of(listing)
        match = read_files(listing.fixture, _fidelity(record), lambda kind: self.load(kind, record))
        is_listed = (record.match_status_360 or "").lower() == "available"
        if is_listed and type(error := match.unread.get("three-sixty")) is MissingFileError:
            match.unread["three-sixty"] = ListedFileMissingError(
                f"{error}, though the listing says that it has 360 data"
            )
        return match

"""What every source offers."""

from typing import Any, NamedTuple, Protocol

import msgspec

from decision_value.sources.schema import Competition, MatchRecord


class Listed(msgspec.Struct):
    """A match as its source lists it."""

    source: str
    season: Competition
    record: MatchRecord
    signature: str  # changes whenever the match's files or listing may have

    @property
    def season_key(self) -> tuple[int, int]:
        return self.season.competition_id, self.season.season_id

    @property
    def kick_off(self) -> tuple[str, str, int]:
        """Sorts matches by when they were played."""
        return self.record.match_date, self.record.kick_off or "", self.record.match_id


class Loaded(NamedTuple):
    """One parsed file."""

    content: Any
    name: str
    sha256: str  # of the unpacked bytes


class Source(Protocol):
    def competitions(self) -> list[Competition]: ...

    def matches(self, season: Competition) -> list[MatchRecord]: ...

    def signature(self, record: MatchRecord) -> str:
        """A cheap fingerprint that changes when the match may have."""

    def load(self, kind: str, record: MatchRecord) -> Loaded:
        """A match's 'events', 'lineups' or 'three-sixty'. Raises MissingFileError where there is none."""

    def needs_download(self, record: MatchRecord) -> bool: ...

    def has_frames(self, record: MatchRecord) -> bool:
        """Whether the source says that it has 360 data for the match."""

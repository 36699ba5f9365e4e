"""Which of two copies of a match counts: a new one against the stored one, or one id's against another's."""

from typing import Any

from decision_value.errors import BadFileError, MissingFileError, SettingsError
from decision_value.football.match import Fixture
from decision_value.football.reconciling import Fault
from decision_value.pipeline.step import Output
from decision_value.providers.base import UNKNOWN_TEAM, Listing
from decision_value.store.records import Record

# A new copy with fewer actions than the stored one was cut short if it ends this much earlier, or holds this share.
EARLIER, FEWER = 60.0, 0.9  # seconds; of the stored one's actions


def _events(metadata: dict[str, Any]) -> dict[str, str]:
    """The `file` that a match's events were read from, and its `sha256`."""
    return metadata.get("sources", {}).get("events", {})


def twins_among(read: dict[int, Record], listings: dict[int, Listing]) -> dict[int, str]:
    """Of the matches that the user numbers, those that repeat a sounder or earlier one's file or, in a season, game."""
    holders: dict[object, int] = {}
    twins = {}
    numbered = [match_id for match_id in read if listings[match_id].fixture.home_team == UNKNOWN_TEAM]
    for match_id in sorted(numbered, key=lambda match_id: _gravity(read[match_id].metadata, None)):
        about, season = read[match_id].metadata, listings[match_id].fixture.season_key
        file, sha256 = _events(about)["file"], _events(about)["sha256"]
        marks = [file, (season, sha256), (season, about["game_id"] or sha256, about["date"])]
        if others := [holders[mark] for mark in marks if mark in holders]:
            twins[match_id] = f"{file}: holds the same game as match {others[0]}, which is counted once"
        else:
            holders |= dict.fromkeys(marks, match_id)
    return twins


def require_same_game(listing: Listing, stored: Fixture, before: Record, output: Output) -> None:
    """Where the user numbers the matches, an id that is used again must not bury the match that had it."""
    read: Fixture = output.files["match.json"]
    games = before.metadata.get("game_id"), output.metadata["game_id"]
    sides = [(fixture.home_team_id, fixture.away_team_id) for fixture in (stored, read)]
    on_one_day = stored.date == read.date or "" in (stored.date, read.date)
    same_file = _events(before.metadata).get("sha256") == _events(output.metadata)["sha256"]
    is_same = games[0] == games[1] if all(games) else sides[0] == sides[1] and (on_one_day or same_file)
    if listing.fixture.home_team == UNKNOWN_TEAM and not is_same:
        raise SettingsError(
            f"Match {read.match_id} is {stored.title} in this home, and {read.title} in {listing.source}. Give the new "
            "match an id of its own, or withdraw the old one first: take it out of its listing, and `dv run --prune`."
        )


def _gravity(metadata: dict[str, Any], listed: list[int | None] | None) -> list[bool]:
    """Sorts copies from the soundest. Where a score is `listed` now, each one's goals are held to that."""
    failed = set(metadata.get("faults", ()))
    if listed:
        failed = failed - {Fault.GOALS} if metadata.get("goals") == listed else failed | {Fault.GOALS}
    return [fault in failed for fault in Fault]


def require_no_worse(before: Record, output: Output, same_reader: bool) -> None:
    """Raises the new copy's fault if the stored one is the better."""
    for kind, error in output.unread.items():
        if kind in before.metadata.get("sources", ()) and (same_reader or isinstance(error, MissingFileError)):
            raise error
    if not same_reader:
        return
    old, new, read = before.metadata, output.metadata, output.files["match.json"]
    name = _events(new)["file"]
    listed = [read.home_score, read.away_score] if Fault.GOALS in new["faults"] else None
    if _gravity(new, listed) > _gravity(old, listed):
        raise BadFileError(f"{name}: {'. '.join(output.warnings)}")
    if new["rows"] < old["rows"] * (1 if new["seconds"] < old["seconds"] - EARLIER else FEWER):
        raise BadFileError(
            f"{name}: holds {new['rows']:,} actions over {new['seconds'] / 60:.0f} minutes, where the copy that was "
            f"read before has {old['rows']:,} over {old['seconds'] / 60:.0f}"
        )

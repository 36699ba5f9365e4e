"""The catalogue: every match that a home knows, as its source last listed it."""

import logging
from pathlib import Path

import msgspec

from decision_value.errors import BadFileError, MissingFileError, SettingsError
from decision_value.settings import parse_seasons
from decision_value.sources.base import Listed, Source
from decision_value.sources.folder import FolderSource
from decision_value.sources.remote import RemoteSource
from decision_value.sources.schema import Competition, MatchRecord
from decision_value.store.files import until_changed, write_bytes
from decision_value.store.home import Home

log = logging.getLogger(__name__)


class Catalogue(msgspec.Struct):
    source: str = ""
    seasons: str = ""
    matches: dict[int, Listed] = {}

    @property
    def simulated(self) -> bool:
        return any(match.season.simulated for match in self.matches.values())


def open_source(name: str, home: Home) -> Source:
    if name == "open-data":
        return RemoteSource.open_data(home.downloads)
    return RemoteSource.api(home.downloads) if name == "api" else FolderSource(Path(name))


@until_changed
def _parse(path: Path) -> Catalogue:
    return msgspec.json.decode(path.read_bytes(), type=Catalogue)


def read_catalogue(home: Home) -> Catalogue:
    """Empty for a new home. A damaged one counts as empty too, since the source can list it all again."""
    try:
        return _parse(home.store / "catalogue.json")
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return Catalogue()


def write_catalogue(home: Home, catalogue: Catalogue) -> None:
    write_bytes(home.store / "catalogue.json", msgspec.json.encode(catalogue))


def played(records: list[MatchRecord]) -> list[MatchRecord]:
    """The licensed API also lists fixtures, and matches that it has deleted."""
    return [record for record in records if (record.match_status or "available").lower() == "available"]


def survey(home: Home, source_name: str = "", seasons: str = "") -> Catalogue:
    """List the source, and return what the catalogue should now be. Without a source, use the home's last one.

    A match is withdrawn when its season's listing drops it, or its source drops the season. Matches of seasons
    that were not asked for, or whose listing cannot be read, stay as they are.
    """
    known = read_catalogue(home)
    if not source_name:
        source_name, seasons = known.source, seasons or known.seasons
    if not source_name:
        raise SettingsError("No source is set. Give --source, or set source in dv.toml or in the launchpad.")
    source = open_source(source_name, home)
    offered = {(season.competition_id, season.season_id): season for season in source.competitions()}
    wanted = parse_seasons(seasons)
    if absent := [f"{c}/{s}" for c, s in wanted if (c, s) not in offered]:
        raise SettingsError(f"{source_name} has no season {', '.join(absent)}. `dv seasons` lists those it has.")

    listings = _listings(source, {key: offered[key] for key in wanted or offered})
    dropped = {m.season_key for m in known.matches.values() if m.source == source_name and not wanted} - set(offered)
    matches = {i: m for i, m in known.matches.items() if m.season_key not in listings and m.season_key not in dropped}
    for key, records in listings.items():
        for record in played(records):
            if (other := matches.get(record.match_id)) and other.season_key != key and other.season_key in listings:
                raise BadFileError(
                    f"{source_name}: match {record.match_id} is listed in two seasons, "
                    f"{other.season_key[0]}/{other.season_key[1]} and {key[0]}/{key[1]}"
                )
            matches[record.match_id] = Listed(source_name, offered[key], record, source.signature(record))
    if not matches:
        raise SettingsError(f"{source_name} lists no matches.")
    if len({match.season.simulated for match in [*matches.values(), *known.matches.values()]}) > 1:
        raise SettingsError(f"Simulated and real matches cannot share the home {home.root}. Give another --home.")
    return Catalogue(source_name, seasons, dict(sorted(matches.items(), key=lambda item: item[1].kick_off)))


def _listings(source: Source, seasons: dict[tuple[int, int], Competition]) -> dict[tuple[int, int], list[MatchRecord]]:
    listings, problems = {}, []
    for key, season in seasons.items():
        try:
            listings[key] = source.matches(season)
        except BadFileError as error:
            problems.append(error)
    if problems and not listings:
        raise problems[0]
    # A partial copy of the open data has the whole competitions.json and only some of the listings.
    missing = [error for error in problems if isinstance(error, MissingFileError)]
    if missing:
        log.warning("%d season(s) have no match listing and were not read, such as %s", len(missing), missing[0])
    for problem in problems:
        if problem not in missing:
            log.warning("A season was not read, and its matches stay as they were: %s", problem)
    return listings

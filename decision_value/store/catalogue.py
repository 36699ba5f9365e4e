"""The catalogue: every match that a home knows. A source's silence takes nothing out of it."""

from collections import defaultdict

import msgspec

from decision_value import files
from decision_value.errors import BadFileError, MissingFileError, SettingsError, SourceError
from decision_value.football.match import Season
from decision_value.providers import open_source
from decision_value.providers.base import Listing, Source
from decision_value.settings import SeasonKey, parse_seasons
from decision_value.store.home import Home

FEW_WITHDRAWN = 3  # matches that a sound listing may drop from a season at once, or 2% of them if that is more


class Catalogue(msgspec.Struct):
    """The matches in the order they were played, and where to look for more."""

    source: str = ""
    wanted: str = ""  # the `seasons` setting that goes with the source
    seasons: list[Season] = []
    matches: dict[int, Listing] = {}
    warnings: list[str] = []  # what the last look at the source left as it was, and why

    @property
    def simulated(self) -> bool:
        return any(season.simulated for season in self.seasons)


def read_catalogue(home: Home) -> Catalogue:
    """The catalogue that the present run works on. Empty for a new home."""
    return files.read_either(home.store / "listed.json", Catalogue) or Catalogue()


def accepted_catalogue(home: Home) -> Catalogue:
    """The catalogue of the last run that succeeded, so that a failed one changes neither source nor matches."""
    if accepted := files.read_either(home.store / "accepted.json", Catalogue):
        return accepted
    tried = read_catalogue(home)  # before any success there is only a source to try again
    return Catalogue(tried.source, tried.wanted)


def write_catalogue(home: Home, catalogue: Catalogue) -> None:
    files.write_twice(home.store / "listed.json", catalogue)


def accept_catalogue(home: Home) -> None:
    files.write_twice(home.store / "accepted.json", read_catalogue(home))


def _label(key: SeasonKey) -> str:
    return f"{key[0]}/{key[1]}"


def _read_listings(source: Source, seasons: list[Season]) -> tuple[dict[SeasonKey, list[Listing]], list[str]]:
    """Each season's matches, and a warning for those that cannot be read. An error if none can."""
    listings, missing, warnings, errors = {}, [], [], []
    for season in seasons:
        try:
            listings[season.key] = source.matches(season)
        except (BadFileError, SourceError) as error:
            errors.append(error)
    if errors and not listings:
        raise errors[0]
    for problem in errors:
        if isinstance(problem, MissingFileError):
            missing.append(problem)
        else:
            warnings.append(f"A season was not read, and its matches stay as they were: {problem}")
    # A partial copy of the open data has the whole competitions.json and only some of the listings.
    if missing:
        warnings.append(f"{len(missing)} season(s) have no match listing and were not read, such as {missing[0]}")
    return listings, warnings


def _by_id(source_name: str, listings: dict[SeasonKey, list[Listing]]) -> dict[int, Listing]:
    listed: dict[int, Listing] = {}
    for key, season in listings.items():
        for listing in season:
            match_id = listing.fixture.match_id
            if match_id in listed and (other := listed[match_id].fixture.season_key) != key:
                raise BadFileError(
                    f"{source_name}: match {match_id} is listed in two seasons, {_label(other)} and {_label(key)}"
                )
            listed[match_id] = msgspec.structs.replace(listing, source=source_name)
    return listed


def _is_a_few(dropped: int, had: int) -> bool:
    return dropped <= max(FEW_WITHDRAWN, had // 50) and dropped < had - dropped


def refresh_catalogue(home: Home, source_name: str = "", wanted: str = "", prune: bool = False) -> Catalogue:
    """List the source, and return what the catalogue should now be. Without a source, use the home's own.

    A match is withdrawn when its season's listing is read and drops only a few. With `prune`, every match goes that
    the source no longer lists, but for seasons that were not asked for or whose listing cannot be read.
    """
    known = accepted_catalogue(home)
    if not source_name:
        source_name, wanted = known.source, wanted or known.wanted
    if not source_name:
        raise SettingsError("No source is set. Give --source, or set source in dv.toml or in the launchpad.")
    source = open_source(source_name, home.downloads)
    offered = {season.key: season for season in source.seasons()}
    asked = parse_seasons(wanted)
    if absent := [_label(key) for key in asked if key not in offered]:
        raise SettingsError(f"{source_name} has no season {', '.join(absent)}. `dv seasons` lists those it has.")
    listings, warnings = _read_listings(source, [offered[key] for key in asked or offered])
    matches = _by_id(source_name, listings)
    if not matches and (prune or not known.matches or source_name != known.source):
        raise SettingsError(f"{source_name} lists no matches.")
    if len({season.simulated for season in [*known.seasons, *(offered[key] for key in listings)]}) > 1:
        raise SettingsError(f"Simulated and real matches cannot share the home {home.root}. Give another --home.")

    had = defaultdict(list)
    for match_id, listing in known.matches.items():
        had[listing.fixture.season_key].append(match_id)
    for key, match_ids in had.items():
        unlisted = {match_id: known.matches[match_id] for match_id in match_ids if match_id not in matches}
        was_looked_for = key in listings or (key not in offered and not asked)
        if not unlisted or (was_looked_for and (prune or _is_a_few(len(unlisted), len(match_ids)))):
            continue
        matches |= unlisted
        if was_looked_for:
            warnings.append(
                f"{source_name} does not list {len(unlisted)} of the {len(match_ids)} matches of season "
                f"{_label(key)}. They stay as they were; `dv run --prune` withdraws them."
            )
    seasons = {season.key: season for season in known.seasons} | offered
    in_use = sorted({listing.fixture.season_key for listing in matches.values()})
    in_order = dict(sorted(matches.items(), key=lambda item: item[1].order))
    return Catalogue(source_name, wanted, [seasons[key] for key in in_use], in_order, warnings)

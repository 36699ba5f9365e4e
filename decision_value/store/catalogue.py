"""The catalogue: every match that a home knows. A source's silence takes nothing out of it."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from decision_value import files
from decision_value.errors import BadFileError, MissingFileError, SettingsError, SourceError, ThrottledError
from decision_value.football.match import Season
from decision_value.providers.base import UNKNOWN_TEAM, Feed, Listing
from decision_value.providers.sources import open_source, read_match
from decision_value.settings import STATSBOMB_SOURCES, SeasonKey, parse_seasons, season_label
from decision_value.store.home import Home
from decision_value.store.records import READING, Artefact

FEW_WITHDRAWN = 3  # matches that a sound listing may drop from a season at once, or 2% of them if that is more


class Catalogue(msgspec.Struct):
    """The matches in the order they were played, and where to look for more."""

    sources: list[str] = []
    wanted: str = ""  # the `seasons` setting that goes with the sources
    seasons: list[Season] = []
    matches: dict[int, Listing] = {}
    warnings: list[str] = []  # what the last look at the source left as it was, and why
    silent: list[str] = []  # the sources that it could not read at all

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
    return Catalogue(tried.sources, tried.wanted)


def write_catalogue(home: Home, catalogue: Catalogue) -> None:
    files.write_twice(home.store / "listed.json", catalogue)


def accept_catalogue(home: Home) -> None:
    """A withdrawn match's id is then free: whatever is next listed under it is not held to the stored copy."""
    catalogue = read_catalogue(home)
    for match_id in accepted_catalogue(home).matches.keys() - catalogue.matches.keys():
        Artefact(home.match(match_id), READING).record_path.unlink(missing_ok=True)
    files.write_twice(home.store / "accepted.json", catalogue)


def _two_claims(home: Home, first: Listing, second: Listing) -> SettingsError:
    claims = []
    for listing in (first, second):
        fixture = listing.fixture
        with suppress(BadFileError, SettingsError, SourceError):
            if fixture.home_team == UNKNOWN_TEAM:
                fixture = read_match(msgspec.structs.replace(listing, tracking=None), home.downloads).fixture
        claims.append(f"{listing.source} ({fixture.title})")
    return SettingsError(
        f"Two sources claim match {first.fixture.match_id}: {' and '.join(claims)}. Give each match an id of its own."
    )


@dataclass
class _Look:
    """What the sources answered."""

    offered: dict[SeasonKey, Season] = field(default_factory=dict)
    read: set[SeasonKey] = field(default_factory=set)  # the seasons whose listings were read
    silent: set[str] = field(default_factory=set)  # the sources that could not be read at all
    matches: dict[int, Listing] = field(default_factory=dict)
    tracking: dict[int, Feed] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, home: Home, source: str, listing: Listing) -> None:
        listing = msgspec.structs.replace(listing, source=source)
        match_id, key = listing.fixture.match_id, listing.fixture.season_key
        if other := self.matches.get(match_id):
            if other.source != source:
                raise _two_claims(home, other, listing)
            if other.fixture.season_key != key:
                seasons = f"{season_label(other.fixture.season_key)} and {season_label(key)}"
                raise BadFileError(f"{source}: match {match_id} is listed in two seasons, {seasons}")
        self.matches[match_id] = listing


def _look_at(
    home: Home, name: str, asked: list[SeasonKey]
) -> tuple[list[Season], dict[SeasonKey, list[Listing]], dict[int, Feed], list[str]]:
    """One source's seasons, their listings, its tracking, and warnings. An error if no listing can be read."""
    source, listings, errors = open_source(name, home.downloads), {}, []
    seasons = source.seasons()
    for season in seasons:
        try:
            if not asked or season.key in asked:
                listings[season.key] = source.matches(season)
        except ThrottledError:
            raise  # the seasons listed so far would pass for the whole source
        except (BadFileError, SourceError) as error:
            errors.append(error)
    if errors and not listings:
        raise errors[0]
    if name in STATSBOMB_SOURCES and not asked:  # nobody should download thousands of matches by accident
        listings = {key: listed for key, listed in listings.items() if not listed or any(m.has_frames for m in listed)}
    missing = [error for error in errors if isinstance(error, MissingFileError)]
    warnings = [f"A season was not read, and its matches stay as they were: {e}" for e in errors if e not in missing]
    if missing:  # a partial copy of the open data has the whole competitions.json and only some of the listings
        warnings.append(f"{len(missing)} season(s) have no match listing and were not read, such as {missing[0]}")
    return seasons, listings, source.tracking(), warnings


def _look(home: Home, sources: list[str], asked: list[SeasonKey], known: Catalogue) -> _Look:
    """A source that an earlier run succeeded with may fail without stopping the others."""
    look, errors = _Look(), []
    for name in sources:
        try:
            seasons, listings, tracking, warnings = _look_at(home, name, asked)
        except (BadFileError, SettingsError, SourceError) as error:
            errors.append(error)
            if not known.matches or name not in known.sources or len(errors) == len(sources):
                raise
            look.silent.add(name)
            look.warnings.append(f"A source was not read, and its matches stay as they were: {error}")
            continue
        look.offered |= {season.key: season for season in seasons}
        look.read |= set(listings)
        look.warnings += warnings
        for listing in (listing for listed in listings.values() for listing in listed):
            look.add(home, name, listing)
        for match_id, feed in tracking.items():
            if other := look.tracking.get(match_id):
                raise SettingsError(f"Two sources claim the tracking of match {match_id}: {other.folder} and {name}.")
            look.tracking[match_id] = feed
    return look


def _is_a_few(dropped: int, had: int) -> bool:
    return dropped <= max(FEW_WITHDRAWN, had // 50) and dropped < had - dropped


def _keep_unlisted(look: _Look, known: Catalogue, asked: list[SeasonKey], prune: bool) -> None:
    """Add the known matches that no source lists now, but for those that are withdrawn."""
    had = defaultdict(list)
    for match_id, listing in known.matches.items():
        had[listing.fixture.season_key].append(match_id)
    for key, match_ids in had.items():
        unlisted = {match_id: known.matches[match_id] for match_id in match_ids if match_id not in look.matches}
        answered = not any(listing.source in look.silent for listing in unlisted.values())
        was_looked_for = answered and (key in look.read or (key not in look.offered and not asked))
        if not unlisted or (was_looked_for and (prune or _is_a_few(len(unlisted), len(match_ids)))):
            continue
        look.matches |= unlisted
        if was_looked_for:
            look.warnings.append(
                f"No source lists {len(unlisted)} of the {len(match_ids)} matches of season {season_label(key)}. "
                "They stay as they were; `dv run --prune` withdraws them."
            )


def _carry_over(home: Home, listing: Listing, before: Listing | None) -> Listing:
    """The listing with what the home knew of the match: its tracking, and its fixture if the files now come loose."""
    if before is None:
        return listing
    if before.provider != listing.provider and before.source != listing.source:
        raise _two_claims(home, before, listing)
    is_loose = listing.fixture.home_team == UNKNOWN_TEAM and before.fixture.home_team != UNKNOWN_TEAM
    fixture = before.fixture if is_loose else listing.fixture
    return msgspec.structs.replace(listing, tracking=before.tracking, fixture=fixture)


def _give_tracking(look: _Look, prune: bool) -> None:
    """Tracking that no source lists any more stays, unless it is pruned."""
    unlisted = []
    for match_id, listing in look.matches.items():
        feed, had = look.tracking.get(match_id), listing.tracking
        if had and not feed and (had.folder in look.silent or not prune):
            unlisted += [] if had.folder in look.silent else [match_id]
        elif feed != had:
            look.matches[match_id] = msgspec.structs.replace(listing, tracking=feed)
    if unlisted:
        look.warnings.append(
            f"No source lists the tracking of {len(unlisted)} match(es), such as {unlisted[0]}. "
            "They keep it; `dv run --prune` withdraws it."
        )


def refresh_catalogue(home: Home, sources: list[str] | None = None, wanted: str = "", prune: bool = False) -> Catalogue:
    """List the sources, and return what the catalogue should now be. Without any, use the home's own.

    A match is withdrawn when its season's listing is read and drops only a few. With `prune`, every match goes that
    no source lists, but for seasons that were not asked for or whose listing cannot be read.
    """
    known = accepted_catalogue(home)
    if not sources:
        sources, wanted = known.sources, wanted or known.wanted
    if not sources:
        raise SettingsError("No source is set. Give `source` for the run, or set it in dv.toml.")
    asked, names = parse_seasons(wanted), " and ".join(sources)
    look = _look(home, sources, asked, known)
    if not look.silent and (absent := [season_label(key) for key in asked if key not in look.offered]):
        raise SettingsError(f"There is no season {', '.join(absent)} in {names}. `dv seasons` lists those there are.")
    if not look.matches and (prune or not known.matches or (sources != known.sources and not look.tracking)):
        only_tracking = " Tracking needs the match's events too: give their source beside it." if look.tracking else ""
        raise SettingsError(f"{names} lists no matches.{only_tracking}")
    if len({season.simulated for season in [*known.seasons, *(look.offered[key] for key in look.read)]}) > 1:
        raise SettingsError(f"Simulated and real matches cannot share the home {home.root}. Use another home.")
    matches = look.matches = {
        i: _carry_over(home, listing, known.matches.get(i)) for i, listing in look.matches.items()
    }
    _keep_unlisted(look, known, asked, prune)
    _give_tracking(look, prune)
    if not asked and (orphans := sorted(set(look.tracking) - set(matches))):
        look.warnings.append(
            f"{len(orphans)} match(es) have tracking but no events in any source, such as {orphans[0]}."
        )
    seasons = {season.key: season for season in known.seasons} | look.offered
    in_use = sorted({listing.fixture.season_key for listing in matches.values()})
    in_order = dict(sorted(matches.items(), key=lambda item: item[1].order))
    return Catalogue(sources, wanted, [seasons[key] for key in in_use], in_order, look.warnings, sorted(look.silent))

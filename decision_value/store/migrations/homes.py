"""Taking on a home of an older format, in place.

Nothing that it stored is changed: its versions' tables are read where they lie. The upgrade only adds files, and
stamps the new format last, so one that was killed is simply done again.
"""

import logging

import msgspec

from decision_value import files
from decision_value.providers.base import Listing
from decision_value.providers.statsbomb.schema import Competition, MatchRecord
from decision_value.providers.statsbomb.source import fixture_of, season_of
from decision_value.settings import REMOTE_SOURCES
from decision_value.store.catalogue import Catalogue, accept_catalogue, write_catalogue
from decision_value.store.home import FORMAT_VERSION, Home
from decision_value.store.manifests import Origin, all_versions, read_manifest
from decision_value.store.migrations.models import settings_today
from decision_value.store.registry import REGISTRY_FILE, read_aliases

log = logging.getLogger(__name__)


class _ListedInFormat1(msgspec.Struct):
    source: str
    season: Competition
    record: MatchRecord
    signature: str


class _CatalogueInFormat1(msgspec.Struct):
    source: str = ""
    seasons: str = ""
    matches: dict[int, _ListedInFormat1] = {}


def _catalogue(home: Home) -> Catalogue:
    old = msgspec.convert(files.read_json(home.store / "catalogue.json", {}), _CatalogueInFormat1, str_keys=True)
    seasons, matches = {}, {}
    with_frames = {
        season_of(listed.season).key for listed in old.matches.values() if listed.record.match_status_360 == "available"
    }
    for match_id, listed in old.matches.items():
        season, record = season_of(listed.season), listed.record
        if listed.source in REMOTE_SOURCES and not old.seasons and season.key not in with_frames:
            continue  # format 1 listed these but never fetched them, and nobody has asked for them
        seasons[season.key] = season
        fixture, details = fixture_of(record, season), msgspec.to_builtins(record)
        matches[match_id] = Listing(fixture, record.kick_off or "", True, listed.signature, details, listed.source)
    return Catalogue(
        [old.source] if old.source else [], old.seasons, [seasons[key] for key in sorted(seasons)], matches
    )


def _from_format_1(home: Home) -> None:
    aliases, from_files = read_aliases(home), home.settings().for_model().model_dump()
    for order, version in enumerate(all_versions(home), 1):
        # Format 1 did not record flags, so whatever dv.toml does not explain counts as given by hand.
        settings = settings_today(read_manifest(home, version))
        flags = {name: value for name, value in settings.items() if from_files.get(name) != value}
        manifest = home.model(version) / "manifest.json"
        files.write_bytes(files.spare_of(manifest), manifest.read_bytes())
        files.write_twice(home.model(version) / "origin.json", Origin(flags, order=order))
    files.write_twice(home.store / REGISTRY_FILE, aliases)
    write_catalogue(home, _catalogue(home))
    accept_catalogue(home)


def upgraded(home: Home) -> Home:
    """The home in today's format, for whatever needs more than its published results.

    One of format 2 lacks only what its next run makes.
    """
    if home.format_version < FORMAT_VERSION:
        with home.writing():
            if home.format_version == 1:
                _from_format_1(home)
            home.write_format_version()
        log.info("%s is now in store format %d. Everything that it held stays.", home.root, FORMAT_VERSION)
    return home

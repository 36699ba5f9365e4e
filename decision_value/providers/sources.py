"""Opening a source by its name, and reading a match that it lists."""

from pathlib import Path

from decision_value import deferred
from decision_value.errors import BadFileError
from decision_value.football.match import Match
from decision_value.providers.base import Listing, Source
from decision_value.providers.folders import open_folder
from decision_value.providers.statsbomb.remote import LicensedApi, RemoteSource
from decision_value.providers.wyscout.public import HostedDataSet
from decision_value.settings import WYSCOUT_OPEN


def open_source(name: str, downloads: Path) -> Source:
    """The source called `name`: a folder, wyscout-open, open-data or api. Remote files are cached under `downloads`."""
    if name == WYSCOUT_OPEN:
        return HostedDataSet(downloads)
    if name == "open-data":
        return RemoteSource.open_data(downloads)
    if name == "api":
        return LicensedApi.of(downloads)
    return open_folder(Path(name), downloads)


def read_match(listing: Listing, downloads: Path) -> Match:
    """The listed match, with its tracking joined if it has any."""
    if listing.fault:
        raise BadFileError(listing.fault)
    match = open_source(listing.source, downloads).read(listing)
    return deferred.with_tracking(match, listing.tracking) if listing.tracking else match

"""Where matches come from. Each provider's words, units and faults end here: all return the same `Match`."""

from pathlib import Path

from decision_value.errors import BadFileError
from decision_value.football.match import Match
from decision_value.providers.base import Listing, Source
from decision_value.settings import WYSCOUT_OPEN


def open_source(name: str, downloads: Path) -> Source:
    """The source called `name`: a folder, wyscout-open, open-data or api. Remote files are cached under `downloads`."""
    from decision_value.providers.folders import open_folder
    from decision_value.providers.statsbomb.remote import LicensedApi, RemoteSource
    from decision_value.providers.wyscout.public import HostedDataSet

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
    if listing.tracking is None:
        return match
    from decision_value.providers.kloppy_files.tracking import with_tracking

    return with_tracking(match, listing.tracking)

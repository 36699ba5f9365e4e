"""Where matches come from. Each provider's words, units and faults end here: all return the same `Match`."""

from pathlib import Path

from decision_value.providers.base import Source


def open_source(name: str, downloads: Path) -> Source:
    """The source called `name`: a folder, open-data or api. Remote files are cached under `downloads`."""
    from decision_value.providers.statsbomb.folder import FolderSource
    from decision_value.providers.statsbomb.remote import RemoteSource

    if name == "open-data":
        return RemoteSource.open_data(downloads)
    if name == "api":
        return RemoteSource.api(downloads)
    return FolderSource(Path(name))

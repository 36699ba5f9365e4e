"""Which kind of source a folder is."""

from itertools import islice
from pathlib import Path

from decision_value.errors import SettingsError
from decision_value.json_files import read_limited
from decision_value.providers.base import Source
from decision_value.providers.kloppy_files.listing import LISTING, ListedFolder, example_listing
from decision_value.providers.statsbomb.folder import FolderSource
from decision_value.providers.statsbomb.loose import LooseFiles
from decision_value.providers.wyscout.public import PublicDataSet

MOST_LOOSE_FILES = 300
_PARTS = {"events", "three-sixty", "lineups", "matches"}  # the folders of a source


def _source_above(root: Path) -> Path | None:
    """The source that the folder is only a part of: one with its other parts beside it, or whose listing names it."""
    part = root.parent if root.name.isdecimal() else root  # listings lie two levels down, in matches/COMPETITION
    if part.name.lower() in _PARTS:
        beside = {path.name.lower().partition(".")[0] for path in part.parent.glob("*") if path != part}
        if beside & {*_PARTS, "competitions"}:
            return part.parent
    listing = root.parent / LISTING
    return root.parent if listing.is_file() and f"{root.name}/".encode() in read_limited(listing) else None


def open_folder(root: Path, downloads: Path) -> Source:
    """One in the open-data layout, with a matches.toml, of Wyscout's public data set, or of StatsBomb's loose files."""
    if not root.is_dir():
        raise SettingsError(f"The source {root} is not a folder. Give a folder, wyscout-open, open-data or api.")
    listing = next((path for path in root.iterdir() if path.name.lower() == LISTING), None)
    in_layout = FolderSource.within(root)
    if listing and in_layout:
        raise SettingsError(
            f"{root} has both competitions.json and {LISTING}. Keep them in two folders, and give both."
        )
    if listing:
        return ListedFolder(listing)
    if in_layout:
        return in_layout
    if above := _source_above(root):
        raise SettingsError(f"{root} is only a part of the source {above}. Give that folder as the source.")
    visible = (path for pattern in ("*", "*/*") for path in root.glob(pattern) if path.is_file())
    paths = sorted(islice((path for path in visible if not path.name.startswith(".")), MOST_LOOSE_FILES + 1))
    if public := PublicDataSet.within(root, paths, downloads):
        return public
    if len(paths) <= MOST_LOOSE_FILES and (loose := LooseFiles(root, paths)).matches_found:
        return loose
    raise SettingsError(
        f"The source {root} has no competitions.json, and is no folder of up to {MOST_LOOSE_FILES} loose StatsBomb "
        f"files. For another provider's files, write {root / LISTING} with an entry for each match, such as:\n\n"
        + example_listing(root, paths)
    )

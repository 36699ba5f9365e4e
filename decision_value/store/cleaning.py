"""Freeing the space that old model versions take. Their weights, last tables and lineage stay."""

import shutil
from pathlib import Path
from typing import NamedTuple

from decision_value.store.home import Home
from decision_value.store.manifests import all_versions
from decision_value.store.registry import TUNING, read_aliases
from decision_value.store.snapshots import delete_snapshot, earlier_snapshots


class Leftover(NamedTuple):
    """A folder that can go."""

    version: str
    what: str
    folder: Path
    size: int  # bytes


def _freed(folder: Path) -> int:
    """Bytes in the files that have no other name."""
    stats = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum(stat.st_size for stat in stats if stat.st_nlink == 1)


def leftovers(home: Home) -> list[Leftover]:
    """The per-match files of versions that no name points at, and every version's earlier snapshots."""
    aliases = [alias for name, alias in read_aliases(home).items() if name != TUNING]
    in_use = {version for alias in aliases for version in (alias.published, alias.target)}
    found = []
    for version in all_versions(home):
        per_match = home.model(version) / "matches"
        if version not in in_use and per_match.exists():
            found.append(Leftover(version, "per-match files", per_match, _freed(per_match)))
        for folder in earlier_snapshots(home, version):
            found.append(Leftover(version, "an earlier snapshot", folder, _freed(folder)))
    return found


def remove(leftover: Leftover) -> bool:
    """Returns whether it went: a snapshot that somebody is reading stays. Needs `Home.writing`."""
    if leftover.folder.parent.name == "snapshots":
        return delete_snapshot(leftover.folder)
    shutil.rmtree(leftover.folder)
    return True

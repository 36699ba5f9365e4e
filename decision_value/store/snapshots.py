"""Snapshots: one consistent set of a model version's tables, report, weights and scenes. None ever changes."""

import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import polars as pl

from decision_value import files
from decision_value.errors import StoreError
from decision_value.settings import SeasonKey
from decision_value.store.checksums import has_checksum
from decision_value.store.home import Home
from decision_value.store.manifests import Manifest, read_manifest
from decision_value.store.migrations.results import loose_results, table_today
from decision_value.store.records import Record

if sys.platform != "win32":
    import fcntl

INDEX = "snapshot.json"
REPORT = "report/"  # the prefix of the report's files
WORKINGS = "_workings"  # ends the name of a table that only later steps read


class CheckResult(msgspec.Struct):
    """The outcome of one check of the data."""

    name: str
    blocking: bool
    offenders: dict[int, str]  # match id → what is wrong with it

    def describe(self) -> str:
        shown = "; ".join(f"match {match_id}: {fault}" for match_id, fault in list(self.offenders.items())[:5])
        more = f"; and {len(self.offenders) - 5} more" if len(self.offenders) > 5 else ""
        return f"Check {self.name} failed for {shown}{more}."


class Index(msgspec.Struct):
    """A snapshot's table of contents."""

    records: dict[str, Record]  # by step
    checksums: dict[str, str]  # by file
    checks: list[CheckResult] = []


def scenes_file(match_id: int) -> str:
    return f"scenes/{match_id}.npz"


@dataclass
class Snapshot:
    """Files by name: `NAME.parquet`, `report/…`, the model's own files, and `scenes_file(match_id)`."""

    manifest: Manifest
    index: Index
    folder: Path
    elsewhere: dict[str, Path] = field(default_factory=dict)  # the files that do not lie in `folder`
    lease: BinaryIO | None = None  # while this is open, the snapshot is not deleted

    def __del__(self) -> None:
        if self.lease:
            self.lease.close()

    def __contains__(self, name: object) -> bool:
        return name in self.index.checksums

    def path(self, name: str) -> Path:
        return self.elsewhere.get(name, self.folder / name)

    def _damaged(self, name: str) -> StoreError:
        return StoreError(f"{self.path(name)} is damaged or missing. `dv run --verify` makes a standing model's again.")

    def read(self, name: str) -> bytes:
        """The file, exactly as it was made."""
        path = self.path(name)
        if path.is_file() and files.checksum(data := path.read_bytes()) == self.index.checksums[name]:
            return data
        raise self._damaged(name)

    def sound_path(self, name: str) -> Path:
        if not has_checksum(self.path(name), self.index.checksums[name]):
            raise self._damaged(name)
        return self.path(name)

    def table_path(self, name: str) -> Path:
        return self.sound_path(f"{name}.parquet")

    def table(
        self, name: str, columns: list[str] | None = None, season: SeasonKey | None = None, **keys: Any
    ) -> pl.DataFrame:
        """Today's columns of a table, or these; of one season's rows, those with these `keys`, or all."""
        keys |= {"competition_id": season[0], "season_id": season[1]} if season else {}
        with self.table_path(name).open("rb") as file:
            return table_today(name, pl.scan_parquet(file)).filter(True, **keys).select(columns or pl.all()).collect()

    def metadata(self, step: str) -> dict[str, Any]:
        return self.index.records[step].metadata if step in self.index.records else {}

    def intact(self) -> bool:
        return all(has_checksum(self.path(name), expected) for name, expected in self.index.checksums.items())

    @property
    def table_names(self) -> list[str]:
        """The published tables. A model's training curves and steps' workings are none."""
        names = [name.removesuffix(".parquet") for name in self.index.checksums if name.endswith(".parquet")]
        return sorted(name for name in names if not name.endswith(("_curves", WORKINGS)))

    @property
    def has_report(self) -> bool:
        return f"{REPORT}index.html" in self


def _folders(home: Home, version: str) -> list[Path]:
    """The version's snapshots, oldest first."""
    return sorted((home.model(version) / "snapshots").glob("[0-9]*"))


def _lease(folder: Path, exclusive: bool = False) -> BinaryIO:
    """Readers share a lock on the index. Windows needs none, since it renames no folder with an open file."""
    file = (folder / INDEX).open("rb")
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
        except OSError:
            file.close()
            raise
    return file


def snapshot_in_place(manifest: Manifest, stored: list[tuple[Path, Record]]) -> Snapshot:
    """These records' files as a snapshot, read in the folders where they lie."""
    checksums = {name: checksum for _, record in stored for name, checksum in record.files.items()}
    paths = {name: folder / name for folder, record in stored for name in record.files}
    return Snapshot(manifest, Index({record.step: record for _, record in stored}, checksums), stored[0][0], paths)


def latest_snapshot(home: Home, version: str) -> Snapshot | None:
    """The version's newest snapshot that has a sound index, held for as long as the result is in use."""
    manifest, folders = read_manifest(home, version), _folders(home, version)
    if loose := loose_results(home.model(version), manifest):
        return snapshot_in_place(manifest, loose)
    for folder in reversed(folders):
        try:
            lease = _lease(folder)
        except FileNotFoundError:
            continue
        try:
            return Snapshot(manifest, files.parse(folder / INDEX, Index), folder, lease=lease)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            lease.close()
    # A writer may have replaced them all in the meantime.
    return latest_snapshot(home, version) if folders != _folders(home, version) else None


def store_snapshot(home: Home, draft: Snapshot) -> Snapshot:
    """Keep the draft's files as the version's newest snapshot, which appears in one step."""
    version = draft.manifest.version
    number = max((int(folder.name) for folder in _folders(home, version)), default=0) + 1
    folder = home.model(version) / "snapshots" / f"{number:06}"
    partial = files.partial_beside(folder)
    for name in draft.index.checksums:
        files.link(draft.path(name), partial / name)
    files.write_bytes(partial / INDEX, msgspec.json.encode(draft.index))
    partial.rename(folder)
    return Snapshot(draft.manifest, draft.index, folder)


def link_again(snapshot: Snapshot, draft: Snapshot) -> None:
    """Make a snapshot share its files with the draft that it equals. A plain copy of a home holds each twice."""
    for name in snapshot.index.checksums:
        if not (path := snapshot.path(name)).samefile(draft.path(name)):
            with suppress(OSError):  # the volume has no hard links
                (partial := files.partial_beside(path)).hardlink_to(draft.path(name))
                partial.replace(path)


def earlier_snapshots(home: Home, version: str) -> list[Path]:
    return _folders(home, version)[:-1]


def delete_snapshot(folder: Path) -> bool:
    """Delete it, unless somebody is reading it. Returns whether it went."""
    doomed = files.partial_beside(folder)
    try:
        if sys.platform == "win32" or not (folder / INDEX).exists():
            folder.rename(doomed)
        else:
            with _lease(folder, exclusive=True):
                folder.rename(doomed)
    except (BlockingIOError, PermissionError):
        return False
    shutil.rmtree(doomed)
    return True


def prune_snapshots(home: Home, version: str) -> None:
    """Delete each snapshot whose every step a later one has made again."""
    later: set[str] = set()
    for folder in reversed(_folders(home, version)):
        steps = set(files.read_json(folder / INDEX, {}).get("records", ()))
        if later and steps <= later:
            delete_snapshot(folder)
        later |= steps

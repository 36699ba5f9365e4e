"""The home folder's layout, format version and lock."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from decision_value.errors import StoreError
from decision_value.settings import Settings, absolute_source, build_settings, read_settings_file
from decision_value.store.files import PARTIAL, read_json, write_json

FORMAT_VERSION = 1
PRODUCTION = "production"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Home:
    """Everything that Decision Value writes lies under `root`."""

    root: Path

    @classmethod
    def at(cls, path: str | Path | None = None) -> Self:
        """The home at `path`, else at DV_HOME, else ./dv-home. Writes nothing, and refuses a newer format."""
        home = cls(Path(path or os.environ.get("DV_HOME") or "dv-home").expanduser().resolve())
        if home.root.exists() and not home.root.is_dir():
            raise StoreError(f"{home.root} is a file; the home must be a folder.")
        stamp = read_json(home.root / "format.json", {"format_version": FORMAT_VERSION})
        found = stamp.get("format_version") if isinstance(stamp, dict) else None
        if found != FORMAT_VERSION:
            raise StoreError(
                f"{home.root / 'format.json'} gives store format {found}, and this release reads format "
                f"{FORMAT_VERSION}. A newer release wrote it: upgrade decision-value. Nothing was changed."
            )
        return home

    def create(self) -> Self:
        """Make the folder and stamp it with the format version."""
        if not (self.root / "format.json").exists():
            write_json(self.root / "format.json", {"format_version": FORMAT_VERSION})
        return self

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    @property
    def report(self) -> Path:
        return self.root / "report"

    def match(self, match_id: int) -> Path:
        return self.store / "matches" / str(int(match_id))

    def model(self, version: str) -> Path:
        return self.store / "models" / version

    def tables(self, slot: str = PRODUCTION) -> Path:
        return self.root / "tables" if slot == PRODUCTION else self.root / "variants" / slot / "tables"

    def report_of(self, slot: str) -> Path:
        return self.tables(slot).with_name("report")

    def lock_file(self, name: str) -> FileLock:
        """A lock that the system releases when its holder dies. The holder may take it again."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / f"{name}.lock", is_singleton=True, thread_local=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the home's only writer; wait for the turn if need be."""
        lock = self.create().lock_file("home")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another run is using %s; waiting for it to finish.", self.root)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def sweep(self) -> None:
        """Delete what a killed writer left half-written. Call while `writing`."""
        for folder in (self.store, self.tables(), self.root / "variants", self.downloads, self.report):
            for partial in folder.rglob(f".*{PARTIAL}"):
                partial.unlink(missing_ok=True)

    def chosen_settings(self, flags: dict[str, Any]) -> dict[str, Any]:
        """Flags over DV_SOURCE and DV_SCHEDULER, over HOME/dv.toml, over ./dv.toml."""
        chosen: dict[str, Any] = {}
        for path in (Path.cwd() / "dv.toml", self.root / "dv.toml"):
            if path.exists():
                chosen |= read_settings_file(path)
        if source := os.environ.get("DV_SOURCE"):
            chosen["source"] = absolute_source(source, Path.cwd())
        if scheduler := os.environ.get("DV_SCHEDULER"):
            chosen["scheduler"] = scheduler
        return chosen | flags

    def settings(self, flags: dict[str, Any] | None = None) -> Settings:
        return build_settings(self.chosen_settings(flags or {}))

    def settings_with(self, **given: Any) -> Settings:
        """`settings` under a resource's fields, which are empty where they were not set."""
        return self.settings({name: value for name, value in given.items() if value})

"""The home folder's layout, format version and lock."""

import fnmatch
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from decision_value import files
from decision_value.errors import StoreError
from decision_value.settings import Environment, Settings, absolute_sources, build_settings, read_settings_file

FORMAT_VERSION = 3
PRODUCTION = "production"
# What a folder may hold and still become a home: the user's settings, what Dagster and `dv seasons` put there first,
# and what systems put in any folder.
_HARMLESS = ("dv.toml", "dagster", "cache", "lost+found", ".DS_Store", "Thumbs.db", ".git*", files.PARTIAL_PATTERN)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Home:
    """Everything that Decision Value writes lies under `root`."""

    root: Path

    @classmethod
    def at(cls, path: str | Path | None = None) -> Self:
        """The home at `path`, else at DV_HOME, else ./dv-home. Writes nothing, and refuses what is not ours."""
        home = cls(Path(path or Environment().home).expanduser().resolve())
        if home.root.exists() and not home.root.is_dir():
            raise StoreError(f"{home.root} is a file; the home must be a folder.")
        names = sorted(entry.name for entry in home.root.iterdir()) if home.root.exists() else []
        foreign = [name for name in names if not any(fnmatch.fnmatchcase(name, known) for known in _HARMLESS)]
        if foreign and not {home._stamp.name, files.spare_of(home._stamp).name} & set(names):
            raise StoreError(
                f"{home.root} is not empty (it holds {foreign[0]}) and is not a Decision Value home, which has a "
                "format.json. Give a new or empty folder as the home. Nothing was changed."
            )
        if home.format_version > FORMAT_VERSION:
            raise StoreError(
                f"{home._stamp} gives store format {home.format_version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. A newer release wrote it: upgrade decision-value. Nothing was changed."
            )
        return home

    @property
    def _stamp(self) -> Path:
        return self.root / "format.json"

    @property
    def format_version(self) -> int:
        stamp = files.read_either(self._stamp, dict[str, int])
        if stamp is not None and "format_version" not in stamp:
            raise StoreError(f"{self._stamp} names no format_version, so {self.root} is not a Decision Value home.")
        return stamp["format_version"] if stamp else FORMAT_VERSION

    def write_format_version(self) -> None:
        files.write_twice(self._stamp, {"format_version": FORMAT_VERSION})

    def create(self) -> Self:
        """Make the folder a home, if it is none yet."""
        if not self._stamp.exists():
            self.write_format_version()
        return self

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    def match(self, match_id: int) -> Path:
        return self.store / "matches" / str(int(match_id))

    def model(self, version: str) -> Path:
        return self.store / "models" / version

    def published(self, name: str = PRODUCTION) -> Path:
        """The folder that holds the `tables/` and `report/` of production, or of a variant."""
        return self.root if name == PRODUCTION else self.root / "variants" / name

    def lock_file(self, name: str) -> FileLock:
        """A lock that the system releases when its holder dies. The holder may take it again."""
        (self.create().root / "locks").mkdir(exist_ok=True)
        return FileLock(self.root / "locks" / f"{name}.lock", is_singleton=True, thread_local=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the home's only writer; wait for the turn if need be."""
        lock = self.lock_file("home")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another run is using %s; waiting for it to finish.", self.root)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def tidy(self) -> None:
        """Delete what a killed writer left half-written, and mend damaged files from their spares. Needs `writing`."""
        for folder in (self.store, self.downloads, self.root / "tables", self.root / "report", self.root / "variants"):
            for partial in list(folder.rglob(files.PARTIAL_PATTERN)):
                if partial.is_dir():
                    shutil.rmtree(partial)
                partial.unlink(missing_ok=True)
        for pattern in ("format.json", "store/*.json", "store/models/*/*.json"):
            for spare in self.root.glob(f"{pattern}.spare"):
                _mend(spare.with_suffix(""), spare)

    def file_settings(self) -> dict[str, Any]:
        """DV_SOURCE and DV_SCHEDULER, over HOME/dv.toml, over ./dv.toml."""
        chosen: dict[str, Any] = {}
        for path in (Path.cwd() / "dv.toml", self.root / "dv.toml"):
            if path.exists():
                chosen |= read_settings_file(path)
        environment = Environment()
        if environment.source:
            chosen["source"] = absolute_sources([environment.source], Path.cwd())
        if environment.scheduler:
            chosen["scheduler"] = environment.scheduler
        return chosen

    def settings(self, flags: dict[str, Any] | None = None) -> Settings:
        return build_settings(self.file_settings() | (flags or {}))

    def settings_with(self, **given: Any) -> Settings:
        """`settings` under a resource's fields, which are empty where they were not set."""
        return self.settings({name: value for name, value in given.items() if value})


def _mend(path: Path, spare: Path) -> None:
    if files.read_json(path) is not None:
        files.write_bytes(spare, path.read_bytes())
    elif files.read_json(spare) is not None:
        log.warning("%s was damaged or missing, and is restored from its spare copy.", path)
        files.write_bytes(path, spare.read_bytes())

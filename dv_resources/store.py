"""The store, and the match source."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from filelock import Timeout
from pydantic import Field

from decision_value.errors import StoreError
from decision_value.settings import absolute_sources
from decision_value.store.catalogue import Catalogue, refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import read_alias


class StoreResource(dg.ConfigurableResource):
    """The home folder."""

    home: str = Field(default="", description="The home folder. Empty: DV_HOME, else ./dv-home.")

    def open(self) -> Home:
        return Home.at(self.home).create().upgraded()

    def version(self) -> str:
        """The one that production's assets work on."""
        if not (target := read_alias(self.open()).target):
            raise StoreError("There is no model yet. Materialise training_set first, or launch the job `update`.")
        return target

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Hold a lock for as long as the run lives, so that a killed run can be told from a slow one."""
        lock = self.open().lock_file(f"run-{context.run.run_id if context.run else 'none'}")
        with lock:
            yield self
        Path(lock.lock_file).unlink(missing_ok=True)


def fail_killed_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """Dagster would show them as running for ever, and keep their place in the device's pool."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        lock = home.lock_file(f"run-{run.run_id}")
        if lock.is_locked or not Path(lock.lock_file).exists():
            continue
        try:
            with lock.acquire(blocking=False):
                instance.report_run_failed(run, "The process was killed. The next run resumes its work.")
        except Timeout:
            continue
        Path(lock.lock_file).unlink(missing_ok=True)


class SourceResource(dg.ConfigurableResource):
    """Where matches come from. Credentials are read from the environment when needed, and never pass through config."""

    source: str = Field(
        default="", description="A folder, wyscout-open, open-data or api. Empty: dv.toml's, else the home's last."
    )
    more_sources: list[str] = Field(default=[], description="Further sources, read beside it.")
    seasons: str = Field(default="", description="Seasons to read, as C/S,C/S. Empty: all.")

    def refresh(self, home: Home, prune: bool) -> Catalogue:
        source = absolute_sources([name for name in (self.source, *self.more_sources) if name], Path.cwd())
        settings = home.settings_with(source=source, seasons=self.seasons)
        return refresh_catalogue(home, settings.source, settings.seasons, prune)

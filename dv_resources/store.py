"""The store, and the match source."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing import parent_process
from pathlib import Path
from typing import Self

import dagster as dg
from filelock import Timeout
from pydantic import Field

from decision_value.settings import absolute_sources
from decision_value.store.catalogue import Catalogue, refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.migrations.homes import upgraded
from dv_resources import worker


class StoreResource(dg.ConfigurableResource):
    """The home folder."""

    home: str = Field(default="", description="The home folder. Empty: DV_HOME, else ./dv-home.")
    launcher: int = Field(default=0, description="Set by `update`: the id of its process, which holds the home's lock.")

    def open(self) -> Home:
        return upgraded(Home.at(self.home).create())

    @property
    def _is_in_launchers_child(self) -> bool:
        return (parent := parent_process()) is not None and parent.pid == self.launcher

    @contextmanager
    def writing(self) -> Iterator[Home]:
        home = self.open()
        with nullcontext() if self._is_in_launchers_child else home.writing():
            yield home

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Hold a lock for as long as the run lives, so that a killed run can be told from a slow one."""
        if self._is_in_launchers_child and (parent := parent_process()):
            worker.live_while(parent.is_alive)
            logging.getLogger("decision_value").addHandler(logging.StreamHandler())  # progress, as in the launcher
            yield self
            return
        lock = self.open().lock_file(f"run-{context.run.run_id if context.run else 'none'}")
        with lock:
            yield self
        Path(lock.lock_file).unlink(missing_ok=True)


def launch_config(run: dg.DagsterRun) -> dict[str, object]:
    """The config of `store`, if `update` or a command launched the run, and nobody has since repeated it."""
    config = dict(run.run_config).get("resources", {}).get("store", {}).get("config", {})  # type: ignore[attr-defined]
    return config if config.get("launcher") and not run.parent_run_id else {}


def fail_killed_runs(home: Home, instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Dagster would show them as running for ever. Returns the others, which wait their turn. Needs `Home.writing`."""
    alive = []
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING])):
        lock = home.lock_file(f"run-{run.run_id}")
        if lock.is_locked or not (Path(lock.lock_file).exists() or launch_config(run).get("home") == str(home.root)):
            continue
        try:
            with lock.acquire(blocking=False):
                instance.report_run_failed(run, "The process was killed. The next run resumes its work.")
            Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            alive.append(run)
    return alive


class SourceResource(dg.ConfigurableResource):
    """Where matches come from. Credentials are read from the environment when needed, and never pass through config."""

    source: str = Field(
        default="", description="A folder, wyscout-open, open-data or api. Empty: dv.toml's, else the home's last."
    )
    more_sources: list[str] = Field(default=[], description="Further sources, read beside it.")
    seasons: str | None = Field(
        default=None, description="Seasons to read, as C/S,C/S. Empty: all. Default: dv.toml's."
    )

    def refresh(self, home: Home, prune: bool) -> Catalogue:
        source = absolute_sources([name for name in (self.source, *self.more_sources) if name], Path.cwd())
        seasons = home.settings(None if self.seasons is None else {"seasons": self.seasons}).seasons
        return refresh_catalogue(home, home.settings_with(source=source).source, seasons, prune)

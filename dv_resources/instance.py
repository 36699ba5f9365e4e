"""The Dagster instance of a home."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dagster as dg

from decision_value.files import write_bytes
from decision_value.settings import Environment
from decision_value.store.home import Home
from dv_resources.sqlite import set_aside_if_damaged, url_safe

CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  pools:
    default_limit: 1
    granularity: run
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  managed_python_loggers: [decision_value]
  python_log_level: INFO
"""
# Dagster's SQLite files, each with a table that it must hold. Dagster makes any that is missing.
_DATABASES = {"history/runs.db": "runs", "history/runs/index.db": "event_logs", "schedules/schedules.db": "jobs"}


def instance_folder(home: Home) -> Path:
    """HOME/dagster, with the default dagster.yaml unless it has its own. DV_DAGSTER_HOME names another folder."""
    folder = Path(Environment().dagster_home or home.create().root / "dagster").resolve()
    if not (folder / "dagster.yaml").exists():
        write_bytes(folder / "dagster.yaml", CONFIG.encode())
    return url_safe(folder)


@contextmanager
def event_log_held_open(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Halves the time of recording an event. Dagster connects anew for each, and SQLite writes its whole log back
    whenever the last connection closes."""
    folder = Path(instance.root_directory, "history/runs")
    with ExitStack() as connections:
        for database in filter(Path.exists, (folder / "index.db", folder / f"{run_id}.db")):
            connection = connections.enter_context(closing(sqlite3.connect(database, timeout=60)))
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield


def open_instance(home: Home) -> dg.DagsterInstance:
    with home.create().lock_file("instance"):  # two first runs would both create the databases
        folder = instance_folder(home)
        for name, table in _DATABASES.items():
            set_aside_if_damaged(folder.resolve() / name, table)
        return dg.DagsterInstance.from_config(str(folder))

"""`dv worker`."""

import importlib.util
import os
import sys

import click
import loky

from decision_value.errors import SettingsError
from dv_resources.worker import ENVIRONMENT


@click.command()
@click.argument("scheduler")
@click.option("--processes", type=click.IntRange(1), help="Default: one per core.")
@click.option("--host", default="127.0.0.1", help="This machine's address, where the scheduler is on another.")
def worker(scheduler: str, processes: int | None, host: str) -> None:
    """Lend this machine's cores to the Dask scheduler at SCHEDULER, such as tcp://127.0.0.1:8786."""
    if not importlib.util.find_spec("distributed"):
        raise SettingsError("A Dask worker needs the dask extra: pip install '.[dask]'.")
    options = {
        "nworkers": processes or loky.cpu_count(),
        "nthreads": 1,
        "memory-limit": 0,  # else each gets an even share, and pauses for good once a task has needed most of that
        "host": host,
        "dashboard-address": "127.0.0.1:0",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "dask", "worker", "--no-dashboard", *flags, "--", scheduler]
    os.execve(sys.executable, command, os.environ | ENVIRONMENT)

"""The whole run on Wyscout's data set, and on copies of it."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import Row
from benchmarks.sources import correct_wyscouts, multiply, unpacked
from benchmarks.usage import dv, stages
from decision_value import load


@contextmanager
def local_cluster() -> Iterator[str]:
    """A scheduler's address. Its processes are this one's children, so their memory counts."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, on_loopback = f"tcp://127.0.0.1:{port}", ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        for command in (["dask", "scheduler", f"--port={port}", *on_loopback], ["dv_app", "worker", address]):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *command], stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        yield address


def scaled(data: Path, copies: int, folder: Path, scheduler: str = "") -> Iterator[Row]:
    home, source = folder / "home", unpacked(data / "wyscout-open", folder / "source")
    multiply(source, copies)
    run = ["run", "--source", source, "--home", home, *(["--scheduler", scheduler] if scheduler else [])]
    whole = dv(*run)
    yield whole.row(f"{len(load(home).matches):,} matches, the whole run")
    yield from (usage.row(f"… {name}") for name, usage in stages(home, whole).items())
    yield dv(*run).row("Again, with nothing to do")
    correct_wyscouts(source, "England")
    yield dv(*run).row("One corrected match of England's, through to the report")

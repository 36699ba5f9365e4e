"""What several test files need: running the command, editing source files, and starting servers on loopback."""

import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from decision_value.football.scenes import Scenes
from decision_value.pipeline import graph, model_choice
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.step import Scope, Until
from decision_value.pipeline.workspace import Workspace
from decision_value.store.catalogue import accept_catalogue, refresh_catalogue, write_catalogue
from decision_value.store.home import Home
from dv_app import cli
from dv_resources.tracking import MlflowResource

ROOT = Path(__file__).parents[1]
REAL = ROOT.parent / "shared" / "data" / "statsbomb"
BIN = Path(sys.executable).parent
FIRST, LAST = 900001001, 900001010  # matches of the test league
AWKWARD_NAMES = ("<script>window.hacked=1</script>", "=1+1", r"$x\frac$", "N'Golo Kanté")
SMALL_SETTINGS = """preset = "quick"
max_steps = 400
steps_per_epoch = 100
batch_size = 256
helper_steps = 200
policy_steps = 60
workers = 1
"""
CORE = ("decisions", "matches", "teams", "players", "zones")
PREPARE = [step for step in graph.all_steps() if step.scope is Scope.MATCH]
BRIEFLY = ("--set", "max_steps=10", "--set", "helper_steps=10")
TINY = {"preset": "quick", "max_steps": 20, "steps_per_epoch": 10, "helper_steps": 10, "policy_steps": 4}


def dv(*arguments):
    """Run the command in this process. Errors are raised, and not printed."""
    result = CliRunner().invoke(cli.dv, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def refused(*arguments):
    """What the command says as it refuses its arguments."""
    result = CliRunner().invoke(cli.dv, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code, result.output
    return result.output


def command(*arguments):
    return [sys.executable, "-m", "dv_app", *map(str, arguments)]


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def write(path, content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)


@contextmanager
def edit(path):
    content = read(path)
    yield content
    write(path, content)


def file_of(source, kind, match_id=FIRST):
    return source / kind / f"{match_id}.json.gz"


def copy_match(source, old, new, date="2002-01-01"):
    """List a match again under a new id."""
    for kind in ("events", "lineups", "three-sixty"):
        shutil.copy(file_of(source, kind, old), file_of(source, kind, new))
    with edit(source / "matches/9000/1.json") as listing:
        listing.append(
            next(match for match in listing if match["match_id"] == old) | {"match_id": new, "match_date": date}
        )


def prepare(source, folder, match_id=FIRST):
    """Take one match through the per-match steps, without Dagster."""
    work = Workspace(listed(source, folder), match_id=match_id)
    for step in PREPARE:
        run_step(step, work)
    return work


def listed(source, folder, **options):
    home = Home.at(folder).create()
    write_catalogue(
        home,
        refresh_catalogue(home, [str(name) for name in (source if isinstance(source, list) else [source])], **options),
    )
    accept_catalogue(home)
    return home


def run_steps(steps, home, version="", spread=map):
    """Build these steps without Dagster. Returns the names of those that had anything to do."""
    built = []
    for step in steps:
        work = Workspace(home, version)
        views = [work.on(match_id) for match_id in work.catalogue.matches] if step.per_match else [work]
        if any(list(spread(partial(run_step, step), views))):
            built.append(step.name)
    return built


def train(source, folder, flags, until=Until.VALUES, spread=map):
    """A new model version taken as far as `until`, without Dagster."""
    home = listed(source, folder)
    run_steps(PREPARE, home, spread=spread)
    choice = model_choice.choose(home, "production", flags, retrain=True)
    model_choice.work_on(home, "production", choice)
    run_steps(graph.steps_until(until), home, choice.manifest.version, spread)
    return Workspace(home, choice.manifest.version)


def update(home, source, *more):
    return dv("run", "--source", source, "--home", home, "--until", "values", *more)


def champion(home):
    client = MlflowResource().tracker(Home.at(home), "").client
    return client.get_model_version_by_alias("decision-value", "champion").tags["model_version"]


def forget_later_parts(home, version):
    for name in ("optimal_policy", "peer_models"):
        (Home.at(home).model(version) / f"{name}.record.json").unlink()


def table(home, name):
    return pl.read_parquet(Path(home) / "tables" / f"{name}.parquet")


def assert_same_tables(first, second):
    for name in CORE:
        assert_frame_equal(table(first, name), table(second, name), rel_tol=1e-9, abs_tol=1e-12)


def stamps(folder, pattern="*"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob(pattern) if path.is_file()}


def random_scenes(count, seed=0, mates=7, opponents=8):
    random = np.random.default_rng(seed)
    places = random.uniform((0, 0), (105, 68), (count, 1 + mates + opponents, 2))
    return Scenes.of(places[:, 0], places[:, 1 : 1 + mates], places[:, 1 + mates :])


def program(name, pattern=""):
    """A program's path. Without it the test skips, except in CI."""
    found = (pattern and next(iter(sorted(Path("/").glob(pattern))), None)) or shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return str(found)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=240, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@contextmanager
def running(arguments, **options):
    """A process in its own group, which is killed at the end."""
    process = subprocess.Popen([str(argument) for argument in arguments], start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Killed(BaseException):
    """Stands for kill -9."""


@contextmanager
def killed_at(renames, monkeypatch):
    """Let this many renames happen, which is how the store commits anything, and stop at the next."""
    allowed = iter(range(renames))

    def counted(rename):
        def call(path, target):
            if next(allowed, None) is None:
                raise Killed
            return rename(path, target)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, counted(getattr(Path, name)))
        yield

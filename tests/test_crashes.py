"""Kills, a full disk, corruption, two runs at once, and Dask: all must end with the tables of an undisturbed run."""

import errno
import os
import signal
import subprocess
from contextlib import ExitStack

import dagster as dg
import pytest

from decision_value import files
from decision_value.store.home import Home
from dv_resources.instance import open_instance
from tests.kit import (
    BIN,
    FIRST,
    LAST,
    SMALL_SETTINGS,
    assert_same_tables,
    command,
    dv,
    free_port,
    listening,
    running,
    stamps,
    wait_for,
)


@pytest.fixture
def new_home(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/dv.toml").write_text(SMALL_SETTINGS.replace("workers = 1", "workers = 2"))
    return tmp_path / "home"


def test_after_kill_9_two_runs_at_once_finish_the_work(new_home, home, league):
    arguments = ["run", "--source", league, "--home", new_home, "--until", "values"]
    for sign in ("matches/*/spadl_actions.parquet", "models/*/critic.*.resume"):
        with running(command(*arguments)) as process:
            wait_for(lambda sign=sign: list((new_home / "store").glob(sign)), sign, pause=0.02)
            process.send_signal(signal.SIGKILL)
        assert not (new_home / "tables").exists()
    with ExitStack() as stack:
        both = [stack.enter_context(running(command(*arguments), stderr=subprocess.PIPE, text=True)) for _ in range(2)]
        said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], said
    assert "waiting for it to finish" in said
    assert "critic step 100 " not in said
    assert said.count("critic step 400 ") == 1
    assert_same_tables(new_home, home)
    with open_instance(Home.at(new_home)) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))


def test_corrupted_files_are_rebuilt_even_after_a_full_disk(own_home, home, results, monkeypatch):
    store = Home.at(own_home)
    damaged = [
        store.match(FIRST) / "actions.parquet",
        store.match(LAST) / "scenes.npz",
        store.match(LAST) / "episodes.record.json",
        store.model(results.version) / f"matches/{LAST}/decision_values.parquet",
        own_home / "tables/teams.parquet",
    ]
    whole, others = [path.read_bytes() for path in damaged], stamps(store.match(FIRST + 1))
    for path, data in zip(damaged, whole, strict=True):
        path.write_bytes(data[:100] + bytes(50) + data[150:])

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            dv("run", "--home", own_home, "--workers", 1)
    assert not list(own_home.rglob("*.partial"))
    dv("run", "--home", own_home)
    assert [path.read_bytes() for path in damaged] == whole
    assert others == stamps(store.match(FIRST + 1))
    assert_same_tables(own_home, home)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    files.write_bytes(tmp_path / "table", b"old")
    monkeypatch.setattr(files.os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        files.write_bytes(tmp_path / "table", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("table", b"old")]


def test_a_file_is_parsed_again_only_when_it_changes(tmp_path):
    read = files.until_changed(files.read_json)
    files.write_json(tmp_path / "a", [1])
    assert read(tmp_path / "a") is read(tmp_path / "a")
    files.write_json(tmp_path / "a", [2])
    assert read(tmp_path / "a") == [2]


def test_dask_gives_the_same_tables_when_a_worker_is_killed(new_home, home, league, tmp_path):
    port = free_port()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    options = {"cwd": tmp_path, "env": os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}}
    with ExitStack() as stack:
        stack.enter_context(running([BIN / "dask", "scheduler", "--port", port, *quiet], **options))
        wait_for(lambda: listening(port), "the scheduler")
        worker = command("worker", address, "--processes", 1)
        workers = [stack.enter_context(running(worker, **options)) for _ in range(2)]
        run = stack.enter_context(
            running(command("run", "--source", league, "--home", new_home, "--until", "values", "--scheduler", address))
        )
        wait_for(lambda: list(new_home.glob("store/matches/*/spadl_actions.parquet")), "work to start", pause=0.02)
        os.killpg(workers[0].pid, signal.SIGKILL)
        assert run.wait(300) == 0
    assert_same_tables(new_home, home)

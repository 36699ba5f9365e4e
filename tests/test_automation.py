"""The sensor: what it asks for, when it tries again, and how it shows trouble."""

import json
import shutil
import threading
import time

import dagster as dg
import pytest
from filelock import FileLock

from decision_value import load
from decision_value.errors import SourceError
from decision_value.pipeline.steps.matches import raw_match
from decision_value.store.catalogue import accept_catalogue, accepted_catalogue, refresh_catalogue, write_catalogue
from decision_value.store.home import Home
from dv_assets import automation
from dv_assets.definitions import defs
from dv_resources.instance import open_instance
from tests.kit import (
    LAST,
    command,
    copy_match,
    edit,
    file_of,
    free_port,
    listed,
    prepare,
    run_steps,
    running,
    update,
    wait_for,
    write,
)


@pytest.fixture
def instance():
    with dg.instance_for_test() as opened:
        yield opened


@pytest.fixture
def tick(own_home, source, instance, monkeypatch):
    """Evaluates the sensor on a home that knows `source`. As in Dagster, a failed tick loses its cursor."""
    monkeypatch.setenv("DV_HOME", str(listed(source, own_home).root))
    run_steps([raw_match], Home.at())
    cursors = [None]

    def evaluate():
        context = dg.build_sensor_context(instance, cursors[-1], definitions=defs, instance_ref=instance.get_ref())
        result = automation.match_drops.evaluate_tick(context)
        cursors.append(result.cursor)
        return result

    return evaluate


def pass_time(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(automation, "time", type("Clock", (), {"time": staticmethod(lambda: now + seconds)}))


def test_the_sensor_waits_for_a_copy_to_finish_and_asks_once(tick, source):
    assert not tick().run_requests
    copy_match(source, LAST, 1)
    file_of(source, "events", 1).write_bytes(b"half")
    assert not tick().run_requests
    shutil.copy(file_of(source, "events", LAST), file_of(source, "events", 1))
    assert not tick().run_requests
    settled = tick()
    assert len(settled.run_requests) == 1
    assert settled.dynamic_partitions_requests[0].partition_keys == ["1"]
    assert not tick().run_requests


@pytest.mark.parametrize("trouble", ["failed run", "failed download"])
def test_what_failed_is_tried_again_after_an_hour_and_no_sooner(trouble, tick, own_home, instance, monkeypatch):
    assert not tick().run_requests and not tick().run_requests
    if trouble == "failed run":
        failed = dg.DagsterRunStatus.FAILURE
        instance.add_run(dg.DagsterRun("update", tags={automation.SENSOR_TAG: "match_drops"}, status=failed))
    else:
        with edit(own_home / f"store/matches/{LAST}/raw_match.record.json") as record:
            record["retry"] = True
    assert [len(tick().run_requests) for _ in range(3)] == [0, 1, 0]
    pass_time(monkeypatch, 3500)
    assert not tick().run_requests
    pass_time(monkeypatch, 3700)
    assert [len(tick().run_requests) for _ in range(2)] == [1, 0]


def test_production_catches_up_with_a_match_that_a_variants_run_took_in(tick, own_home, source):
    copy_match(source, LAST, 1)
    prepare(source, own_home, 1)
    assert [len(tick().run_requests) for _ in range(3)] == [0, 1, 0]


def test_a_damaged_match_gets_one_run_of_its_own_for_the_first_screen(tick, own_home, source, instance):
    write(file_of(source, "events", LAST), b"[{")
    prepare(source, own_home, LAST)
    instance.add_dynamic_partitions("matches", [str(LAST)])
    (request,) = tick().run_requests
    assert (request.job_name, request.partition_key) == ("read_matches", str(LAST))
    assert not tick().run_requests


def test_a_vanished_folder_fails_the_tick_with_its_cause(tick, source):
    away = source.rename(source.with_name("away"))
    with pytest.raises(dg.Failure, match=f"{source} is not a folder"):
        tick()
    away.rename(source)
    assert tick().skip_message


def test_a_remote_source_that_fails_is_left_alone_and_goes_on_showing_red(tick, monkeypatch):
    home, asked = Home.at(), []
    known = accepted_catalogue(home)
    write_catalogue(home, type(known)(["open-data"], "", known.seasons, known.matches))
    accept_catalogue(home)

    def refuse(home):
        asked.append(home)
        raise SourceError("HTTP 500")

    monkeypatch.setattr(automation, "refresh_catalogue", refuse)
    for seconds, requests in ((0, 1), (30, 1), (1000, 2)):
        pass_time(monkeypatch, seconds)
        with pytest.raises(dg.Failure, match="HTTP 500"):
            tick()
        assert len(asked) == requests


def test_a_tick_does_not_wait_for_a_slow_source_but_hands_it_to_a_run(tick, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(automation, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(automation, "refresh_catalogue", lambda home: answered.wait(120))
    try:
        assert [len(tick().run_requests) for _ in range(2)] == [1, 0]
    finally:
        answered.set()


@pytest.mark.parametrize("change", ["added", "repaired"])
def test_what_was_listed_but_never_valued_is_valued(change, tick, own_home, source):
    """As `dv ui --source` leaves it."""
    if change == "added":
        copy_match(source, LAST, 1)
    else:
        with edit(file_of(source, "events", LAST)):
            pass
    assert [len(tick().run_requests) for _ in range(2)] == [0, 1]  # a run that never ends
    listed(source, own_home)
    assert [len(tick().run_requests) for _ in range(3)] == [0, 1, 0]


def test_the_sensor_never_acts_during_a_run_and_names_no_source(tick, own_home, source):
    copy_match(source, LAST, 1)
    with FileLock(own_home / "locks/home.lock"):
        assert all("A run is at work" in tick().skip_message for _ in range(3))
    tick()
    (request,) = tick().run_requests
    assert str(source) not in json.dumps(request.run_config)


def test_the_real_daemon_values_what_came_while_it_was_down_and_follows_a_new_source(values_home, source, tmp_path):
    def runs(job):
        with open_instance(Home.at(values_home)) as opened:
            return opened.get_runs(dg.RunsFilter(job_name=job, tags={automation.SENSOR_TAG: "match_drops"}))

    def valued():
        return set(load(values_home).matches["match_id"])

    copy_match(source, LAST, 1)
    other = shutil.copytree(source, tmp_path / "other")
    copy_match(other, LAST, 2)
    ports = ["--port", free_port(), "--mlflow-port", free_port(), "--report-port", free_port()]
    with running(command("ui", "--home", values_home, "--source", source, *ports)) as ui:
        try:
            wait_for(lambda: any(run.is_success for run in runs("update")), "the sensor's run", pause=1)
            assert 1 in valued() and runs("publish")
            with Home.at(values_home).writing():  # as a long run would, over two ticks
                listed_only = refresh_catalogue(Home.at(values_home), [str(other)])
                write_catalogue(Home.at(values_home), listed_only)
                wait_for(lambda: skipped(values_home, "A run is at work") >= 2, "two ticks", pause=1)
                update(values_home, other)
            before = skipped(values_home, "Nothing has changed")
            wait_for(lambda: skipped(values_home, "Nothing has changed") > before, "a quiet tick", pause=1)
            assert ({1, 2} <= valued(), len(runs("update"))) == (True, 1)
        finally:
            ui.terminate()
            ui.wait(60)


def skipped(home, reason):
    with open_instance(Home.at(home)) as opened:
        states = [state for state in opened.all_instigator_state() if state.name == "match_drops"]
        ticks = [tick for state in states for tick in opened.get_ticks(state.instigator_origin_id, state.selector_id)]
    return sum(reason in (tick.skip_reason or "") for tick in ticks)

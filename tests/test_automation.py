"""The sensor and the schedule: what they ask for, when they try again, and how they show trouble."""

import datetime
import json
import shutil
import threading
import time

import dagster as dg
import pytest

from decision_value.errors import SourceError
from decision_value.store.catalogue import accept_catalogue, accepted_catalogue, write_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import update_alias
from dv_assets import automation
from dv_assets.definitions import defs
from tests.kit import LAST, copy_match, edit, file_of, listed, prepare


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as opened:
        yield opened


@pytest.fixture
def tick(own_home, source, instance, monkeypatch):
    """Evaluates the sensor on a home that knows `source`. As in Dagster, a failed tick loses its cursor."""
    monkeypatch.setenv("DV_HOME", str(listed(source, own_home).root))
    cursors = [None]

    def evaluate():
        result = automation.match_drops.evaluate_tick(dg.build_sensor_context(instance, cursors[-1], definitions=defs))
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


def test_the_schedule_fires_on_tuesday_night_only_with_new_data_and_no_pin(own_home, instance, monkeypatch):
    monkeypatch.setenv("DV_HOME", str(own_home))
    schedule = defs.resolve_schedule_def("weekly_retraining")
    tuesday = datetime.datetime(2027, 1, 5, 3, tzinfo=datetime.UTC)

    def fired():
        context = dg.build_schedule_context(instance, tuesday, repository_def=defs.get_repository_def())
        return schedule.evaluate_tick(context).run_requests

    assert not fired()
    update_alias(Home.at(), "production", considered="other matches")
    (request,) = fired()
    assert dg.validate_run_config(defs.resolve_job_def(schedule.job_name), request.run_config)
    assert "weekly_retraining" in json.dumps(request.tags)
    update_alias(Home.at(), "production", pinned=True)
    assert not fired()

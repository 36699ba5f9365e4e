"""The sensor that watches the source, and the weekly retraining."""

import json
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import Timeout

from decision_value import files
from decision_value.errors import DecisionValueError
from decision_value.pipeline.challenging import why_no_contest
from decision_value.pipeline.engine import has_current_key
from decision_value.pipeline.steps.matches import raw_match
from decision_value.pipeline.steps.tables import decisions
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import REMOTE_SOURCES
from decision_value.store.catalogue import Catalogue, accepted_catalogue, refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.migrations.homes import upgraded
from decision_value.store.registry import read_alias
from decision_value.store.snapshots import latest_snapshot
from dv_assets.catalogue import MATCHES
from dv_assets.graph import jobs
from dv_assets.jobs import retrain, update
from dv_assets.step_assets import READ_JOB
from dv_resources.store import fail_killed_runs

RETRY_SECONDS = 3600  # before a run that failed, or a download that did, is tried again with nothing changed
REMOTE_SECONDS = 900  # between two looks at a remote or a slow source
LOOK_SECONDS = 30  # that a tick waits for the source; Dagster gives it 60 in all
MOST_ALARMS = 5  # runs that one tick asks for, to show damaged matches
SENSOR_TAG = "dagster/sensor_name"

_looks: dict[Path, Future] = {}  # by home: the latest, which may outlive its tick


def _look(home: Home) -> Catalogue | None:
    """What the source lists now, or None if it has not answered in time."""

    def list_into(future: Future) -> None:
        try:
            future.set_result(refresh_catalogue(home))
        except Exception as error:
            future.set_exception(error)

    if home.root not in _looks or _looks[home.root].done():
        _looks[home.root] = Future()
        # A daemon thread, since an executor's would keep the process alive for as long as the source hangs.
        threading.Thread(target=list_into, args=(_looks[home.root],), daemon=True).start()
    return _looks[home.root].result() if wait([_looks[home.root]], LOOK_SECONDS).done else None


def _is_busy(instance: dg.DagsterInstance, home: Home) -> bool:
    """Whether a run or a command is at work on the home, or waits its turn."""
    try:
        with home.lock_file("home").acquire(blocking=False):
            waiting = fail_killed_runs(home, instance)
    except Timeout:
        return True
    return bool(waiting or instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED]), limit=1))


def _unfinished(context: dg.SensorEvaluationContext, home: Home) -> bool:
    """Whether the sensor's last run failed, a match was never prepared, or a download may work now."""
    last = context.instance.get_runs(dg.RunsFilter(job_name=update.name, tags={SENSOR_TAG: "match_drops"}), limit=1)
    readings = (Workspace(home, match_id=match_id).reading() for match_id in accepted_catalogue(home).matches)
    return any(run.is_failure for run in last) or any(reading is None or reading.is_retry_due for reading in readings)


def _is_behind(home: Home) -> bool:
    """Whether production lacks what the home has listed or read already, as for `dv ui --source` or a variant's run."""
    work, snapshot = Workspace(home), latest_snapshot(home, read_alias(home).published)
    record = snapshot.index.records.get(decisions.name) if snapshot else None
    is_read = all(has_current_key(raw_match, work.on(match_id)) for match_id in work.catalogue.matches)
    return not is_read or record is None or record.matches != work.usable


def _request() -> dg.RunRequest:
    return dg.RunRequest(job_name=update.name, run_config={"ops": {"update_home": {"config": {"as_before": True}}}})


def _alarms(context: dg.SensorEvaluationContext, home: Home, state: dict[str, Any]) -> dg.SensorResult | None:
    """A failing run for each newly damaged match: the UI's first screen shows no run that `update` launches."""
    matches = (Workspace(home, match_id=match_id) for match_id in accepted_catalogue(home).matches)
    damaged = {reading.key: match for match in matches if (reading := match.reading()) and reading.has_failed}
    if not (new := [match for key, match in damaged.items() if key not in state.get("damaged", ())][:MOST_ALARMS]):
        return None
    context.update_cursor(json.dumps(state | {"damaged": list(damaged)}))
    return dg.SensorResult([dg.RunRequest(job_name=READ_JOB, partition_key=str(match.match_id)) for match in new])


def _silence(listed: Catalogue | None) -> str:
    """What to say where one of several sources could not be read."""
    return " ".join(listed.warnings) if listed and listed.silent else ""


def _react(context: dg.SensorEvaluationContext, home: Home, listed: Catalogue) -> dg.SensorResult | dg.SkipReason:
    known, state, now = accepted_catalogue(home), json.loads(context.cursor or "{}"), time.time()
    seen, is_behind = files.fingerprint([listed, known]), listed != known or _is_behind(home)
    changed = is_behind and seen != state.get("requested")
    retry = now - state.get("requested_at", 0) > RETRY_SECONDS and (is_behind or _unfinished(context, home))
    if not (changed or retry):
        if listed.silent:
            raise dg.Failure(_silence(listed))
        return _alarms(context, home, state) or dg.SkipReason("Nothing has changed.")
    if seen != state.get("seen"):  # a file that is still being copied looks different at the next tick
        context.update_cursor(json.dumps(state | {"seen": seen}))
        return dg.SkipReason("The source has changed; waiting for it to settle.")
    context.update_cursor(json.dumps(state | {"requested": seen, "requested_at": now}))
    new = MATCHES.build_add_request([str(i) for i in listed.matches if i not in known.matches])
    return dg.SensorResult([_request()], dynamic_partitions_requests=[new])


@dg.sensor(jobs=[update, jobs()[READ_JOB]], minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def match_drops(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """Watches the home's source for new, corrected and withdrawn matches, and for 360 data that comes late."""
    home = upgraded(Home.at())
    if not read_alias(home).published:
        return dg.SkipReason("There is no model yet. Launch the job `update`.")
    if _is_busy(context.instance, home):
        return dg.SkipReason("A run is at work. The source is looked at when it has ended.")
    # Dagster discards a failed tick's cursor, so the time and the fault of the last look are kept in the home.
    rest = home.root / "cache" / "sensor.json"
    if time.time() < (last := files.read_json(rest, {})).get("until", 0):
        if last["fault"]:
            raise dg.Failure(last["fault"])
        return dg.SkipReason("A remote or slow source is listed every 15 minutes.")
    try:
        listed, fault = _look(home), ""
    except (DecisionValueError, OSError) as error:
        listed, fault = None, f"The source cannot be read: {error}"
    if set(accepted_catalogue(home).sources) & set(REMOTE_SOURCES) or not (listed or fault):
        files.write_json(rest, {"until": time.time() + REMOTE_SECONDS, "fault": fault or _silence(listed)})
    if fault:
        raise dg.Failure(fault)
    if listed:
        return _react(context, home, listed)
    context.log.warning(f"The source gave no answer in {LOOK_SECONDS} s. A run, which may take longer, reads it.")
    return dg.SensorResult([_request()])


@dg.schedule(
    job=retrain, cron_schedule="0 3 * * 2", execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING
)
def weekly_retraining() -> dg.RunRequest | dg.SkipReason:
    """Early on Tuesdays, once the weekend's matches are in, if there is enough new data for a contest."""
    return dg.SkipReason(reason) if (reason := why_no_contest(upgraded(Home.at()))) else dg.RunRequest()

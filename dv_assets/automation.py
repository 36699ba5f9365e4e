"""The sensor that watches the source, and the weekly retraining."""

import json
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

import dagster as dg

from decision_value import files
from decision_value.errors import DecisionValueError
from decision_value.pipeline.model_choice import reach
from decision_value.pipeline.steps.tables import decisions
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import REMOTE_SOURCES
from decision_value.store.catalogue import Catalogue, accepted_catalogue, refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import read_alias
from decision_value.store.snapshots import latest_snapshot
from dv_assets.catalogue import MATCHES
from dv_assets.jobs import retrain, update
from dv_assets.launchpad import in_launchpad_words
from dv_assets.runner import no_contest
from dv_resources.store import fail_killed_runs

RETRY_SECONDS = 3600  # before a run that failed, or a download that did, is tried again with nothing changed
REMOTE_SECONDS = 900  # between two looks at a remote or a slow source
LOOK_SECONDS = 30  # that a tick waits for the source; Dagster gives it 60 in all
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


def _last_run(context: dg.SensorEvaluationContext) -> dg.DagsterRun | None:
    return next(iter(context.instance.get_runs(dg.RunsFilter(tags={SENSOR_TAG: "match_drops"}), limit=1)), None)


def _unfinished(context: dg.SensorEvaluationContext, home: Home) -> bool:
    """Whether the sensor's last run failed, a match was never prepared, or a download may work now."""
    last = _last_run(context)
    verdicts = (Workspace(home, match_id=match_id).verdict() for match_id in accepted_catalogue(home).matches)
    return bool(last and last.is_failure) or any(verdict is None or verdict.is_retry_due for verdict in verdicts)


def _is_behind(home: Home) -> bool:
    """Whether production lacks matches that a variant's run, or a study's, has already taken in."""
    snapshot = latest_snapshot(home, read_alias(home).published)
    record = snapshot.index.records.get(decisions.name) if snapshot else None
    return record is not None and record.matches != Workspace(home).usable


def _request(home: Home) -> dg.RunRequest:
    known, until = accepted_catalogue(home), reach(home, read_alias(home).published)
    config = {"source": known.sources, "seasons": known.wanted, "until": until.value}
    return dg.RunRequest(run_config={"ops": {"update_home": {"config": config}}})


def _silence(listed: Catalogue | None) -> str:
    """What to say where one of several sources could not be read."""
    return in_launchpad_words(" ".join(listed.warnings)) if listed and listed.silent else ""


def _react(context: dg.SensorEvaluationContext, home: Home, listed: Catalogue) -> dg.SensorResult | dg.SkipReason:
    known, state, now = accepted_catalogue(home), json.loads(context.cursor or "{}"), time.time()
    seen = files.fingerprint(listed)
    changed = seen != state.get("requested") and (listed != known or _is_behind(home))
    retry = now - state.get("requested_at", 0) > RETRY_SECONDS and (listed != known or _unfinished(context, home))
    if not (changed or retry):
        if listed.silent:
            raise dg.Failure(_silence(listed))
        return dg.SkipReason("Nothing has changed.")
    if seen != state.get("seen"):  # a file that is still being copied looks different at the next tick
        context.update_cursor(json.dumps(state | {"seen": seen}))
        return dg.SkipReason("The source has changed; waiting for it to settle.")
    context.update_cursor(json.dumps(state | {"requested": seen, "requested_at": now}))
    new = MATCHES.build_add_request([str(i) for i in listed.matches if i not in known.matches])
    return dg.SensorResult([_request(home)], dynamic_partitions_requests=[new])


@dg.sensor(job=update, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def match_drops(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """Watches the home's source for new, corrected and withdrawn matches, and for 360 data that comes late."""
    home = Home.at().upgraded()
    if not read_alias(home).published:
        return dg.SkipReason("There is no model yet. Launch the job `update`.")
    fail_killed_runs(home, context.instance)
    # Dagster discards a failed tick's cursor, so the time and the fault of the last look are kept in the home.
    rest = home.root / "cache" / "sensor.json"
    if time.time() < (last := files.read_json(rest, {})).get("until", 0):
        if last["fault"]:
            raise dg.Failure(last["fault"])
        return dg.SkipReason("A remote or slow source is listed every 15 minutes.")
    try:
        listed, fault = _look(home), ""
    except (DecisionValueError, OSError) as error:
        listed, fault = None, in_launchpad_words(f"The source cannot be read: {error}")
    if set(accepted_catalogue(home).sources) & set(REMOTE_SOURCES) or not (listed or fault):
        files.write_json(rest, {"until": time.time() + REMOTE_SECONDS, "fault": fault or _silence(listed)})
    if fault:
        raise dg.Failure(fault)
    if listed:
        return _react(context, home, listed)
    if (run := _last_run(context)) and not run.is_finished:
        return dg.SkipReason(f"The source gave no answer in {LOOK_SECONDS} s, and a run is still reading it.")
    context.log.warning(f"The source gave no answer in {LOOK_SECONDS} s. A run, which may take longer, reads it.")
    return dg.SensorResult([_request(home)])


@dg.schedule(
    job=retrain, cron_schedule="0 3 * * 2", execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING
)
def weekly_retraining() -> dg.RunRequest | dg.SkipReason:
    """Early on Tuesdays, once the weekend's matches are in, and only if there is new data."""
    return dg.SkipReason(reason) if (reason := no_contest(Home.at().upgraded())) else dg.RunRequest()

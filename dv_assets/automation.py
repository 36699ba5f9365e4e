"""Jobs that run the whole graph, the sensor that watches the source, and the weekly retraining."""

import json
import time
from typing import Any

import dagster as dg

from decision_value.errors import DecisionValueError, SettingsError
from decision_value.files import fingerprint
from decision_value.pipeline.model_choice import reach
from decision_value.pipeline.step import Until
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import REMOTE_SOURCES
from decision_value.store.catalogue import accepted_catalogue, refresh_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import read_alias
from dv_assets import describe
from dv_assets.catalogue import MATCHES
from dv_assets.config import ALL_SETTINGS, PRUNE, RETRAIN
from dv_assets.runner import Runner, no_contest
from dv_resources.store import StoreResource, fail_killed_runs
from dv_resources.tracking import MlflowResource

RETRY_SECONDS = 3600  # before a run that failed, or a download that did, is tried again with nothing changed
SENSOR_TAG = "dagster/sensor_name"


def _runner(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> Runner:
    flags = {name: value for name, value in (context.op_config or {}).items() if name in ALL_SETTINGS}
    return Runner(store.open(), context.instance, flags, store.alias, mlflow)


_UNTIL = dg.Field(str, default_value="report", description="values, scorecard or report.")


@dg.op(config_schema=ALL_SETTINGS | {"retrain": RETRAIN, "prune": PRUNE, "until": _UNTIL})
def update_home(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """What `dv run` does. Each stage that is due shows as a run of its own."""
    if context.op_config["until"] not in list(Until):
        raise SettingsError("until must be values, scorecard or report.")
    runner = _runner(context, store, mlflow)
    runner.update(Until(context.op_config["until"]), context.op_config["retrain"], context.op_config["prune"])
    context.add_output_metadata({"jobs": ", ".join(runner.launched)})


@dg.op
def challenge_champion(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """Train on all but the newest matches, compare there, and move the alias if the challenger is no worse."""
    if result := _runner(context, store, mlflow).challenge():
        context.add_output_metadata(result._asdict())


_STUDY: dict[str, Any] = {
    "trials": dg.Field(int, default_value=10, description="Trials in all; a study that has some resumes."),
    "steps": dg.Field(int, default_value=1000, description="Updates per trial."),
    "select": dg.Field(str, default_value="returns", description="returns, or thesis for its three losses."),
}


@dg.op(config_schema=ALL_SETTINGS | _STUDY)
def study_algorithms(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """What `dv tune` does."""
    table = _runner(context, store, mlflow).tune(*(context.op_config[name] for name in _STUDY))
    context.add_output_metadata({"trials": describe.preview(table)})


@dg.job(description="Read the source and bring everything up to date. Start here in an empty home.")
def update() -> None:
    update_home()


@dg.job(description="Train a challenger, and promote it if it is no worse than the champion.")
def retrain() -> None:
    challenge_champion()


@dg.job(description="Optuna over IQL, CQL, TD3+BC, AWAC and CRR.")
def tune() -> None:
    study_algorithms()


def _unfinished(context: dg.SensorEvaluationContext, home: Home) -> bool:
    """Whether the sensor's last run failed, a match was never prepared, or a download may work now."""
    last = context.instance.get_runs(dg.RunsFilter(tags={SENSOR_TAG: "match_drops"}), limit=1)
    verdicts = (Workspace(home, match_id=match_id).verdict() for match_id in accepted_catalogue(home).matches)
    waiting = any(verdict is None or verdict.retry for verdict in verdicts)
    return waiting or any(run.is_failure for run in last)


@dg.sensor(job=update, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def match_drops(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """Watches the home's source for new, corrected and withdrawn matches, and for 360 data that comes late."""
    home = Home.at().upgraded()
    if not (version := read_alias(home).published):
        return dg.SkipReason("There is no model yet. Launch the update job, or run `dv run`.")
    known, state, now = accepted_catalogue(home), json.loads(context.cursor or "{}"), time.time()
    if set(known.sources) & set(REMOTE_SOURCES) and now - state.get("listed_at", 0) < 900:
        return dg.SkipReason("A remote source is listed every 15 minutes.")
    context.update_cursor(json.dumps(state := state | {"listed_at": now}))
    try:
        listed = refresh_catalogue(home)
    except DecisionValueError as error:
        return dg.SkipReason(f"The source cannot be read: {error}")
    fail_killed_runs(home, context.instance)

    seen = fingerprint(listed)
    changed = listed != known and seen != state.get("requested")
    retry = now - state.get("requested_at", 0) > RETRY_SECONDS and (listed != known or _unfinished(context, home))
    if not (changed or retry):
        return dg.SkipReason("Nothing has changed.")
    if seen != state.get("seen"):  # a file that is still being copied looks different at the next tick
        context.update_cursor(json.dumps(state | {"seen": seen}))
        return dg.SkipReason("The source has changed; waiting for it to settle.")
    config = {"source": known.sources, "seasons": known.wanted, "until": reach(home, version).value}
    context.update_cursor(json.dumps(state | {"requested": seen, "requested_at": now}))
    return dg.SensorResult(
        [dg.RunRequest(run_config={"ops": {"update_home": {"config": config}}})],
        dynamic_partitions_requests=[
            MATCHES.build_add_request([str(i) for i in listed.matches if i not in known.matches])
        ],
    )


@dg.schedule(
    job=retrain, cron_schedule="0 3 * * 2", execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING
)
def weekly_retraining() -> dg.RunRequest | dg.SkipReason:
    """Early on Tuesdays, once the weekend's matches are in, and only if there is new data."""
    return dg.SkipReason(reason) if (reason := no_contest(Home.at().upgraded())) else dg.RunRequest()

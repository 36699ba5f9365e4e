"""The jobs that users, the sensor and the schedule launch. Each launches those of the graph that have work to do."""

from typing import Any

import dagster as dg

from decision_value.errors import SettingsError
from decision_value.pipeline.step import Until
from decision_value.results import Results
from decision_value.store.registry import alias_of_variant
from dv_assets import describe
from dv_assets.building import explained
from dv_assets.config import ALL_SETTINGS, PRUNE, RETRAIN
from dv_assets.runner import Runner
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

# The other resources are set by the settings that stand for them, so that each thing has one place.
_JOB: dict[str, Any] = {
    "resource_defs": {"store": StoreResource.configure_at_launch(), "mlflow": MlflowResource.configure_at_launch()},
    "executor_def": dg.in_process_executor,
}
_LAUNCHED_BY = ("dagster/sensor_name", "dagster/schedule_name")


def _runner(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> Runner:
    flags = {name: value for name, value in (context.op_config or {}).items() if name in ALL_SETTINGS}
    if not flags.get("source"):  # left empty in the launchpad
        flags.pop("source", None)
    tags = {name: value for name, value in context.run.tags.items() if name in _LAUNCHED_BY}
    return Runner(store.open(), context.instance, flags, mlflow, tags)


_UPDATE = {
    "retrain": RETRAIN,
    "prune": PRUNE,
    "until": dg.Field(str, default_value="report", description="values, scorecard or report."),
    "variant": dg.Field(str, default_value="", description="Train beside production under this name."),
    "verify": dg.Field(bool, default_value=False, description="Read every stored file, and check its checksum."),
    "as_before": dg.Field(bool, is_required=False, description="The sensor's: the home's last source and `until`."),
}


@dg.op(config_schema=ALL_SETTINGS | _UPDATE)
def update_home(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """What `dv run` does."""
    config = context.op_config
    with explained():
        runner, alias = _runner(context, store, mlflow), alias_of_variant(config["variant"])
        if config["until"] not in list(Until):
            raise SettingsError("until must be values, scorecard or report.")
        if config.get("as_before"):
            if (
                runner.flags
                or config["until"] != "report"
                or any(config[key] for key in ("variant", "retrain", "prune", "verify"))
            ):
                raise SettingsError("`as_before` takes no other setting. Leave it out to give any.")
            runner.update_as_before()
        else:
            runner.update(alias, Until(config["until"]), config["retrain"], config["prune"], config["verify"])
        results = Results.open(runner.home.root, alias)
    failed = [check.describe() for check in results.snapshot.index.checks if check.offenders]
    for description in failed:
        context.log.warning(description)
    links = describe.links(mlflow.tracker(runner.home, results.version), alias)
    context.add_output_metadata({"failed_checks": len(failed)} | links)


@dg.op
def challenge_champion(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """Train on today's matches, compare on those that neither model saw, and promote a challenger that is better."""
    with explained():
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
    with explained():
        table = _runner(context, store, mlflow).tune(*(context.op_config[name] for name in _STUDY))
    context.add_output_metadata({"trials": describe.preview(table)})


@dg.job(**_JOB, config={"ops": {"update_home": {"config": {"source": ""}}}})
def update() -> None:
    """Read the source and bring everything up to date. Start here. An empty `source` means the home's own."""
    update_home()


@dg.job(**_JOB)
def retrain() -> None:
    """Train a challenger, and promote it if it is shown to be better than the champion."""
    challenge_champion()


@dg.job(**_JOB)
def tune() -> None:
    """Optuna over IQL, CQL, TD3+BC, AWAC and CRR."""
    study_algorithms()

"""The jobs that run the whole graph. Each stage that is due shows as a run of its own."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from decision_value.errors import DecisionValueError, SettingsError
from decision_value.pipeline.step import Until
from decision_value.results import Results
from decision_value.store.catalogue import accepted_catalogue
from decision_value.store.home import Home
from decision_value.store.registry import alias_of_variant
from dv_assets import describe
from dv_assets.config import ALL_SETTINGS, PRUNE, RETRAIN
from dv_assets.launchpad import explained, in_launchpad_words
from dv_assets.runner import Runner
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

# The other resources are set by the settings that stand for them, so that each thing has one place.
_RESOURCES = {"store": StoreResource.configure_at_launch(), "mlflow": MlflowResource.configure_at_launch()}


def _own_source() -> dict[str, Any]:
    """What a run in DV_HOME would read, as this code location loads."""
    try:
        home = Home.at()
        settings, known = home.settings(), accepted_catalogue(home)
    except DecisionValueError:  # a run will say what is wrong
        return {"source": "", "seasons": ""}
    if settings.source:
        return {"source": settings.source, "seasons": settings.seasons}
    return {"source": known.sources or "", "seasons": settings.seasons or known.wanted}


PREFILLED = _own_source()


def _is_meant_for(home: Home, flags: dict[str, Any]) -> bool:
    """False where the source was left as prefilled, and is either empty or another home's than this one's own."""
    if any(flags.get(name) != value for name, value in PREFILLED.items()):
        return True
    return bool(PREFILLED["source"]) and (home.root == Home.at().root or not accepted_catalogue(home).sources)


def _reworded(record: logging.LogRecord) -> bool:
    record.msg, record.args = in_launchpad_words(record.getMessage()), ()
    return True


@contextmanager
def _runner(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> Iterator[Runner]:
    config, handlers = context.op_config or {}, list(logging.getLogger("decision_value").handlers)
    for handler in handlers:
        handler.addFilter(_reworded)
    try:
        with explained():
            home, flags = store.open(), {name: value for name, value in config.items() if name in ALL_SETTINGS}
            if not _is_meant_for(home, flags):
                flags = {name: value for name, value in flags.items() if name not in PREFILLED}
            yield Runner(home, context.instance, flags, alias_of_variant(config.get("variant", "")), mlflow)
    finally:
        for handler in handlers:
            handler.removeFilter(_reworded)


_UPDATE = {
    "retrain": RETRAIN,
    "prune": PRUNE,
    "until": dg.Field(str, default_value="report", description="values, scorecard or report."),
    "variant": dg.Field(str, default_value="", description="Train beside production under this name."),
    "verify": dg.Field(bool, default_value=False, description="Read every stored file, and check its checksum."),
}


@dg.op(config_schema=ALL_SETTINGS | _UPDATE)
def update_home(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """What `dv run` does."""
    config = context.op_config
    with _runner(context, store, mlflow) as runner:
        if config["until"] not in list(Until):
            raise SettingsError("until must be values, scorecard or report.")
        runner.update(Until(config["until"]), config["retrain"], config["prune"], config["verify"])
        results = Results.open(runner.home.root, runner.alias)
    failed = [check.describe() for check in results.snapshot.index.checks if check.offenders]
    for description in failed:
        context.log.warning(description)
    links = describe.links(mlflow.tracker(runner.home, results.version), runner.alias)
    context.add_output_metadata({"jobs": ", ".join(runner.launched), "failed_checks": len(failed)} | links)


@dg.op
def challenge_champion(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """Train on all but the newest matches, compare there, and move the alias if the challenger is no worse."""
    with _runner(context, store, mlflow) as runner:
        if result := runner.challenge():
            context.add_output_metadata(result._asdict())


_STUDY: dict[str, Any] = {
    "trials": dg.Field(int, default_value=10, description="Trials in all; a study that has some resumes."),
    "steps": dg.Field(int, default_value=1000, description="Updates per trial."),
    "select": dg.Field(str, default_value="returns", description="returns, or thesis for its three losses."),
}


@dg.op(config_schema=ALL_SETTINGS | _STUDY)
def study_algorithms(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """What `dv tune` does."""
    with _runner(context, store, mlflow) as runner:
        table = runner.tune(*(context.op_config[name] for name in _STUDY))
    context.add_output_metadata({"trials": describe.preview(table)})


@dg.job(
    description="Read the source and bring everything up to date. Start here in an empty home.",
    resource_defs=_RESOURCES,
    config={"ops": {"update_home": {"config": PREFILLED}}},
    executor_def=dg.in_process_executor,
)
def update() -> None:
    update_home()


@dg.job(
    description="Train a challenger, and promote it if it is no worse than the champion.",
    resource_defs=_RESOURCES,
    executor_def=dg.in_process_executor,
)
def retrain() -> None:
    challenge_champion()


@dg.job(
    description="Optuna over IQL, CQL, TD3+BC, AWAC and CRR.",
    resource_defs=_RESOURCES,
    executor_def=dg.in_process_executor,
)
def tune() -> None:
    study_algorithms()

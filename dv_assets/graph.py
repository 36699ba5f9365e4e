"""The assets, and the five jobs that take a run through them. All follow from the library's steps."""

import multiprocessing
import warnings
from functools import cache
from typing import Any

import dagster as dg

from decision_value.pipeline.graph import all_steps
from decision_value.pipeline.step import Scope, Step
from dv_assets.catalogue import match_catalogue
from dv_assets.models import snapshot, training_set
from dv_assets.step_assets import READ_JOB, asset_of
from dv_assets.variants import make_variant
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import SourceResource, StoreResource
from dv_resources.tracking import MlflowResource

LIST_JOB, PREPARE_JOB, MODEL_JOB, PUBLISH_JOB = "list_matches", "prepare_matches", "train_and_value", "publish"
_JOB_OF = {Scope.MATCH: PREPARE_JOB, Scope.MODEL: MODEL_JOB, Scope.MODEL_MATCH: MODEL_JOB, Scope.SUMMARY: PUBLISH_JOB}
# What most steps need is imported once, where the system can fork.
_PRELOADED = (
    "decision_value.valuing.values",
    "decision_value.critic.d3rlpy_glue",
    "decision_value.football.spadl",
    "mlflow.store.tracking.sqlalchemy_store",
    "torch._dynamo",  # every optimiser imports it
)
RESOURCES: dict[str, Any] = {
    "store": StoreResource.configure_at_launch(),
    "source": SourceResource.configure_at_launch(),
    "device": DeviceResource.configure_at_launch(),
    "pool": PoolResource.configure_at_launch(),
    "mlflow": MlflowResource.configure_at_launch(),
}


@cache
def assets() -> list[dg.AssetsDefinition]:
    """With their resources bound to them. As the code location's, those would show in every job's launchpad."""
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)  # else said at every reload
    return list(dg.with_resources([match_catalogue, training_set, *map(asset_of, all_steps()), snapshot], RESOURCES))


def job_of(step: Step) -> str:
    return READ_JOB if step.reads_source else _JOB_OF[step.scope]


@cache
def jobs(executor: dg.ExecutorDefinition = dg.in_process_executor) -> dict[str, Any]:
    asset_jobs: dict[str, tuple[list[str], str]] = {
        LIST_JOB: (["match_catalogue"], "1. List the source, and add partitions."),
        READ_JOB: ([], "2. Read matches. It fails, with file and cause, for any that cannot be read."),
        PREPARE_JOB: ([], "3. Prepare matches, whatever the model."),
        MODEL_JOB: (["training_set"], "4. Train what the model lacks, and value matches with it."),
        PUBLISH_JOB: (["snapshot"], "5. Make the tables and the report, check them and publish them."),
    }
    for step in all_steps():
        asset_jobs[job_of(step)][0].append(step.name)
    resources = {name: resource for name, resource in RESOURCES.items() if name != "source"}
    return {make_variant.name: make_variant.to_job(resource_defs=resources, executor_def=executor)} | {
        name: dg.define_asset_job(name, selection, description=description, executor_def=executor)
        for name, (selection, description) in asset_jobs.items()
    }


@cache
def job_named(name: str, processes: int) -> dg.JobDefinition:
    """With `processes`, each step gets a process of its own, that many at a time. Else all run in this one."""
    preloaded = {"forkserver": {"preload_modules": [__name__, *_PRELOADED]}}
    start = preloaded if "forkserver" in multiprocessing.get_all_start_methods() else {"spawn": {}}
    apart = dg.multiprocess_executor.configured({"max_concurrent": processes, "start_method": start})
    job = jobs(apart if processes else dg.in_process_executor)[name]
    return dg.Definitions(assets(), jobs=[job]).resolve_job_def(name)

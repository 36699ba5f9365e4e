"""The asset graph and its jobs, all derived from the library's steps."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import dagster as dg

from decision_value.pipeline.graph import all_steps, stages_until
from decision_value.pipeline.step import Until
from dv_assets.catalogue import LIST_JOB, match_catalogue
from dv_assets.models import snapshot, training_set
from dv_assets.step_assets import asset_check_of, asset_of
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import SourceResource, StoreResource
from dv_resources.tracking import MlflowResource

CHOOSE_JOB, PUBLISH_JOB = "choose_training_set", "publish"
RESOURCES: dict[str, Any] = {
    "store": StoreResource.configure_at_launch(),
    "source": SourceResource.configure_at_launch(),
    "device": DeviceResource.configure_at_launch(),
    "pool": PoolResource.configure_at_launch(),
    "mlflow": MlflowResource.configure_at_launch(),
}


@cache
def _assets() -> list[dg.AssetsDefinition]:
    """With their resources bound to them. As the code location's, those would show in every job's launchpad."""
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)  # else said at every reload
    checks = [asset_check_of(step, check) for step in all_steps() for check in step.checks]
    return list(
        dg.with_resources([match_catalogue, training_set, *map(asset_of, all_steps()), snapshot, *checks], RESOURCES)
    )


def _jobs() -> Iterator[Any]:
    yield dg.define_asset_job(LIST_JOB, [match_catalogue], description="List the source, and add partitions.")
    yield dg.define_asset_job(CHOOSE_JOB, [training_set], description="Choose the model version to work on.")
    yield dg.define_asset_job(PUBLISH_JOB, [snapshot], description="Check and publish whatever is up to date.")
    for stage in stages_until(Until.REPORT):
        names = [step.name for step in stage.steps]
        yield dg.define_asset_job(stage.job, names, description=f"A stage of `update`: {', '.join(names)}.")


@cache
def asset_definitions(only: str = "") -> dg.Definitions:
    """With every job, or with `only` that one, which is quicker to resolve."""
    jobs = [job for job in _jobs() if only in ("", job.name)]
    # Matches are spread over the worker pool; a process per step would only import everything again.
    return dg.Definitions(_assets(), jobs=jobs, executor=dg.in_process_executor)

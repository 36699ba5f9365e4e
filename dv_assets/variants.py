"""The job that builds any model but production's. It materialises nothing, so the assets always show production."""

import dagster as dg

from decision_value.pipeline import graph
from decision_value.pipeline.workspace import Workspace
from decision_value.store.registry import resolve_version
from dv_assets.building import build_matches, build_whole
from dv_assets.launchpad import explained
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

VARIANT_TAG = "variant"


@dg.op(config_schema={"version": str, "steps": [str]})
def build_steps(
    context: dg.OpExecutionContext,
    store: StoreResource,
    pool: PoolResource,
    device: DeviceResource,
    mlflow: MlflowResource,
) -> None:
    """Build these steps of a stored model version."""
    with explained(), (home := store.open()).writing():
        work = Workspace(home, resolve_version(home, context.op_config["version"]))
        tracker = mlflow.tracker(home, work.version)
        for step in (step for step in graph.all_steps() if step.name in context.op_config["steps"]):
            if step.per_match:
                list(build_matches(step, list(work.each()), pool))
            else:
                build_whole(step, work, pool, device, tracker)
        context.add_output_metadata({"model_version": work.version, "mlflow_run": dg.MetadataValue.url(tracker.url)})


@dg.job(
    description="A stage of `update` for a variant, a challenger or a study. Launch `update` with `variant` instead.",
    resource_defs={
        "store": StoreResource.configure_at_launch(),
        "pool": PoolResource.configure_at_launch(),
        "device": DeviceResource.configure_at_launch(),
        "mlflow": MlflowResource.configure_at_launch(),
    },
    executor_def=dg.in_process_executor,
)
def make_variant() -> None:
    build_steps()

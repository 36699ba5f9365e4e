"""The job that builds any model but production's: the graph as ops, so that the assets always show production."""

import dagster as dg

from decision_value.pipeline import graph
from decision_value.pipeline.releasing import release
from decision_value.pipeline.step import Scope, Step
from dv_assets.building import build_matches, build_whole, explained, workspace
from dv_assets.models import PIN
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

VARIANT_TAG, PREFIX = "variant", "variant_"
_AFTER = {"after": dg.In(dg.Nothing)}


def _op_of(step: Step) -> dg.OpDefinition:
    @dg.op(name=PREFIX + step.name, description=step.description, ins=_AFTER)
    def op(
        context: dg.OpExecutionContext,
        store: StoreResource,
        pool: PoolResource,
        device: DeviceResource,
        mlflow: MlflowResource,
    ) -> None:
        with explained(), store.writing() as home:
            work = workspace(home, context.run.tags.get(VARIANT_TAG, ""))
            if step.per_match:
                list(build_matches(step, list(work.each()), pool))
            else:
                build_whole(step, work, pool, device, mlflow.tracker(home, work.version))

    return op


@dg.op(ins=_AFTER, config_schema={"pin": PIN})
def variant_snapshot(context: dg.OpExecutionContext, store: StoreResource, mlflow: MlflowResource) -> None:
    """Everything that is up to date, checked and published under the variant's name."""
    with explained(), store.writing() as home:
        alias = context.run.tags.get(VARIANT_TAG, "")
        release(workspace(home, alias), alias, context.op_config.get("pin"))
        mlflow.follow(home)


@dg.graph
def make_variant() -> None:
    """A part of `update` for a variant, a challenger or a study. Launch `update` with `variant` instead."""
    done: dict[Step, object] = {}
    for step in (step for step in graph.all_steps() if step.scope is not Scope.MATCH):
        done[step] = _op_of(step)(after=[done[other] for other in step.reads if other in done])
    variant_snapshot(after=list(done.values()))

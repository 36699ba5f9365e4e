"""Turns a library step into an asset."""

import logging
from functools import partial

import dagster as dg

from decision_value.pipeline.publishing import publish
from decision_value.pipeline.steps import Scope, Step, Task, run_step
from decision_value.store import lineage
from dv_assets import describe
from dv_resources.compute import DEVICE_POOL, DeviceResource, PoolResource
from dv_resources.instance import partitions_remembered
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

MATCHES = dg.DynamicPartitionsDefinition(name="matches")

log = logging.getLogger("decision_value.assets")


def _deps(step: Step) -> list[str]:
    needs = [need.name for need in step.needs]
    if not step.per_match and all(need.scope is Scope.MATCH for need in step.needs):
        return [*needs, "training_set"]
    return needs or ["match_catalogue"]


def match_asset(step: Step, group: str, description: str) -> dg.AssetsDefinition:
    """One partition per match. A backfill is a single run, whose matches share the worker pool."""

    @dg.asset(
        name=step.name, deps=_deps(step), group_name=group, description=description, partitions_def=MATCHES,
        backfill_policy=dg.BackfillPolicy.single_run(), code_version=str(step.revision), kinds={"polars"},
    )  # fmt: skip
    def asset(context: dg.AssetExecutionContext, store: StoreResource, pool: PoolResource) -> None:
        home, keys = store.open(), context.partition_keys
        with home.writing(), partitions_remembered(context.instance):
            task = Task(home, "" if step.scope is Scope.MATCH else store.version())
            matches, built = [task.on(int(key)) for key in keys], 0
            for done, (match, made) in enumerate(
                zip(matches, pool.map(home, partial(run_step, step), matches), strict=True), 1
            ):
                record, built = made or match.artefact(step).record(), built + bool(made)
                metadata = (
                    describe.of_record(record) if record else {"status": "skipped: an earlier step set the match aside"}
                )
                context.add_asset_metadata(metadata | {"recomputed": bool(made)}, partition_key=str(match.match_id))
                if made and done % 50 == 0 and done < len(keys):
                    log.info("  %s: %d of %d", step.name, done, len(keys))
            if built:
                log.info("%s: %d %s", step.name, built, "match" if built == 1 else "matches")

    return asset


def whole_asset(step: Step, group: str, description: str) -> dg.AssetsDefinition:
    """A part of a model version, or a table over all matches."""
    trains = step.scope is Scope.MODEL

    @dg.asset(
        name=step.name, deps=_deps(step), group_name=group, description=description, code_version=str(step.revision),
        pool=DEVICE_POOL if trains else None, kinds={"pytorch", "mlflow"} if trains else {"polars"},
    )  # fmt: skip
    def asset(
        store: StoreResource, pool: PoolResource, device: DeviceResource, mlflow: MlflowResource
    ) -> dg.MaterializeResult:
        home = store.open()
        with home.writing():
            tracker = mlflow.tracker(home, store.version())
            task = Task(
                home,
                store.version(),
                device=device.resolve(home) if trains else "cpu",
                observer=tracker,
                map=partial(pool.map, home),
            )
            artefact, made = task.artefact(step), run_step(step, task)
            record = made or artefact.record()
            if record is None:
                raise dg.Failure(f"{step.name} left no record.")
            if made:
                log.info("%s: done", step.name)
                tracker.lineage(step.name, lineage.of_record(home, artefact.folder, record))
            metadata = describe.of_artefact(artefact, record) | {"recomputed": bool(made)}
            if step.name == "critic":
                metadata["mlflow_model_version"] = tracker.register()
            if not trains:
                publish(home, store.slot)
                mlflow.follow(home, store.slot)
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(record.digest))

    return asset

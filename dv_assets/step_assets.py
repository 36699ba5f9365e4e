"""Turns the library's steps into assets, and their checks into asset checks."""

import inspect
import logging
from functools import partial
from typing import Any

import dagster as dg

from decision_value.pipeline.engine import run_step
from decision_value.pipeline.releasing import require_passed, run_check
from decision_value.pipeline.step import Check, Scope, Step
from decision_value.pipeline.workspace import Workspace
from decision_value.store import lineage
from dv_assets import describe
from dv_assets.catalogue import MATCHES
from dv_resources.compute import DEVICE_POOL, DeviceResource, PoolResource
from dv_resources.instance import partitions_remembered
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

log = logging.getLogger("decision_value.assets")


def _declaration(step: Step) -> dict[str, Any]:
    deps = [other.name for other in step.reads]
    if step.reads_catalogue:
        deps.append("match_catalogue")
    if step.scope is not Scope.MATCH and all(other.scope is Scope.MATCH for other in step.reads):
        deps.append("training_set")
    return {
        "name": step.name,
        "deps": deps,
        "group_name": step.group,
        "description": step.description,
        "code_version": str(step.revision),
    }


def _workspace(step: Step, store: StoreResource) -> Workspace:
    return Workspace(store.open(), "" if step.scope is Scope.MATCH else store.version())


def _per_match_asset(step: Step) -> dg.AssetsDefinition:
    """One partition per match. A backfill is a single run, whose matches share the worker pool."""

    @dg.asset(
        **_declaration(step), partitions_def=MATCHES, backfill_policy=dg.BackfillPolicy.single_run(), kinds={"polars"}
    )
    def asset(context: dg.AssetExecutionContext, store: StoreResource, pool: PoolResource) -> None:
        home, built = store.open(), 0
        with home.writing(), partitions_remembered(context.instance):
            work = _workspace(step, store)
            matches = [work.on(int(key)) for key in context.partition_keys]
            for match, made in zip(matches, pool.map(home, partial(run_step, step), matches), strict=True):
                record = made or match.record(step)
                metadata = describe.of_record(record) if record else {"status": "skipped: the match was set aside"}
                context.add_asset_metadata(metadata | {"recomputed": bool(made)}, partition_key=str(match.match_id))
                built += bool(made)
                if made and made.warning:
                    log.warning("Match %s: %s", match.match_id, made.warning)
                if made and built % 50 == 0:
                    log.info("  %s: %d of %d", step.name, built, len(matches))
            if built:
                log.info("%s: %d %s", step.name, built, "match" if built == 1 else "matches")

    return asset


def _whole_asset(step: Step) -> dg.AssetsDefinition:
    """A part of a model version, or a table over all matches."""
    trains = step.scope is Scope.MODEL

    @dg.asset(
        **_declaration(step),
        pool=DEVICE_POOL if trains else None,
        kinds={"pytorch", "mlflow"} if trains else {"polars"},
    )
    def asset(
        store: StoreResource, pool: PoolResource, device: DeviceResource, mlflow: MlflowResource
    ) -> dg.MaterializeResult:
        home = store.open()
        with home.writing():
            tracker = mlflow.tracker(home, store.version())
            where = device.resolve(home) if trains else "cpu"
            work = Workspace(home, store.version(), device=where, tracker=tracker, map=partial(pool.map, home))
            made = run_step(step, work)
            artefact, record = work.artefact(step), made or work.record(step)
            if record is None:
                raise dg.Failure(f"{step.name} left no record.")
            if made:
                log.info("%s: done", step.name)
                tracker.lineage(step.name, lineage.of_record(home, artefact.folder, record))
            if made and trains:
                tracker.keep(record)
            metadata = describe.of_artefact(artefact, record) | {"recomputed": bool(made)}
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(record.digest))

    return asset


def asset_of(step: Step) -> dg.AssetsDefinition:
    return _per_match_asset(step) if step.per_match else _whole_asset(step)


def asset_check_of(step: Step, check: Check) -> dg.AssetChecksDefinition:
    @dg.asset_check(
        asset=step.name, name=check.name, blocking=check.blocking, description=inspect.getdoc(check.offenders)
    )
    def asset_check(store: StoreResource) -> Any:
        result = run_check(check, _workspace(step, store))
        offenders = {str(match_id): fault for match_id, fault in result.offenders.items()}
        yield dg.AssetCheckResult(
            passed=not offenders,
            severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
            metadata={"offenders": dg.MetadataValue.json(offenders)},
        )
        require_passed([result])  # so that the run fails with the offenders as its cause

    return asset_check

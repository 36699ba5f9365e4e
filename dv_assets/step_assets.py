"""Turns the library's steps into assets, and their checks into asset checks."""

import inspect
from typing import Any

import dagster as dg

from decision_value.pipeline.releasing import require_passed, run_check
from decision_value.pipeline.step import Check, Scope, Step
from decision_value.pipeline.steps.matches import match_title
from decision_value.pipeline.workspace import Workspace
from dv_assets import describe
from dv_assets.building import build_matches, build_whole
from dv_assets.catalogue import MATCHES
from dv_assets.launchpad import explained
from dv_resources.compute import DEVICE_POOL, DeviceResource, PoolResource
from dv_resources.instance import partitions_remembered
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource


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
        with explained(), store.open().writing(), partitions_remembered(context.instance):
            work = _workspace(step, store)
            matches = [work.on(int(key)) for key in context.partition_keys]
            for match, made in zip(matches, build_matches(step, matches, pool), strict=True):
                record = made or match.record(step)
                metadata = describe.of_record(record) if record else {"status": "skipped: the match was set aside"}
                about = {"match": match_title(match), "recomputed": bool(made)}
                about |= {"model_version": work.version} if work.version else {}
                context.add_asset_metadata(about | metadata, partition_key=str(match.match_id))

    return asset


def _whole_asset(step: Step) -> dg.AssetsDefinition:
    """A part of a model version, or a table over all matches."""
    trains = step.scope is Scope.MODEL

    @dg.asset(
        **_declaration(step),
        pool=DEVICE_POOL if trains else None,
        kinds={"pytorch", "mlflow"} if trains else {"polars"},
        op_tags={"dagster/priority": -1} if step.early else None,  # it may be under way on a worker already
    )
    def asset(
        store: StoreResource, pool: PoolResource, device: DeviceResource, mlflow: MlflowResource
    ) -> dg.MaterializeResult:
        with explained(), store.open().writing():
            work = _workspace(step, store)
            tracker = mlflow.tracker(work.home, work.version)
            made = build_whole(step, work, pool, device, tracker)
            if (record := made or work.record(step)) is None:
                raise dg.Failure(f"{step.name} left no record.")
            metadata = describe.links(tracker) | describe.of_artefact(work.artefact(step), record)
            metadata["recomputed"] = bool(made)
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(record.digest))

    return asset


def asset_of(step: Step) -> dg.AssetsDefinition:
    return _per_match_asset(step) if step.per_match else _whole_asset(step)


def asset_check_of(step: Step, check: Check) -> dg.AssetChecksDefinition:
    @dg.asset_check(
        asset=step.name, name=check.name, blocking=check.blocking, description=inspect.getdoc(check.offenders)
    )
    def asset_check(store: StoreResource) -> Any:
        with explained():
            work = _workspace(step, store)
            result = run_check(check, work)
            offenders = {f"{i} ({match_title(work.on(i))})": fault for i, fault in result.offenders.items()}
            yield dg.AssetCheckResult(
                passed=not offenders,
                severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
                description=result.describe() if offenders else None,
                metadata={"offenders": dg.MetadataValue.json(offenders)},
            )
            require_passed([result])  # so that the run fails with the offenders as its cause

    return asset_check

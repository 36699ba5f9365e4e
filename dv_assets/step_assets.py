"""Turns the library's steps into assets, with their checks."""

import inspect
from collections.abc import Iterator
from typing import Any

import dagster as dg

from decision_value.pipeline.releasing import require_passed, run_check
from decision_value.pipeline.step import Scope, Step
from decision_value.pipeline.steps.matches import match_title
from decision_value.pipeline.workspace import Workspace
from dv_assets import describe, versions
from dv_assets.building import build_matches, build_whole, explained, workspace
from dv_assets.catalogue import MATCHES
from dv_resources.compute import DEVICE_POOL, DeviceResource, PoolResource
from dv_resources.instance import event_log_held_open
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

READ_JOB = "read_matches"
_PER_MATCH = {
    "every_match": dg.Field(bool, default_value=False, description="Also build every other match that is due."),
    "report_all": dg.Field(bool, default_value=False, description="And materialise those that are up to date, too."),
}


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
        "check_specs": [
            dg.AssetCheckSpec(c.name, asset=step.name, blocking=c.blocking, description=inspect.getdoc(c.offenders))
            for c in step.checks
        ],
    }


def _checks(context: dg.AssetExecutionContext, step: Step, work: Workspace) -> Iterator[dg.AssetCheckResult]:
    selected = {key.name for key in context.selected_asset_check_keys}
    results = [run_check(check, work) for check in step.checks if check.name in selected]
    for result in results:
        offenders = {f"{i} ({match_title(work.on(i))})": fault for i, fault in result.offenders.items()}
        yield dg.AssetCheckResult(
            passed=not offenders,
            check_name=result.name,
            severity=dg.AssetCheckSeverity.ERROR if result.blocking else dg.AssetCheckSeverity.WARN,
            description=result.describe() if offenders else None,
            metadata={"offenders": dg.MetadataValue.json(offenders)},
        )
    require_passed(results)  # so that the run fails with the offenders as its cause


def _event(step: Step, match: Workspace, built: bool) -> dg.AssetMaterialization | None:
    """None for a partition that could not be made."""
    if (record := versions.made(step, match)) is None:
        return None
    metadata = {"match": match_title(match), "recomputed": built, **describe.of_record(record)}
    tags = {versions.VERSION_TAG: versions.data_version(record)}
    return dg.AssetMaterialization(step.name, metadata=metadata, partition=str(match.match_id), tags=tags)


def _partitions(context: dg.AssetExecutionContext, step: Step, work: Workspace, pool: PoolResource) -> Iterator[Any]:
    """Later assets run only after a result, and a result gives every partition that its run names one data version.
    So each partition also has an event of its own. A named one that gets none fails, with its run."""
    named, config = set(map(int, context.partition_keys)), context.op_execution_context.op_config
    shown = set() if config["report_all"] else versions.with_status(context.instance, step, "MATERIALIZED")
    matches = [work.on(i) for i in work.catalogue.matches if config["every_match"] or i in named]
    events, unmade = [], []
    for match, built in build_matches(step, matches, pool):
        if match.match_id not in named:
            if (built or match.match_id not in shown) and (event := _event(step, match, built)):
                yield event
        elif event := _event(step, match, built):
            events.append(event)
        else:
            unmade.append(describe.damage(match))
    if len(named) == len(events) == 1:
        only = events.pop()
        version = dg.DataVersion((only.tags or {})[versions.VERSION_TAG])
        yield dg.MaterializeResult(metadata=only.metadata, data_version=version)
    elif not unmade and context.job_name != READ_JOB:  # in which nothing comes later
        yield dg.MaterializeResult()
    yield from events
    yield from _checks(context, step, work)
    if unmade:
        context.instance.add_run_tags(context.run.run_id, {"damaged": unmade[0]})
        raise dg.Failure("\n".join(unmade), allow_retries=False)


def _per_match_asset(step: Step) -> dg.AssetsDefinition:
    """One partition per match. A backfill is a single run, whose matches share the worker pool."""

    @dg.asset(
        **_declaration(step),
        partitions_def=MATCHES,
        backfill_policy=dg.BackfillPolicy.single_run(),
        config_schema=_PER_MATCH,
        output_required=False,
        kinds={"polars"},
    )
    def asset(context: dg.AssetExecutionContext, store: StoreResource, pool: PoolResource) -> Any:
        with explained(), store.writing() as home, event_log_held_open(context.instance, context.run.run_id):
            yield from _partitions(
                context, step, Workspace(home) if step.scope is Scope.MATCH else workspace(home), pool
            )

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
        context: dg.AssetExecutionContext,
        store: StoreResource,
        pool: PoolResource,
        device: DeviceResource,
        mlflow: MlflowResource,
    ) -> Any:
        with explained(), store.writing() as home:
            work = workspace(home)
            tracker = mlflow.tracker(home, work.version)
            built = build_whole(step, work, pool, device, tracker)
            if (record := work.record(step)) is None:
                raise dg.Failure(f"{step.name} left no record.")
            metadata = describe.of_artefact(work.artefact(step), record) | describe.links(tracker)
            version = dg.DataVersion(versions.data_version(record))
            yield dg.MaterializeResult(metadata=metadata | {"recomputed": built}, data_version=version)
            yield from _checks(context, step, work)

    return asset


def asset_of(step: Step) -> dg.AssetsDefinition:
    return _per_match_asset(step) if step.per_match else _whole_asset(step)

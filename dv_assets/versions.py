"""Data versions: what the records give each asset and partition, and whether Dagster shows the same."""

import dagster as dg

from decision_value import files
from decision_value.pipeline.engine import applies
from decision_value.pipeline.step import Step
from decision_value.pipeline.workspace import Workspace
from decision_value.store.records import Record
from dv_assets.catalogue import MATCHES

VERSION_TAG = "dagster/data_version"


def data_version(record: Record) -> str:
    return files.fingerprint([record.digest, record.model_version])[:12]


def made(step: Step, match: Workspace) -> Record | None:
    """The record of a match's partition, unless that could not be made."""
    record = match.record(step)
    return record if record and not record.has_failed and applies(step, match) else None


def _latest_materialisation(instance: dg.DagsterInstance, name: str) -> dg.AssetMaterialization | None:
    """None where the asset's last run has failed."""
    for record in instance.get_asset_records([dg.AssetKey(name)]):
        run = instance.get_run_by_id(record.asset_entry.last_run_id or "")
        if (event := record.asset_entry.last_materialization) and not (run and run.is_finished and not run.is_success):
            return event.asset_materialization
    return None


def shown_version(instance: dg.DagsterInstance, name: str) -> str | None:
    event = _latest_materialisation(instance, name)
    return (event.tags or {}).get(VERSION_TAG) if event else None


def with_status(instance: dg.DagsterInstance, step: Step, status: str) -> set[int]:
    """The partitions that Dagster shows as MATERIALIZED, or as FAILED."""
    keys = instance.get_dynamic_partitions(str(MATCHES.name))
    shown = instance.get_status_by_partition(dg.AssetKey(step.name), keys, MATCHES) or {}
    return {int(key) for key, found in shown.items() if found and found.name == status}


def shown_partitions(instance: dg.DagsterInstance, step: Step, work: Workspace) -> set[int]:
    """Those that Dagster shows as made, and with this model. None, after a run that may have ended half-way."""
    event = _latest_materialisation(instance, step.name)
    model = event and event.metadata.get("model_version")
    is_sound = event and (model.value if model else "") == work.version
    return with_status(instance, step, "MATERIALIZED") if is_sound else set()


def is_shown(instance: dg.DagsterInstance, step: Step, work: Workspace) -> bool:
    """False after a retraining that was stopped, say, or when Dagster's database was lost."""
    if step.per_match:
        return shown_partitions(instance, step, work).issuperset(work.usable)
    record = work.record(step)
    return record is not None and shown_version(instance, step.name) == data_version(record)

"""The two assets around a model version: the choice of one, and the publishing of its results."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import msgspec

from decision_value import files
from decision_value.pipeline import graph, model_choice, provenance
from decision_value.pipeline.releasing import release
from decision_value.pipeline.step import Scope
from decision_value.store.home import PRODUCTION
from decision_value.store.records import READING
from decision_value.store.registry import resolve_version
from dv_assets import describe, versions
from dv_assets.building import explained, workspace
from dv_assets.config import MODEL_SETTINGS, RETRAIN
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

_VERSION = dg.Field(str, default_value="", description="Work on this stored version, and choose no matches.")
PIN = dg.Field(bool, is_required=False, description="Pin the version, or unpin it, as it is published.")


@dg.asset(
    group_name="critic",
    deps=[READING],
    config_schema=MODEL_SETTINGS | {"retrain": RETRAIN, "version": _VERSION},
)
def training_set(context: dg.AssetExecutionContext, store: StoreResource) -> dg.MaterializeResult:
    """The manifest: settings, code, and training and validation matches by content hash. It names the model version."""
    flags = dict(context.op_execution_context.op_config)
    retrain, version = flags.pop("retrain"), flags.pop("version")
    with explained(), store.writing() as home:
        if version:
            choice = model_choice.stored_choice(home, resolve_version(home, version))
        else:
            choice = model_choice.choose(home, PRODUCTION, flags, retrain)
        provenance.require_runnable(choice.manifest)
        model_choice.work_on(home, PRODUCTION, choice)
    manifest = choice.manifest
    counts = {"training_matches": len(manifest.train), "validation_matches": len(manifest.validation)}
    content = dg.MetadataValue.json(msgspec.to_builtins(manifest, str_keys=True))
    return dg.MaterializeResult(
        metadata=counts | {"model_version": manifest.version, "manifest": content},
        data_version=dg.DataVersion(manifest.version),
    )


@dg.asset(
    group_name="report",
    deps=[step.name for step in graph.all_steps() if step.scope is Scope.SUMMARY],
    config_schema={"pin": PIN},
    output_required=False,
)
def snapshot(
    context: dg.AssetExecutionContext, store: StoreResource, mlflow: MlflowResource
) -> Iterator[dg.MaterializeResult]:
    """Everything that is up to date, checked and published in one step. Readers see nothing new until this runs."""
    with explained(), store.writing() as home:
        published = release(workspace(home), PRODUCTION, context.op_execution_context.op_config.get("pin"))
        mlflow.follow(home)
    model = published.manifest.version
    version = files.fingerprint([model, published.index.checksums])[:12]
    if versions.shown_version(context.instance, "snapshot") != version:
        metadata: dict[str, Any] = describe.links(mlflow.tracker(home, model)) | {
            "model_version": model,
            "tables": ", ".join(published.table_names),
            "path": dg.MetadataValue.path(home.published() / "tables"),
        }
        yield dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version))

"""The two assets around a model version: the choice of one, and the publishing of its results."""

from typing import Any

import dagster as dg
import msgspec

from decision_value.pipeline import graph, model_choice
from decision_value.pipeline.releasing import release
from decision_value.pipeline.step import Scope
from decision_value.pipeline.workspace import Workspace
from decision_value.store.home import PRODUCTION
from decision_value.store.registry import resolve_version
from dv_assets import describe
from dv_assets.config import MODEL_SETTINGS, RETRAIN
from dv_assets.launchpad import explained
from dv_resources.store import StoreResource
from dv_resources.tracking import MlflowResource

_VERSION = dg.Field(str, default_value="", description="Work on this stored version, and choose no matches.")
_PIN = dg.Field(bool, is_required=False, description="Pin the version, or unpin it, as it is published.")


@dg.asset(
    group_name="critic",
    deps=[gate.name for gate in graph.gates()],
    config_schema=MODEL_SETTINGS | {"retrain": RETRAIN, "version": _VERSION},
)
def training_set(context: dg.AssetExecutionContext, store: StoreResource) -> dg.MaterializeResult:
    """The manifest: settings, code, and training and validation matches by content hash. It names the model version."""
    home, flags = store.open(), dict(context.op_execution_context.op_config)
    retrain, version = flags.pop("retrain"), flags.pop("version")
    with explained(), home.writing():
        if version:
            choice = model_choice.stored_choice(home, resolve_version(home, version))
        else:
            choice = model_choice.choose(home, PRODUCTION, flags, retrain)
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
    config_schema={"pin": _PIN},
)
def snapshot(context: dg.AssetExecutionContext, store: StoreResource, mlflow: MlflowResource) -> dg.MaterializeResult:
    """Everything that is up to date, checked and published in one step. Readers see nothing new until this runs."""
    home = store.open()
    with explained(), home.writing():
        published = release(
            Workspace(home, store.version()), PRODUCTION, context.op_execution_context.op_config.get("pin")
        )
        mlflow.follow(home)
    metadata: dict[str, Any] = describe.links(mlflow.tracker(home, published.manifest.version)) | {
        "model_version": published.manifest.version,
        "tables": ", ".join(published.table_names),
        "path": dg.MetadataValue.path(home.published() / "tables"),
    }
    return dg.MaterializeResult(metadata=metadata)

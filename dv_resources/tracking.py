"""MLflow: one run per model version, its registered checkpoint, and tuning studies. Imported only when used."""

import logging
import os
import time
from functools import cached_property
from typing import Any

import dagster as dg
from pydantic import Field

from decision_value.pipeline.steps import Observer
from decision_value.store import files
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.records import code_version
from decision_value.store.versions import read_manifest, read_slot
from dv_resources.mlflow_store import artifacts_uri, open_database

EXPERIMENT = MODEL_NAME = "decision-value"
ALIAS = "champion"
CHECKPOINT_FILES = ("manifest.json", "critic.safetensors", "aim.safetensors", "xt.json")


class MlflowResource(dg.ConfigurableResource):
    """The tracking store and model registry."""

    uri: str = Field(default="", description="Tracking URI. Empty: DV_MLFLOW_URI, else SQLite in the home.")

    def tracker(self, home: Home, version: str) -> "Tracker":
        return Tracker(home, version, self.uri or os.environ.get("DV_MLFLOW_URI", ""))

    def follow(self, home: Home, slot: str) -> None:
        """Make the registry agree with the slot: its version registered, and production's holding the alias."""
        version, marker = read_slot(home, slot).published, home.root / "mlflow" / f"{slot}.json"
        if version and files.read_json(marker) != version:
            tracker = self.tracker(home, version)
            number = tracker.register()
            if slot == PRODUCTION:
                tracker.client.set_registered_model_alias(MODEL_NAME, ALIAS, number)
            else:
                tracker.client.set_tag(tracker.run_id, "variant", slot)
            files.write_json(marker, version)


class Tracker(Observer):
    """Records what happens to one model version."""

    def __init__(self, home: Home, version: str, uri: str) -> None:
        self.home, self.version, self.uri = home, version, uri

    @cached_property
    def client(self) -> Any:
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        uri = self.uri or open_database(self.home)
        return MlflowClient(uri, uri)

    @cached_property
    def experiment_id(self) -> str:
        if experiment := self.client.get_experiment_by_name(EXPERIMENT):
            return experiment.experiment_id
        return self.client.create_experiment(EXPERIMENT, None if self.uri else artifacts_uri(self.home))

    def _find(self, tag: str, value: str) -> str | None:
        runs = self.client.search_runs([self.experiment_id], f"tags.{tag} = '{value}'", max_results=1)
        return runs[0].info.run_id if runs else None

    def _start(self, name: str, tags: dict[str, str], settings: dict[str, Any]) -> str:
        from mlflow.entities import Param

        run = self.client.create_run(self.experiment_id, tags=tags | {"code_version": code_version()}, run_name=name)
        self.client.log_batch(run.info.run_id, params=[Param(key, str(value)) for key, value in settings.items()])
        return run.info.run_id

    @cached_property
    def run_id(self) -> str:
        manifest = read_manifest(self.home, self.version)
        counts = {"training_matches": len(manifest.train), "validation_matches": len(manifest.validation)}
        return self._find("model_version", self.version) or self._start(
            self.version, {"model_version": self.version}, manifest.settings | counts
        )

    def metrics(self, values: dict[str, float], step: int = 0, run_id: str | None = None) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self.client.log_batch(run_id or self.run_id, [Metric(key, value, now, step) for key, value in values.items()])

    def lineage(self, name: str, lineage: dict[str, Any]) -> None:
        self.client.log_dict(self.run_id, lineage, f"lineage/{name}.json")

    def register(self) -> str:
        """Upload the checkpoint and register it, unless that is done. Returns the registry's version number."""
        if not self.client.search_registered_models(f"name = '{MODEL_NAME}'"):
            self.client.create_registered_model(MODEL_NAME, description="Critics, as safetensors with their manifests.")
        if found := self.client.search_model_versions(
            f"name = '{MODEL_NAME}' and tags.model_version = '{self.version}'"
        ):
            return str(found[0].version)
        for name in CHECKPOINT_FILES:
            self.client.log_artifact(self.run_id, str(self.home.model(self.version) / name), "checkpoint")
        self.client.set_terminated(self.run_id)
        source = f"{self.client.get_run(self.run_id).info.artifact_uri}/checkpoint"
        tags = {"model_version": self.version, "code_version": code_version()}
        return str(self.client.create_model_version(MODEL_NAME, source, self.run_id, tags).version)

    def version_numbered(self, number: str) -> str | None:
        """The model version behind one of the registry's numbers."""
        found = self.client.search_model_versions(f"name = '{MODEL_NAME}'")
        return next((entry.tags["model_version"] for entry in found if str(entry.version) == number), None)

    def trial(self, study: str, number: int, settings: dict[str, Any], figures: dict[str, float]) -> None:
        """One tuning trial, nested under its study's run."""
        parent = self._find("study", study) or self._start(f"tune {study}", {"study": study}, {})
        run_id = self._start(f"trial {number} {settings['algorithm']}", {"mlflow.parentRunId": parent}, settings)
        self.metrics(figures, run_id=run_id)
        self.client.set_terminated(run_id, "FINISHED" if figures else "FAILED")
        self.client.set_terminated(parent)

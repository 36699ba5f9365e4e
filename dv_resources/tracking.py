"""MLflow: one run per model version, its registered checkpoint, and tuning studies. Imported only when used."""

import logging
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from decision_value import files
from decision_value.pipeline.workspace import Tracker
from decision_value.settings import Environment
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import read_manifest
from decision_value.store.records import Artefact, Record, code_version, records_in
from decision_value.store.registry import read_aliases
from dv_resources.mlflow_database import artifacts_uri, database_path, open_database

EXPERIMENT = MODEL_NAME = "decision-value"
CHAMPION = "champion"
CHECKPOINT = "checkpoint"  # the folder of a run's artefacts that holds a copy of every trained part

log = logging.getLogger("decision_value.tracking")


class MlflowResource(dg.ConfigurableResource):
    """The tracking store and model registry."""

    uri: str = Field(default="", description="Tracking URI. Empty: DV_MLFLOW_URI, else SQLite in the home.")

    def tracker(self, home: Home, version: str) -> "MlflowTracker":
        return MlflowTracker(home, version, self.uri or Environment().mlflow_uri)

    def follow(self, home: Home) -> None:
        """Make MLflow agree with the store: every published version registered, and production's the champion."""
        published = {name: alias.published for name, alias in read_aliases(home).items() if alias.published}
        marker, database = home.root / "mlflow" / "followed.json", database_path(home)

        def state() -> str:
            return files.fingerprint([published, database.exists() and files.stamp(database)])

        # MLflow takes seconds to import, so the home's own database is left alone while nobody has touched it.
        if not self.tracker(home, "").uri and files.read_json(marker) == state():
            return
        for name, version in published.items():
            tracker = self.tracker(home, version)
            number = tracker.register()
            if name == PRODUCTION:
                tracker.client.set_registered_model_alias(MODEL_NAME, CHAMPION, number)
            else:
                tracker.client.set_tag(tracker.run_id, "variant", name)
        if not self.tracker(home, "").uri:
            files.write_json(marker, state())


class MlflowTracker(Tracker):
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
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            return self.client.create_experiment(EXPERIMENT, None if self.uri else artifacts_uri(self.home))
        if experiment.lifecycle_stage == "deleted":
            log.warning("MLflow's experiment %s was deleted, and is restored: it holds the models' copies.", EXPERIMENT)
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _find(self, tag: str, value: str) -> str | None:
        """The run with this tag. One that was deleted is restored."""
        from mlflow.entities import ViewType

        for run in self.client.search_runs([self.experiment_id], f"tags.{tag} = '{value}'", ViewType.ALL, 1):
            if run.info.lifecycle_stage == "deleted":
                self.client.restore_run(run.info.run_id)
            return run.info.run_id
        return None

    def _start(self, name: str, tags: dict[str, str], settings: dict[str, Any]) -> str:
        from mlflow.entities import Param

        run = self.client.create_run(self.experiment_id, tags=tags | {"code_version": code_version()}, run_name=name)
        self.client.log_batch(run.info.run_id, params=[Param(key, str(value)) for key, value in settings.items()])
        return run.info.run_id

    @cached_property
    def run_id(self) -> str:
        manifest = read_manifest(self.home, self.version)
        counts = {"training_matches": len(manifest.train), "validation_matches": len(manifest.validation)}
        found = self._find("model_version", self.version)
        return found or self._start(self.version, {"model_version": self.version}, manifest.settings | counts)

    def metrics(self, values: dict[str, float], step: int = 0, run_id: str | None = None) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self.client.log_batch(run_id or self.run_id, [Metric(key, value, now, step) for key, value in values.items()])

    def lineage(self, name: str, lineage: dict[str, Any]) -> None:
        self.client.log_dict(self.run_id, lineage, f"lineage/{name}.json")

    def _copies(self) -> set[str]:
        return {Path(item.path).name for item in self.client.list_artifacts(self.run_id, CHECKPOINT)}

    def keep(self, record: Record) -> None:
        """Upload a trained part with its record and the manifest, so that the store can be restored from MLflow."""
        artefact = Artefact(self.home.model(self.version), record.step)
        if artefact.intact(record):
            for name in ("manifest.json", *record.files, artefact.record_path.name):
                self.client.log_artifact(self.run_id, str(artefact.folder / name), CHECKPOINT)

    def copy_of(self, name: str) -> bytes | None:
        if name not in self._copies():
            return None
        with tempfile.TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(self.run_id, f"{CHECKPOINT}/{name}", folder)).read_bytes()

    def _replay_curves(self) -> None:
        """Give a run that was made after the training, as for an import or a lost database, the critic's curves."""
        path = self.home.model(self.version) / "critic_curves.parquet"
        if path.exists() and "critic/validation_error" not in self.client.get_run(self.run_id).data.metrics:
            for row in files.read_table(path).rows(named=True):
                self.metrics({f"critic/{name}": value for name, value in row.items() if name != "step"}, row["step"])

    def register(self) -> str:
        """Upload the trained parts and register them, where that is not done. Returns the registry's number."""
        copies = self._copies()
        for record in records_in(self.home.model(self.version)):
            if not copies.issuperset(record.files):
                self.keep(record)
        if not self.client.search_registered_models(f"name = '{MODEL_NAME}'"):
            self.client.create_registered_model(MODEL_NAME, description="Critics, as safetensors with their manifests.")
        if found := self.client.search_model_versions(
            f"name = '{MODEL_NAME}' and tags.model_version = '{self.version}'"
        ):
            return str(found[0].version)
        self._replay_curves()
        self.client.set_terminated(self.run_id)
        source = f"{self.client.get_run(self.run_id).info.artifact_uri}/{CHECKPOINT}"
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

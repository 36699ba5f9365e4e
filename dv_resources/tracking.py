"""MLflow: one run per model version, its registered checkpoint, and tuning studies."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from decision_value import deferred, files
from decision_value.pipeline.comparison import SharedScores, shared_scores
from decision_value.pipeline.workspace import Tracker
from decision_value.presenting.spreadsheet import csv_text
from decision_value.settings import Environment, build_settings
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import all_versions, read_manifest
from decision_value.store.records import Artefact, Record, code_version, records_in
from decision_value.store.registry import CHALLENGER, Alias, read_aliases
from decision_value.store.snapshots import Snapshot, latest_snapshot
from dv_resources import links
from dv_resources.mlflow_database import artifacts_uri, database_path, open_database

EXPERIMENT = MODEL_NAME = "decision-value"
CHAMPION = "champion"
CHECKPOINT = "checkpoint"  # the folder of a run's artefacts that holds a copy of every trained part
SCORE_TABLES = ("scorecard", "calibration", "surface_scores", "surface_baselines", "policy_evaluation")
_OF_RUNS = {"mlflow.experimentKind": "custom_model_development"}  # without it, MLflow opens on a page about traces

log = logging.getLogger("decision_value.tracking")


class MlflowResource(dg.ConfigurableResource):
    """The tracking store and model registry."""

    uri: str = Field(default="", description="Tracking URI. Empty: DV_MLFLOW_URI, else SQLite in the home.")

    def tracker(self, home: Home, version: str) -> "MlflowTracker":
        return MlflowTracker(home, version, self.uri or Environment().mlflow_uri)

    def follow(self, home: Home) -> None:
        """Make MLflow agree with the store: every published version registered, named and scored, and production's the
        champion. Needs `Home.writing`, under which no run of this home can really be running."""
        aliases, any_run = read_aliases(home), self.tracker(home, "")
        published = {name: alias.published for name, alias in aliases.items() if alias.published}
        snapshots = {v: snapshot for v in published.values() if (snapshot := latest_snapshot(home, v))}
        marker, database = home.root / "mlflow" / "followed.json", database_path(home)

        def state() -> str:
            contents = [snapshot.index.checksums for snapshot in snapshots.values()]
            return files.fingerprint([published, contents, database.exists() and files.stamp(database)])

        # MLflow takes seconds to import, so the home's own database is left alone while nobody has touched it.
        if not any_run.uri and files.read_json(marker) == state():
            return
        any_run.correct_runs()
        production = aliases.get(PRODUCTION, Alias())
        # A challenger has seen all but the newest matches, and would leave the others only those to be scored on.
        standing = [production.published, *(version for name, version in published.items() if name != CHALLENGER)]
        scores = shared_scores([snapshots[version] for version in dict.fromkeys(standing) if version in snapshots])
        scores |= shared_scores([snapshot for version, snapshot in snapshots.items() if version not in standing])
        for version in dict.fromkeys([*published.values(), *production.history[-2:]]):
            tracker = self.tracker(home, version)
            number = tracker.register()
            if version in snapshots:
                tracker.score(snapshots[version], scores.get(version))
            if version == production.published:
                tracker.client.set_registered_model_alias(MODEL_NAME, CHAMPION, number)
        if not any_run.uri:
            files.write_json(marker, state())


def run_name(home: Home, version: str) -> str:
    """Such as "bold: expectile=0.7 (v1a2b3c4d5e)": its name in the home, and where it departs from its preset."""
    aliases, settings = read_aliases(home), read_manifest(home, version).settings
    names = [name for name, alias in aliases.items() if version == alias.published]
    names = names or [f"earlier {name}" for name, alias in aliases.items() if version in alias.history]
    usual = build_settings({"preset": settings["preset"]}).model_dump() | {"preset": "default"}
    if PRODUCTION not in names and (production := aliases.get(PRODUCTION, Alias()).published):
        usual = read_manifest(home, production).settings  # then what sets it apart is what matters
    changed = [f"{name}={value}" for name, value in settings.items() if usual.get(name) != value]
    told = ", ".join(changed[:3] + ["…"] * (len(changed) > 3))
    return f"{', '.join(names) or 'unpublished'}{': ' if told else ''}{told} ({version})"


class MlflowTracker(Tracker):
    """Records what happens to one model version."""

    def __init__(self, home: Home, version: str, uri: str) -> None:
        self.home, self.version, self.uri = home, version, uri

    @cached_property
    def client(self) -> Any:
        connect = deferred.mlflow.MlflowClient  # importing it sets its log level
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        uri = self.uri or open_database(self.home)
        return connect(uri, uri)

    @cached_property
    def experiment_id(self) -> str:
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            return self.client.create_experiment(EXPERIMENT, None if self.uri else artifacts_uri(self.home), _OF_RUNS)
        if experiment.lifecycle_stage == "deleted":
            log.warning("MLflow's experiment %s was deleted, and is restored: it holds the models' copies.", EXPERIMENT)
            self.client.restore_experiment(experiment.experiment_id)
        for key in _OF_RUNS.keys() - experiment.tags.keys():
            self.client.set_experiment_tag(experiment.experiment_id, key, _OF_RUNS[key])
        return experiment.experiment_id

    def _find(self, tag: str, value: str) -> str | None:
        """The run with this tag. One that was deleted is restored."""
        deleted_too = deferred.mlflow.entities.ViewType.ALL
        for run in self.client.search_runs([self.experiment_id], f"tags.{tag} = '{value}'", deleted_too, 1):
            if run.info.lifecycle_stage == "deleted":
                self.client.restore_run(run.info.run_id)
            return run.info.run_id
        return None

    def _start(self, name: str, tags: dict[str, str], settings: dict[str, Any]) -> str:
        tags = tags | {"code_version": code_version(), "home": str(self.home.root)}
        run = self.client.create_run(self.experiment_id, tags=tags, run_name=name)
        params = [deferred.mlflow.entities.Param(key, str(value)) for key, value in settings.items()]
        self.client.log_batch(run.info.run_id, params=params)
        self.client.set_terminated(run.info.run_id)  # it is running only within `running`
        return run.info.run_id

    @cached_property
    def run_id(self) -> str:
        manifest = read_manifest(self.home, self.version)
        counts = {"training_matches": len(manifest.train), "validation_matches": len(manifest.validation)}
        found = self._find("model_version", self.version)
        name = run_name(self.home, self.version)
        return found or self._start(name, {"model_version": self.version}, manifest.settings | counts)

    @property
    def address(self) -> str:
        return links.mlflow_url(self.home, self.uri)

    @property
    def url(self) -> str:
        return links.run_page(self.address, self.experiment_id, self.run_id)

    @contextmanager
    def running(self) -> Iterator[None]:
        """The run shows as running for the while, and then as finished, failed or, if it was stopped, killed."""
        self.client.update_run(self.run_id, status="RUNNING")
        status = "KILLED"
        try:
            yield
            status = "FINISHED"
        except Exception:  # an interrupt is no Exception
            status = "FAILED"
            raise
        finally:
            self.client.set_terminated(self.run_id, status)

    def correct_runs(self) -> None:
        """End those that a killed process left running, and give each version's its name of today."""
        versions = all_versions(self.home)
        for run in self.client.search_runs([self.experiment_id]):
            if self.uri and run.data.tags.get("home") != str(self.home.root):  # a shared server has other homes' too
                continue
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")
            version = run.data.tags.get("model_version")
            if version in versions and run.info.run_name != (name := run_name(self.home, version)):
                self.client.update_run(run.info.run_id, name=name)

    def score(self, snapshot: Snapshot, scores: SharedScores | None) -> None:
        """As metrics, the scores that it shares with the other standing models; as artefacts, its own tables."""
        for name in set(SCORE_TABLES).intersection(snapshot.table_names):
            self.client.log_text(self.run_id, csv_text(snapshot.table(name)), f"scores/{name}.csv")
        logged = self.client.get_run(self.run_id).data.metrics
        figures = {"critic/validation_error": snapshot.metadata("critic").get("validation_error")}
        figures |= scores.metrics if scores else {}
        self.metrics({key: value for key, value in figures.items() if value not in (None, logged.get(key))})
        if scores:
            self.tag("held_out_matches", scores.description)
            self.client.log_dict(self.run_id, {"matches": scores.matches}, "held_out_matches.json")

    def metrics(self, values: dict[str, float], step: int = 0, run_id: str | None = None) -> None:
        now = int(time.time() * 1000)
        points = [deferred.mlflow.entities.Metric(key, value, now, step) for key, value in values.items()]
        self.client.log_batch(run_id or self.run_id, points)

    def tag(self, name: str, value: str) -> None:
        self.client.set_tag(self.run_id, name, value)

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

    def _replay_curve(self) -> None:
        """Give a run that was made after the training, as for an import or a lost database, the critic's curve."""
        path, name = self.home.model(self.version) / "critic_curves.parquet", "curves/critic/validation_error"
        if path.exists() and name not in self.client.get_run(self.run_id).data.metrics:
            for step, error in files.read_table(path, ["step", "validation_error"]).rows():
                self.metrics({name: error}, step)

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
        self._replay_curve()
        source = f"{self.client.get_run(self.run_id).info.artifact_uri}/{CHECKPOINT}"
        tags = {"model_version": self.version, "code_version": code_version()}
        return str(self.client.create_model_version(MODEL_NAME, source, self.run_id, tags).version)

    def version_numbered(self, number: str) -> str | None:
        """The model version behind one of the registry's numbers."""
        found = self.client.search_model_versions(f"name = '{MODEL_NAME}'")
        return next((entry.tags["model_version"] for entry in found if str(entry.version) == number), None)

    def trial(self, study: str, number: int, settings: dict[str, Any], figures: dict[str, float]) -> None:
        """One tuning trial, nested under its study's run."""
        parent = self._find("study", study) or self._start(f"tuning: {study}", {"study": study}, {})
        run_id = self._start(f"trial {number} {settings['algorithm']}", {"mlflow.parentRunId": parent}, settings)
        self.metrics(figures, run_id=run_id)
        self.client.set_terminated(run_id, "FINISHED" if figures else "FAILED")
        self.client.set_terminated(parent)

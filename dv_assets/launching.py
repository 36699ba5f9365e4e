"""Launching one of the graph's jobs, with a run's settings as the config of its resources."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from decision_value import errors
from decision_value.settings import build_settings
from decision_value.store.home import PRODUCTION, Home
from dv_assets.graph import job_named
from dv_assets.variants import PREFIX, VARIANT_TAG, make_variant
from dv_resources.store import launch_config
from dv_resources.tracking import MlflowResource


@contextmanager
def _terminable(instance: dg.DagsterInstance) -> Iterator[None]:
    """For a run that the UI did not start, its Terminate button only marks the run. This makes that an interrupt."""
    done, marked = threading.Event(), dg.RunsFilter(statuses=[dg.DagsterRunStatus.CANCELING])

    def watch() -> None:
        while not done.wait(2):
            if any(launch_config(run).get("launcher") == os.getpid() for run in instance.get_runs(marked)):
                return os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _error_of(failed: Any) -> Exception:
    """What a step raised in its own process."""
    if failed.user_failure_data is None:
        return RuntimeError(failed.error.to_string())
    kind = getattr(errors, failed.error.cause.cls_name if failed.error.cause else "", errors.DecisionValueError)
    return kind(failed.user_failure_data.description)


@dataclass
class Launcher:
    """`flags` are the settings given for this run, over those of dv.toml. Every job that it launches gets `tags`."""

    home: Home
    instance: dg.DagsterInstance
    flags: dict[str, Any] = field(default_factory=dict)
    mlflow: MlflowResource = field(default_factory=MlflowResource)
    tags: dict[str, str] = field(default_factory=dict)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.flags[name] for name in names if name in self.flags}

    def launch(
        self,
        job: str,
        assets: dict[str, dict[str, Any]],
        alias: str = PRODUCTION,
        processes: int = 0,
        tags: dict[str, str] | None = None,
    ) -> None:
        """Run these assets of the job, each with its config. For another alias, run the ops that stand for them."""
        selection: dict[str, Any] = {"asset_selection": list(map(dg.AssetKey, assets))}
        tags = self.tags | (tags or {})
        if alias != PRODUCTION:
            job, assets = make_variant.name, {PREFIX + name: config for name, config in assets.items()}
            selection, tags = {"op_selection": list(assets)}, tags | {VARIANT_TAG: alias}
        resources = {
            "store": {"home": str(self.home.root), "launcher": os.getpid()},
            "source": self.given("seasons") | {"more_sources": build_settings(self.given("source")).source},
            "device": self.given("device"),
            "pool": self.given("workers", "scheduler"),
            "mlflow": {"uri": self.mlflow.uri},
        }
        needed = (
            job_named(name=job, processes=processes)
            .get_subset(**{name: set(of) for name, of in selection.items()})
            .resource_defs
        )
        config = {
            "resources": {key: {"config": values} for key, values in resources.items() if key in needed},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "ops": {name: {"config": values} for name, values in assets.items() if values},
        }
        target = dg.build_reconstructable_job(
            job_named.__module__, job_named.__name__, None, {"name": job, "processes": processes}
        )
        try:
            with _terminable(self.instance):
                result = dg.execute_job(target, self.instance, config, tags, raise_on_error=True, **selection)
        except dg.Failure as failure:
            error = failure.__cause__ or failure  # as the library raised it
        except dg.DagsterSubprocessError:
            error = errors.TrainingError("A step's process died, perhaps for want of memory. Run again to resume it.")
        else:
            if result.success:
                return
            failures = (_error_of(event.step_failure_data) for event in result.get_step_failure_events())
            error = next(failures, errors.StoreError(f"A run of {job} was stopped. The same command resumes it."))
        raise error

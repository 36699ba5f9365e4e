"""Launches the asset jobs that are due. `dv run`, the sensor and the schedule all go through here."""

import logging
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from decision_value.errors import SettingsError, StoreError
from decision_value.pipeline import policies, publishing, scoring, slots
from decision_value.pipeline.comparison import Contest, contest
from decision_value.pipeline.steps import Task, is_due
from decision_value.pipeline.training import critic
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.versions import read_slot, variant_slot, write_slot
from dv_assets.matches import sync_partitions
from dv_assets.stages import PREPARE, Stage, asset_definitions, stages_until
from dv_assets.step_assets import MATCHES
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import fail_killed_runs
from dv_resources.tracking import MlflowResource

# Starting a run costs about as much as recording this many partitions that had nothing to do.
BRIDGED = 8

log = logging.getLogger("decision_value.runs")


def spans(positions: list[int]) -> list[tuple[int, int]]:
    """Ascending positions as few (first, last) ranges."""
    ranges: list[tuple[int, int]] = []
    for position in positions:
        if ranges and position - ranges[-1][1] <= BRIDGED + 1:
            ranges[-1] = ranges[-1][0], position
        else:
            ranges.append((position, position))
    return ranges


def reach(home: Home) -> str:
    """How far production has been taken, so that keeping it current trains nothing that nobody asked for."""
    task = Task(home, read_slot(home).published)
    if task.version and task.artefact(policies.optimal_policy).record():
        return "report"
    return "scorecard" if task.version and task.artefact(scoring.peer_models).record() else "values"


@dataclass
class Runner:
    """`flags` are the settings given for this run, over those of dv.toml."""

    home: Home
    instance: dg.DagsterInstance
    flags: dict[str, Any] = field(default_factory=dict)
    variant: str = ""
    mlflow: MlflowResource = field(default_factory=MlflowResource)
    launched: list[str] = field(default_factory=list)

    @property
    def slot(self) -> str:
        return variant_slot(self.variant)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: self.flags[name] for name in names if name in self.flags}

    def _launch(self, job: str, tags: dict[str, str] | None = None, ops: dict[str, Any] | None = None) -> None:
        resources = {
            "store": {"home": str(self.home.root), "variant": self.variant},
            "source": self._given("source", "seasons"),
            "device": self._given("device"),
            "pool": self._given("workers", "scheduler"),
            "mlflow": {"uri": self.mlflow.uri},
        }
        config = {
            "resources": {name: {"config": values} for name, values in resources.items()},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "ops": ops or {},
        }
        asset_definitions().resolve_job_def(job).execute_in_process(config, instance=self.instance, tags=tags)
        self.launched.append(job)

    def _run_if_due(self, stage: Stage) -> None:
        task = Task(self.home, read_slot(self.home, self.slot).target)
        if not stage.steps[0].per_match:
            if any(is_due(step, task) for step in stage.steps):
                self._launch(stage.job)
            return
        keys = self.instance.get_dynamic_partitions(str(MATCHES.name))
        due = [i for i, key in enumerate(keys) if any(is_due(step, task.on(int(key))) for step in stage.steps)]
        for first, last in spans(due):
            self._launch(
                stage.job,
                {"dagster/asset_partition_range_start": keys[first], "dagster/asset_partition_range_end": keys[last]},
            )

    def _prepare(self, listing: bool = True) -> None:
        self.home.settings(self.flags)
        self.home.sweep()
        fail_killed_runs(self.home, self.instance)
        if listing:
            self._launch("list_matches")
            self._run_if_due(PREPARE)

    def _choose(self, retrain: bool) -> None:
        flags = self._given(*ModelSettings.model_fields)
        manifest, slot = slots.choose_manifest(self.home, self.slot, flags, retrain), read_slot(self.home, self.slot)
        if retrain and manifest.version == slot.published:
            log.info("The standing model has these matches and settings already, so it is kept.")
        if manifest.version != slot.target:
            slots.aim_at(self.home, self.slot, manifest)
            self._work_on(manifest.version)
        held_out = len(set(Task(self.home).usable) - set(manifest.seen))
        log.info(
            "Model %s: %d training, %d validation and %d held-out matches.",
            manifest.version,
            len(manifest.train),
            len(manifest.validation),
            held_out,
        )

    def _work_on(self, version: str) -> None:
        self._launch("choose_training_set", ops={"training_set": {"config": {"version": version}}})

    def _finish(self, until: str) -> None:
        for stage in stages_until(until):
            self._run_if_due(stage)
        if until != "rewards":
            publishing.publish(self.home, self.slot)
            self.mlflow.follow(self.home, self.slot)

    def update(self, until: str = "report", retrain: bool = False) -> None:
        """Read the source, and recompute whatever is out of date."""
        with self.home.writing():
            self._prepare()
            self._choose(retrain)
            self._finish(until)

    def promote(self, version: str, until: str | None = None, pin: bool = False) -> None:
        """Make a stored version the production one, valuing the matches that it has not yet."""
        with self.home.writing():
            if not Task(self.home, version).artefact(critic).record():
                raise StoreError(f"Model {version} has no trained critic, so it cannot be promoted.")
            slot = read_slot(self.home)
            if slot.pinned and slot.published != version and not pin:
                raise SettingsError(
                    f"Model {slot.published} is pinned. Add --pin to move the pin, or run `dv promote --unpin`."
                )
            self._prepare(listing=False)
            until = until or reach(self.home)
            sync_partitions(self.instance, Task(self.home).catalogue)
            self._work_on(version)
            self._finish(until)
            slots.set_pinned(self.home, pin or slot.pinned)

    def challenge(self) -> Contest | None:
        """Train a challenger, and promote it if it is no worse than the champion. None where there is no contest."""
        with self.home.writing():
            if reason := no_contest(self.home):
                log.info(reason)
                return None
            self.update(reach(self.home))
            champion, manifest = read_slot(self.home).published, slots.challenger_manifest(self.home)
            rival = replace(self, variant=slots.CHALLENGER)
            slots.aim_at(self.home, rival.slot, manifest)
            rival._work_on(manifest.version)
            rival._finish("values")
            result = contest(self.home, manifest.version, champion)
            won = result.won(self.home.settings(self.flags).challenger_margin)
            log.info(
                "Correlation with later xG on the newest %d matches: challenger %s %.4f, champion %s %.4f. The %s.",
                result.matches, manifest.version, result.challenger, champion, result.champion,
                "challenger is promoted" if won else "champion stays",
            )  # fmt: skip
            figures = {f"challenge/{name}": value for name, value in result._asdict().items() if value is not None}
            self.mlflow.tracker(self.home, manifest.version).metrics(figures)
            if won:
                self.promote(manifest.version)
            slot = read_slot(self.home)
            slot.considered = slots.data_fingerprint(self.home)
            write_slot(self.home, PRODUCTION, slot)
            return result

    def tune(self, trials: int, steps: int, select: str) -> pl.DataFrame:
        from decision_value.pipeline import tuning  # Optuna is slow to import

        if select not in tuning.OBJECTIVES:
            raise SettingsError(f"select must be one of: {', '.join(tuning.OBJECTIVES)}.")
        with self.home.writing():
            replace(self, variant="tuning").update("rewards")
            version, pool = read_slot(self.home, "tuning").target, PoolResource(**self._given("workers", "scheduler"))
            device = DeviceResource(**self._given("device")).resolve(self.home)
            task = Task(self.home, version, device=device, map=partial(pool.map, self.home))
            at_once = pool.size(self.home) if device == "cpu" else 1
            return tuning.tune(task, trials, steps, select, at_once, self.mlflow.tracker(self.home, version).trial)


def no_contest(home: Home) -> str:
    """Why no challenger should be trained now; empty if one should."""
    slot = read_slot(home)
    if not slot.published:
        return "There is no champion yet."
    if slot.pinned:
        return f"Model {slot.published} is pinned."
    return "There is no new data since the last training." if slot.considered == slots.data_fingerprint(home) else ""


def tuned_settings(home: Home) -> dict[str, Any]:
    if not (best := files.read_json(home.root / "tuning" / "best.json")):
        raise SettingsError(f"{home.root} has no tuned settings. Run `dv tune` first.")
    return best

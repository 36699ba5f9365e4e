"""Launching the stages that are due, each as a Dagster run."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dagster as dg

from decision_value.pipeline import graph, provenance
from decision_value.pipeline.engine import inputs, is_due, is_fresh
from decision_value.pipeline.step import Scope, Step
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import build_settings
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.registry import read_alias
from decision_value.store.snapshots import latest_snapshot
from dv_assets.catalogue import MATCHES
from dv_assets.graph import asset_definitions
from dv_assets.variants import VARIANT_TAG, make_variant
from dv_resources import early
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.instance import planned_together
from dv_resources.tracking import MlflowResource

# Starting a run costs about as much as recording this many partitions that had nothing to do.
BRIDGED = 8
MANY = 20  # matches, from which a run's plan is recorded in one event


def spans(positions: list[int]) -> list[tuple[int, int]]:
    """Ascending positions as few (first, last) ranges."""
    ranges: list[tuple[int, int]] = []
    for position in positions:
        if ranges and position - ranges[-1][1] <= BRIDGED + 1:
            ranges[-1] = ranges[-1][0], position
        else:
            ranges.append((position, position))
    return ranges


@dataclass
class Launcher:
    """Works on one alias of a home. `flags` are the settings given for this run, over those of dv.toml."""

    home: Home
    instance: dg.DagsterInstance
    flags: dict[str, Any] = field(default_factory=dict)
    alias: str = PRODUCTION
    mlflow: MlflowResource = field(default_factory=MlflowResource)
    launched: list[str] = field(default_factory=list)

    @property
    def work(self) -> Workspace:
        return Workspace(self.home, read_alias(self.home, self.alias).target)

    @property
    def pool(self) -> PoolResource:
        return PoolResource(**self.given("workers", "scheduler"))

    @property
    def device(self) -> str:
        return DeviceResource(**self.given("device")).resolve(self.home)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.flags[name] for name in names if name in self.flags}

    def launch(self, name: str, tags: dict[str, str] | None = None, **ops: dict[str, Any]) -> None:
        job = make_variant if name == make_variant.name else asset_definitions(name).resolve_job_def(name)
        resources = {
            "store": {"home": str(self.home.root)},
            "source": self.given("seasons") | {"more_sources": build_settings(self.given("source")).source},
            "device": self.given("device"),
            "pool": self.given("workers", "scheduler"),
            "mlflow": {"uri": self.mlflow.uri},
        }
        config = {
            "resources": {key: {"config": values} for key, values in resources.items() if key in job.resource_defs},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "ops": {op: {"config": values} for op, values in ops.items()},
        }
        try:
            job.execute_in_process(config, instance=self.instance, tags=tags)
        except dg.Failure as failure:
            cause = failure.__cause__ or failure
        else:
            self.launched.append(name)
            return
        raise cause  # as the library worded it, for whoever launched this

    def shows_another_model(self, *assets: str) -> bool:
        """Whether Dagster's last word on any of them is of another model, or it has none, as after a lost database."""
        events = self.instance.get_latest_materialization_events([dg.AssetKey(name) for name in assets])
        shown = [event and event.asset_materialization for event in events.values()]
        versions = [entry.metadata.get("model_version") for entry in shown if entry]
        return len(versions) < len(assets) or any(v and v.value != self.work.version for v in versions)

    def run_stage(self, stage: graph.Stage, recheck: bool = False) -> None:
        """Launch what is due. `recheck` launches a stage of matches in any case, for its checks."""
        work, names = self.work, [step.name for step in stage.steps]
        as_assets = self.alias == PRODUCTION or stage.scope is Scope.MATCH
        unshown = as_assets and self.shows_another_model(*names)
        if stage.steps[0].per_match:
            keys = self.instance.get_dynamic_partitions(str(MATCHES.name))
            matches = [work.on(int(key)) for key in keys]
            due = [i for i, match in enumerate(matches) if unshown or any(is_due(s, match) for s in stage.steps)]
            ranges = [
                {"dagster/asset_partition_range_start": keys[first], "dagster/asset_partition_range_end": keys[last]}
                for first, last in spans(due or ([0] if recheck and keys else []))
            ]
        else:
            is_wanted = unshown or any(early.is_started(step, work) or is_due(step, work) for step in stage.steps)
            ranges = [{}] if is_wanted else []
        if as_assets:
            with planned_together() if stage.steps[0].per_match and len(due) >= MANY else nullcontext():
                for tags in ranges:
                    self.launch(stage.job, tags)
        elif ranges:
            steps = {"version": work.version, "steps": names}
            self.launch(make_variant.name, {VARIANT_TAG: self.alias}, build_steps=steps)

    def _can_start_early(self, step: Step) -> bool:
        work = self.work
        if early.is_started(step, work) or not is_due(step, work):
            return False
        if step.scope is Scope.MODEL:
            if early.trains_alone(work):
                return False
            snapshot = latest_snapshot(self.home, work.version)
            was_trained = work.record(step) or (snapshot and step.name in snapshot.index.records)  # so it is restored
            if was_trained or provenance.why_untrainable(work) or self.device != "cpu":
                return False
        return all(is_fresh(other, where) for other, where in inputs(step, work))

    def _start_one_early(self, stages: list[graph.Stage]) -> None:
        if early.is_busy() or not self.pool.has_local_workers(self.home):
            return
        # The latest first: the policy network takes longest, and a run can get on without it for longest too.
        waiting = (step for stage in reversed(stages) for step in stage.steps if step.early)
        if step := next(filter(self._can_start_early, waiting), None):
            early.start(step, self.work, self.pool.executor(self.home))

    def _next_of(self, stages: list[graph.Stage]) -> graph.Stage:
        """The first whose inputs are made and that need not wait for a worker; failing that, the first."""
        to_come = {step for stage in stages for step in stage.steps}
        for stage in stages:
            needs = {other for step in stage.steps for other in step.reads}.difference(stage.steps)
            if not needs & to_come and not any(early.is_busy(step) for step in stage.steps):
                return stage
        return stages[0]

    def run_model_stages(self, stages: list[graph.Stage]) -> None:
        """Of these stages, those that the alias's model needs beyond prepared matches."""
        stages = [stage for stage in stages if stage.needs_model and stage.steps[0].serves(self.work)]
        try:
            while stages:
                self._start_one_early(stages)
                stages.remove(stage := self._next_of(stages))
                self.run_stage(stage)
        finally:
            early.abandon(partial(self.pool.executor, self.home))

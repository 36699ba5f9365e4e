"""What the commands, the sensor and the schedule do: choose a model, and launch whatever is outdated."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from decision_value import deferred
from decision_value.errors import SettingsError, StoreError, TrainingError
from decision_value.pipeline import challenging, graph, model_choice, provenance
from decision_value.pipeline.engine import is_due
from decision_value.pipeline.model_choice import Choice, reach
from decision_value.pipeline.step import Scope, Step, Until
from decision_value.pipeline.steps.critic import critic
from decision_value.pipeline.steps.matches import raw_match
from decision_value.pipeline.workspace import Workspace
from decision_value.results import Results
from decision_value.settings import ModelSettings
from decision_value.store import checksums
from decision_value.store.catalogue import accept_catalogue, accepted_catalogue, read_catalogue, write_catalogue
from decision_value.store.home import PRODUCTION
from decision_value.store.registry import CHALLENGER, TUNING, read_alias, read_aliases, update_alias
from dv_assets import versions
from dv_assets.catalogue import MATCHES, sync_partitions
from dv_assets.graph import LIST_JOB, MODEL_JOB, PREPARE_JOB, PUBLISH_JOB, job_of
from dv_assets.launching import Launcher
from dv_assets.step_assets import READ_JOB
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import fail_killed_runs

SIDE_BY_SIDE = 150  # matches of a model, above which two trainings at once would need too much memory
LONGEST_GAP = 20  # starting a run costs about as much as recording this many partitions that had nothing to do

log = logging.getLogger("decision_value.runs")


def spans(positions: list[int]) -> list[tuple[int, int]]:
    """Ascending positions as few (first, last) ranges."""
    ranges: list[tuple[int, int]] = []
    for position in positions:
        first = ranges.pop()[0] if ranges and position - ranges[-1][1] <= LONGEST_GAP else position
        ranges.append((first, position))
    return ranges


@dataclass
class Runner(Launcher):
    had_work: bool = field(default=False, init=False)

    @contextmanager
    def _writing(self, verify: bool = False) -> Iterator[None]:
        self.home.settings(self.flags)
        with self.home.writing(), checksums.kept_between_runs(self.home.root, verify):
            self.home.tidy()
            fail_killed_runs(self.home, self.instance)
            yield

    def _build(
        self, job: str, steps: list[Step], work: Workspace, alias: str, processes: int = 0, **more: dict[str, Any]
    ) -> None:
        """Launch the job's steps that are due or may become so, those that Dagster shows otherwise, and `more`."""
        assets: dict[str, dict[str, Any]] = {}
        tags: dict[str, str] = {}
        for step in (step for step in steps if job_of(step) == job):
            has_new_input = step.scope is not Scope.MODEL and any(other.name in assets for other in step.reads)
            due = (view for view in (work.each() if step.per_match else [work]) if is_due(step, view))
            first_due = None if has_new_input else next(due, None)
            if not (has_new_input or first_due) and (
                alias != PRODUCTION or versions.is_shown(self.instance, step, work)
            ):
                continue
            assets[step.name], self.had_work = {}, True
            if step.per_match and alias == PRODUCTION:
                # The run names one partition and builds all that are due, since a range would hold damaged ones too.
                tags.setdefault("dagster/partition", str((first_due or next(work.each())).match_id))
                shows_none = not versions.shown_partitions(self.instance, step, work)
                assets[step.name] = {"every_match": True, "report_all": shows_none}
        if assets or more:
            self.launch(job, assets | more, alias, processes, tags)

    def _read_matches(self, recheck: bool) -> None:
        """Each stretch of matches is a run, which fails if one of them is damaged. The others go on without that."""
        work, keys = Workspace(self.home), self.instance.get_dynamic_partitions(str(MATCHES.name))
        made, failed = (versions.with_status(self.instance, raw_match, status) for status in ("MATERIALIZED", "FAILED"))
        matches = [work.on(int(key)) for key in keys]
        wanted = [
            position
            for position, match in enumerate(matches)
            if is_due(raw_match, match) or match.match_id not in (made if versions.made(raw_match, match) else failed)
        ]
        for first, last in spans(wanted or ([0] if recheck else [])):
            self.had_work = True
            tags = {"dagster/asset_partition_range_start": keys[first], "dagster/asset_partition_range_end": keys[last]}
            with suppress(dg.Failure):
                self.launch(READ_JOB, {raw_match.name: {}}, tags=tags)

    def _prepare_matches(self, relist: bool = True, prune: bool = False) -> None:
        before = accepted_catalogue(self.home)
        if relist:
            self.launch(LIST_JOB, {"match_catalogue": {"prune": prune, "provisional": True}})
        else:
            write_catalogue(self.home, before)
            sync_partitions(self.instance, before)
        self._read_matches(recheck=bool(before.matches.keys() - read_catalogue(self.home).matches.keys()))
        model_choice.usable_matches(self.home)
        self._build(PREPARE_JOB, graph.all_steps(), Workspace(self.home), PRODUCTION)

    def _train_and_value(self, alias: str, choice: Choice, steps: list[Step]) -> Workspace:
        model_choice.work_on(self.home, alias, choice)
        manifest, work = choice.manifest, Workspace(self.home, choice.manifest.version)
        counts = len(manifest.train), len(manifest.validation), len(work.held_out())
        log.info("Model %s: %d training, %d validation and %d held-out matches.", work.version, *counts)
        is_shown = alias != PRODUCTION or versions.shown_version(self.instance, "training_set") == work.version
        more = {} if is_shown else {"training_set": {"version": work.version}}
        if not any(step.scope is Scope.MODEL and is_due(step, work) for step in steps):
            self._build(MODEL_JOB, steps, work, alias, 0, **more)
            return work
        self.flags = self.flags | {"device": DeviceResource(**self.given("device")).resolve(self.home)}
        at_once = 2 if self.flags["device"] == "cpu" and len(manifest.seen) <= SIDE_BY_SIDE else 1
        may_fork = PoolResource(**self.given("workers")).size(self.home) > 1 and self.instance.is_persistent
        with self.mlflow.tracker(self.home, work.version).running():
            self._build(MODEL_JOB, steps, work, alias, at_once if may_fork else 0, **more)
        return work

    def _make_and_publish(self, alias: str, choice: Choice, until: Until, pin: bool | None = None) -> None:
        steps = graph.steps_until(until)
        work = self._train_and_value(alias, choice, steps)
        self._build(PUBLISH_JOB, steps, work, alias, snapshot={} if pin is None else {"pin": pin})

    def _within_reach(self, choice: Choice, until: Until) -> Until:
        """A model that was imported or carried over trains no further, unless its matches are here."""
        work = Workspace(self.home, choice.manifest.version)
        if not ((choice.origin.imported or choice.origin.carried_over) and provenance.why_untrainable(work)):
            return until
        if (reached := min(until, reach(self.home, work.version), key=list(Until).index)) is not until:
            log.warning("Model %s came without its later parts, so this run stops after %s.", work.version, reached)
        return reached

    def _train_other_successors(self, done: str) -> None:
        """Every standing model that this release cannot run gets its successor, as far as it had been taken."""
        for name, alias in read_aliases(self.home).items():
            if name in (done, CHALLENGER, TUNING) or not alias.published or alias.pinned:
                continue
            standing = model_choice.stored_choice(self.home, alias.published)
            if provenance.why_outdated(standing.manifest):
                try:
                    successor = model_choice.successor(self.home, standing)
                    self._make_and_publish(name, successor, reach(self.home, alias.published))
                except TrainingError as error:
                    log.warning("%s keeps its old tables: %s", name, error)

    def update(
        self,
        alias: str = PRODUCTION,
        until: Until | None = None,
        retrain: bool = False,
        prune: bool = False,
        verify: bool = False,
    ) -> None:
        """Read the source, recompute whatever is out of date, and publish it."""
        flags = self.given(*ModelSettings.model_fields)
        model_choice.require_used(self.home, alias, flags, retrain)
        with self._writing(verify):
            self._prepare_matches(prune=prune)
            choice = model_choice.choose(self.home, alias, flags, retrain)
            if retrain and choice.manifest.version == read_alias(self.home, alias).published:
                log.info("The standing model has these matches, settings and code already, so it is kept.")
            if reason := provenance.why_outdated(choice.manifest):
                self.had_work = True
                log.warning(
                    "Model %s is pinned, and cannot value matches in this release: %s. Its tables stay as they were, "
                    "without any new match, until `dv run --retrain` trains a model to take over the pin.",
                    choice.manifest.version,
                    reason,
                )
            else:
                self._make_and_publish(alias, choice, self._within_reach(choice, until or Until.REPORT))
            accept_catalogue(self.home)
            self._train_other_successors(alias)

    def update_as_before(self) -> None:
        """With the source that the home last read, and as far as it has been taken. Both are read under the lock."""
        with self.home.writing():
            known = accepted_catalogue(self.home)
            flags = self.flags | {"source": known.sources, "seasons": known.wanted}
            replace(self, flags=flags).update(until=reach(self.home, read_alias(self.home).published))

    def promote(self, version: str, until: Until | None = None, pin: bool | None = None) -> None:
        """Make a stored version the production one, valuing the matches that it has not yet."""
        with self._writing():
            if not Workspace(self.home, version).record(critic):
                raise StoreError(f"Model {version} has no trained critic, so it cannot be promoted.")
            production = read_alias(self.home)
            if production.pinned and production.published != version and pin is None:
                raise SettingsError(
                    f"Model {production.published} is pinned. Add --pin to move the pin, or run `dv promote --unpin`."
                )
            self._prepare_matches(relist=False)
            choice = model_choice.stored_choice(self.home, version)
            if provenance.why_outdated(choice.manifest):
                choice = model_choice.successor(self.home, choice)
            usual = self._within_reach(choice, reach(self.home, production.published))
            self._make_and_publish(PRODUCTION, choice, until or usual, pin)

    def challenge(self) -> challenging.Contest | None:
        """Train a challenger, and promote it if it is shown to be better. None where there is no contest."""
        with self.home.writing():
            if read_alias(self.home).published:
                self.update_as_before()
            if reason := challenging.why_no_contest(self.home):
                log.info(reason)
                return None
            self._make_and_publish(CHALLENGER, challenging.choose_challenger(self.home), Until.VALUES)
            challenger, champion = (Results.open(self.home.root, name) for name in (CHALLENGER, PRODUCTION))
            result = challenging.contest(challenger.snapshot, champion.snapshot)
            is_won = result.is_won(self.home.settings(self.flags).challenger_margin)
            outcome = f"{result.describe()} The {'challenger is promoted' if is_won else 'champion stays'}."
            log.info(outcome)
            self.mlflow.tracker(self.home, challenger.version).tag("contest", outcome)
            if is_won:
                self.promote(challenger.version)
            update_alias(self.home, PRODUCTION, considered=model_choice.data_fingerprint(self.home))
            return result

    def tune(self, trials: int, steps: int, select: str) -> pl.DataFrame:
        """Run the algorithm study on the matches and rewards that these settings give."""
        if select not in deferred.tuning.OBJECTIVES:
            raise SettingsError(f"select must be one of: {', '.join(deferred.tuning.OBJECTIVES)}.")
        with self._writing():
            self._prepare_matches()
            choice = model_choice.choose(self.home, TUNING, self.given(*ModelSettings.model_fields), False)
            work = self._train_and_value(TUNING, choice, graph.with_inputs(critic.reads))
            accept_catalogue(self.home)
            work, at_once = replace(work, device=DeviceResource(**self.given("device")).resolve(self.home)), 1
            pool = PoolResource(**self.given("workers", "scheduler"))
            if work.device == "cpu":  # else trials stay in this process, which is known to have the GPU
                work, at_once = replace(work, map=partial(pool.map, self.home)), pool.size(self.home)
            finished = self.mlflow.tracker(self.home, work.version).trial
            return deferred.tuning.tune(work, trials, steps, select, at_once, finished)

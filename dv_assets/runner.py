"""Launches the asset jobs that are due. `dv run`, the sensor and the schedule all go through here."""

import logging
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dagster as dg
import polars as pl

from decision_value import files
from decision_value.errors import SettingsError, StoreError, TrainingError
from decision_value.pipeline import graph, model_choice, provenance
from decision_value.pipeline.comparison import Contest, contest
from decision_value.pipeline.engine import is_due
from decision_value.pipeline.model_choice import Choice, reach
from decision_value.pipeline.releasing import has_unpublished_work, release
from decision_value.pipeline.step import Scope, Until
from decision_value.pipeline.steps.critic import critic
from decision_value.pipeline.workspace import Workspace
from decision_value.results import Results
from decision_value.settings import ModelSettings, build_settings
from decision_value.store.catalogue import accept_catalogue, accepted_catalogue, read_catalogue, write_catalogue
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.registry import CHALLENGER, RESERVED, TUNING, read_alias, read_aliases, update_alias
from dv_assets.catalogue import LIST_JOB, MATCHES, sync_partitions
from dv_assets.graph import CHOOSE_JOB, PUBLISH_JOB, asset_definitions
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


@dataclass
class Runner:
    """Works on one alias of a home. `flags` are the settings given for this run, over those of dv.toml."""

    home: Home
    instance: dg.DagsterInstance
    flags: dict[str, Any] = field(default_factory=dict)
    alias: str = PRODUCTION
    mlflow: MlflowResource = field(default_factory=MlflowResource)
    launched: list[str] = field(default_factory=list)

    @property
    def _work(self) -> Workspace:
        return Workspace(self.home, read_alias(self.home, self.alias).target)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: self.flags[name] for name in names if name in self.flags}

    def _launch(self, job: str, tags: dict[str, str] | None = None, **ops: dict[str, Any]) -> None:
        resources = {
            "store": {"home": str(self.home.root), "own_alias" if self.alias in RESERVED else "variant": self.alias},
            "source": self._given("seasons") | {"more_sources": build_settings(self._given("source")).source},
            "device": self._given("device"),
            "pool": self._given("workers", "scheduler"),
            "mlflow": {"uri": self.mlflow.uri},
        }
        config = {
            "resources": {name: {"config": values} for name, values in resources.items()},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "ops": {name: {"config": values} for name, values in ops.items()},
        }
        asset_definitions().resolve_job_def(job).execute_in_process(config, instance=self.instance, tags=tags)
        self.launched.append(job)

    def _run_stages(self, stages: list[graph.Stage]) -> None:
        """Launch what is due. So is a stage that Dagster has no record of, as after the loss of its database."""
        recorded = {key.to_user_string() for key in self.instance.all_asset_keys()}
        for stage in stages:
            work, unrecorded = self._work, any(step.name not in recorded for step in stage.steps)
            if stage.scope in (Scope.MODEL, Scope.SUMMARY):
                if unrecorded or any(is_due(step, work) for step in stage.steps):
                    self._launch(stage.job)
                continue
            keys = self.instance.get_dynamic_partitions(str(MATCHES.name))
            matches = [work.on(int(key)) for key in keys]
            due = [i for i, match in enumerate(matches) if unrecorded or any(is_due(s, match) for s in stage.steps)]
            for first, last in spans(due):
                ends = {"start": keys[first], "end": keys[last]}
                self._launch(stage.job, {f"dagster/asset_partition_range_{end}": key for end, key in ends.items()})

    def _prepare_matches(self, relist: bool = True, prune: bool = False) -> None:
        self.home.settings(self.flags)
        self.home.tidy()
        fail_killed_runs(self.home, self.instance)
        if relist:
            self._launch(LIST_JOB, match_catalogue={"prune": prune, "provisional": True})
        else:
            write_catalogue(self.home, accepted_catalogue(self.home))
            sync_partitions(self.instance, read_catalogue(self.home))
        self._run_stages([stage for stage in graph.stages_until(Until.VALUES) if stage.scope is Scope.MATCH])

    def _work_on(self, choice: Choice) -> None:
        manifest, before = choice.manifest, read_alias(self.home, self.alias).target
        model_choice.work_on(self.home, self.alias, choice)
        if manifest.version != before:
            self._launch(CHOOSE_JOB, training_set={"version": manifest.version})
        log.info(
            "Model %s: %d training, %d validation and %d held-out matches.",
            manifest.version,
            len(manifest.train),
            len(manifest.validation),
            len(self._work.held_out()),
        )

    def _make_and_publish(self, choice: Choice, until: Until, pin: bool | None = None) -> None:
        self._work_on(choice)
        self._run_stages([stage for stage in graph.stages_until(until) if stage.scope is not Scope.MATCH])
        if has_unpublished_work(self._work) or read_alias(self.home, self.alias).published != choice.manifest.version:
            self._launch(PUBLISH_JOB, snapshot={} if pin is None else {"pin": pin})
        else:  # the published copies, or MLflow, may still have been damaged
            release(self._work, self.alias, pin)
            self.mlflow.follow(self.home)

    def _furthest(self, choice: Choice) -> Until:
        """How far a run goes when it is not told. An imported model lacks the matches to train further parts on."""
        work = Workspace(self.home, choice.manifest.version)
        if not (choice.origin.imported and provenance.why_untrainable(work)):
            return Until.REPORT
        if (until := reach(self.home, work.version)) is not Until.REPORT:
            log.warning("Model %s was exported after `--until %s`, so this run stops there too.", work.version, until)
        return until

    def _train_other_successors(self) -> None:
        """Every standing model that this release cannot run gets its successor, as far as it had been taken."""
        for name, alias in read_aliases(self.home).items():
            if name in (self.alias, CHALLENGER, TUNING) or not alias.published or alias.pinned:
                continue
            standing = model_choice.stored_choice(self.home, alias.published)
            if provenance.why_outdated(standing.manifest):
                try:
                    successor = model_choice.successor(self.home, standing)
                    replace(self, alias=name)._make_and_publish(successor, reach(self.home, alias.published))
                except TrainingError as error:
                    log.warning("%s keeps its old tables: %s", name, error)

    def update(self, until: Until | None = None, retrain: bool = False, prune: bool = False) -> None:
        """Read the source, recompute whatever is out of date, and publish it."""
        with self.home.writing():
            self._prepare_matches(prune=prune)
            choice = model_choice.choose(self.home, self.alias, self._given(*ModelSettings.model_fields), retrain)
            if retrain and choice.manifest.version == read_alias(self.home, self.alias).published:
                log.info("The standing model has these matches, settings and code already, so it is kept.")
            if reason := provenance.why_outdated(choice.manifest):
                log.warning(
                    "Model %s is pinned, and cannot value matches in this release: %s. Its tables stay as they were, "
                    "without any new match, until `dv run --retrain` trains a model to take over the pin.",
                    choice.manifest.version,
                    reason,
                )
            else:
                self._make_and_publish(choice, until or self._furthest(choice))
            accept_catalogue(self.home)
            self._train_other_successors()

    def promote(self, version: str, until: Until | None = None, pin: bool | None = None) -> None:
        """Make a stored version the production one, valuing the matches that it has not yet."""
        with self.home.writing():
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
            usual = min(reach(self.home, production.published), self._furthest(choice), key=list(Until).index)
            self._make_and_publish(choice, until or usual, pin)

    def challenge(self) -> Contest | None:
        """Train a challenger, and promote it if it is no worse than the champion. None where there is no contest."""
        with self.home.writing():
            if reason := no_contest(self.home):
                log.info(reason)
                return None
            self.update(reach(self.home, read_alias(self.home).published))
            replace(self, alias=CHALLENGER)._make_and_publish(model_choice.choose_challenger(self.home), Until.VALUES)
            challenger, champion = (Results.open(self.home.root, name) for name in (CHALLENGER, PRODUCTION))
            result = contest(challenger, champion)
            won = result.won(self.home.settings(self.flags).challenger_margin)
            log.info(
                "Correlation with later xG on the newest %d matches: challenger %s %.4f, champion %s %.4f. The %s.",
                result.matches,
                challenger.version,
                result.challenger,
                champion.version,
                result.champion,
                "challenger is promoted" if won else "champion stays",
            )
            figures = {f"challenge/{name}": value for name, value in result._asdict().items() if value is not None}
            self.mlflow.tracker(self.home, challenger.version).metrics(figures)
            if won:
                self.promote(challenger.version)
            update_alias(self.home, PRODUCTION, considered=model_choice.data_fingerprint(self.home))
            return result

    def tune(self, trials: int, steps: int, select: str) -> pl.DataFrame:
        """Run the algorithm study on the matches and rewards that these settings give."""
        from decision_value.pipeline import tuning  # Optuna is slow to import

        if select not in tuning.OBJECTIVES:
            raise SettingsError(f"select must be one of: {', '.join(tuning.OBJECTIVES)}.")
        with self.home.writing():
            tuner = replace(self, alias=TUNING)
            tuner._prepare_matches()
            tuner._work_on(model_choice.choose(self.home, TUNING, self._given(*ModelSettings.model_fields), False))
            tuner._run_stages(graph.stages_before(critic))
            accept_catalogue(self.home)
            pool = PoolResource(**self._given("workers", "scheduler"))
            device = DeviceResource(**self._given("device")).resolve(self.home)
            work = replace(tuner._work, device=device, map=partial(pool.map, self.home))
            at_once = pool.size(self.home) if device == "cpu" else 1
            return tuning.tune(work, trials, steps, select, at_once, self.mlflow.tracker(self.home, work.version).trial)


def no_contest(home: Home) -> str:
    """Why no challenger should be trained now; empty if one should."""
    production = read_alias(home)
    if not production.published:
        return "There is no champion yet."
    if production.pinned:
        return f"Model {production.published} is pinned."
    if production.considered == model_choice.data_fingerprint(home):
        return "There is no new data since the last training."
    return ""


def tuned_settings(home: Home) -> dict[str, Any]:
    if not (best := files.read_json(home.root / "tuning" / "best.json")):
        raise SettingsError(f"{home.root} has no tuned settings. Run `dv tune` first.")
    return best

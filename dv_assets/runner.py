"""What `dv run`, `dv promote`, `dv tune`, the sensor and the schedule do. All of them go through here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from decision_value import files
from decision_value.errors import SettingsError, StoreError, TrainingError
from decision_value.pipeline import graph, model_choice, provenance
from decision_value.pipeline.comparison import Contest, contest
from decision_value.pipeline.model_choice import Choice, reach
from decision_value.pipeline.releasing import is_published, publish_latest, release
from decision_value.pipeline.step import Until
from decision_value.pipeline.steps.critic import critic
from decision_value.pipeline.workspace import Workspace
from decision_value.results import Results
from decision_value.settings import ModelSettings
from decision_value.store import checksums
from decision_value.store.catalogue import accept_catalogue, accepted_catalogue, read_catalogue, write_catalogue
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import FEW_MATCHES
from decision_value.store.registry import CHALLENGER, TUNING, read_alias, read_aliases, update_alias
from dv_assets.catalogue import LIST_JOB, sync_partitions
from dv_assets.graph import CHOOSE_JOB, PUBLISH_JOB
from dv_assets.stages import Launcher
from dv_resources.store import fail_killed_runs

log = logging.getLogger("decision_value.runs")


class Runner(Launcher):
    """Chooses the model version, has its stages launched, and publishes it."""

    @contextmanager
    def _writing(self, verify: bool = False) -> Iterator[None]:
        with self.home.writing(), checksums.kept_between_runs(self.home.root, verify):
            yield

    def _prepare_matches(self, relist: bool = True, prune: bool = False) -> None:
        self.home.settings(self.flags)
        self.home.tidy()
        fail_killed_runs(self.home, self.instance)
        before = accepted_catalogue(self.home)
        if relist:
            self.launch(LIST_JOB, match_catalogue={"prune": prune, "provisional": True})
        else:
            write_catalogue(self.home, before)
            sync_partitions(self.instance, read_catalogue(self.home))
        withdrawn = before.matches.keys() - read_catalogue(self.home).matches.keys()
        for stage in graph.stages_until(Until.VALUES):
            if not stage.needs_model:
                self.run_stage(stage, recheck=bool(withdrawn))

    def _work_on(self, choice: Choice) -> None:
        manifest = choice.manifest
        model_choice.work_on(self.home, self.alias, choice)
        if self.alias == PRODUCTION and self.shows_another_model("training_set"):
            self.launch(CHOOSE_JOB, training_set={"version": manifest.version})
        log.info(
            "Model %s: %d training, %d validation and %d held-out matches.",
            manifest.version,
            len(manifest.train),
            len(manifest.validation),
            len(self.work.held_out()),
        )

    def _make_and_publish(self, choice: Choice, until: Until, pin: bool | None = None) -> None:
        self._work_on(choice)
        self.run_model_stages(graph.stages_until(until))
        unshown = self.alias == PRODUCTION and self.shows_another_model("snapshot")
        if not unshown and is_published(self.work):
            publish_latest(self.work, self.alias, pin)  # the published copies may still have been damaged
        elif self.alias == PRODUCTION:
            self.launch(PUBLISH_JOB, snapshot={} if pin is None else {"pin": pin})
            return
        else:
            release(self.work, self.alias, pin)
            self.launched.append(PUBLISH_JOB)
        self.mlflow.follow(self.home)

    def _furthest(self, choice: Choice) -> Until:
        """How far a run goes when it is not told. A model that was imported or carried over trains no further."""
        work = Workspace(self.home, choice.manifest.version)
        if not ((choice.origin.imported or choice.origin.carried_over) and provenance.why_untrainable(work)):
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

    def update(
        self, until: Until | None = None, retrain: bool = False, prune: bool = False, verify: bool = False
    ) -> None:
        """Read the source, recompute whatever is out of date, and publish it."""
        with self._writing(verify):
            self._prepare_matches(prune=prune)
            choice = model_choice.choose(self.home, self.alias, self.given(*ModelSettings.model_fields), retrain)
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
        with self._writing():
            tuner = replace(self, alias=TUNING)
            tuner._prepare_matches()
            tuner._work_on(model_choice.choose(self.home, TUNING, self.given(*ModelSettings.model_fields), False))
            tuner.run_model_stages(graph.stages_before(critic))
            accept_catalogue(self.home)
            work, at_once = replace(tuner.work, device=self.device), 1
            if work.device == "cpu":  # else trials stay in this process, which is known to have the GPU
                work, at_once = replace(work, map=partial(self.pool.map, self.home)), self.pool.size(self.home)
            return tuning.tune(work, trials, steps, select, at_once, self.mlflow.tracker(self.home, work.version).trial)


def no_contest(home: Home) -> str:
    """Why no challenger should be trained now; empty if one should."""
    production = read_alias(home)
    if not production.published:
        return "There is no champion yet."
    if production.pinned:
        return f"Model {production.published} is pinned."
    if model_choice.too_few_to_challenge(home):
        return f"There are too few matches: a challenger needs {FEW_MATCHES} to train on, and more to be compared on."
    if production.considered == model_choice.data_fingerprint(home):
        return "There is no new data since the last training."
    return ""


def tuned_settings(home: Home) -> dict[str, Any]:
    if not (best := files.read_json(home.root / "tuning" / "best.json")):
        raise SettingsError(f"{home.root} has no tuned settings. Run `dv tune` first.")
    return best

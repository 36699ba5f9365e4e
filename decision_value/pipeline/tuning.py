"""The algorithm study (section 4.2.3): Optuna over d3rlpy's five offline algorithms."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import numpy as np
import optuna
import polars as pl
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from decision_value import files
from decision_value.errors import TrainingError
from decision_value.pipeline.steps.critic import plan_for, train_critic
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import Algorithm

ALGORITHMS: tuple[str, ...] = get_args(Algorithm)
OBJECTIVES = {"returns": ("validation_error",), "thesis": ("actor_loss", "critic_loss", "td_error")}
SPACE: dict[str, BaseDistribution] = {
    "algorithm": CategoricalDistribution(ALGORITHMS),
    "critic_learning_rate": FloatDistribution(1e-4, 3e-3, log=True),
    "actor_learning_rate": FloatDistribution(1e-5, 1e-3, log=True),
}

log = logging.getLogger(__name__)
Json = dict[str, Any]


def _run_trial(job: tuple[Workspace, Json]) -> Json:
    """The figures of the trial's best epoch; none where it diverged."""
    work, changes = job
    settings, started = work.settings.model_copy(update=changes), time.perf_counter()
    plan = plan_for(work, settings)
    try:
        curves = train_critic(work, settings, plan)[1]
    except TrainingError:
        return {}
    best = plan.best(curves)
    figures = {name: best[name] for names in OBJECTIVES.values() for name in names}
    return figures | {"seconds": time.perf_counter() - started}


def nearest_pareto_trial(study: optuna.Study) -> optuna.trial.FrozenTrial:
    """The thesis's choice: of the trials that no other beats on every objective, the one nearest the origin."""
    return min(study.best_trials, key=lambda trial: float(np.linalg.norm(trial.values)))


def open_storage(folder: Path) -> optuna.storages.JournalStorage:
    folder.mkdir(exist_ok=True)
    path = str(folder / "studies.log")
    # The default lock is a symbolic link, which Windows lets few users make.
    return optuna.storages.JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))


def tune(
    work: Workspace,
    trials: int,
    steps: int,
    select: str,
    at_once: int,
    finished: Callable[[str, int, Json, Json], None],
) -> pl.DataFrame:
    """Bring the study up to `trials` trials, the algorithms taking turns, and store the winner's settings.

    `finished` hears each trial's study, number, settings and figures.
    """
    folder, name, objectives = work.home.root / "tuning", f"{work.version}-{select}-{steps}", OBJECTIVES[select]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=open_storage(folder), study_name=name, directions=["minimize"] * len(objectives), load_if_exists=True
    )
    for killed in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(killed.number, state=TrialState.FAIL)
        study.enqueue_trial(killed.params)
    # The actor's loss is one of the thesis's objectives, so IQL trains its actor as often as the others do.
    budget = {"max_steps": steps, "steps_per_epoch": max(steps // 5, 1), "actor_interval": 1}

    def done() -> list[optuna.trial.FrozenTrial]:
        return study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])

    while (count := len(done())) < trials:
        size = min(at_once, trials - count)
        for turn in range(count + len(study.get_trials(states=[TrialState.WAITING])), count + size):
            study.enqueue_trial({"algorithm": ALGORITHMS[turn % len(ALGORITHMS)]})
        # One seed for the whole study would repeat its first trials after every resumption.
        study.sampler = optuna.samplers.TPESampler(seed=work.settings.seed + len(study.trials))
        batch = [study.ask(SPACE) for _ in range(size)]
        jobs = [(work.on(None), trial.params | budget) for trial in batch]
        for trial, figures in zip(batch, work.map(_run_trial, jobs), strict=True):
            trial.set_user_attr("figures", figures)
            finished(name, trial.number, trial.params, figures)
            if figures:
                study.tell(trial, [figures[objective] for objective in objectives])
            else:
                study.tell(trial, state=TrialState.PRUNED)
            log.info(
                "  trial %d, %s: validation error %s",
                trial.number,
                trial.params["algorithm"],
                figures.get("validation_error", "diverged"),
            )

    complete = study.get_trials(states=[TrialState.COMPLETE])
    if not complete:
        raise TrainingError("Every trial diverged.")
    winner = nearest_pareto_trial(study)
    table = pl.DataFrame(
        {"trial": t.number, **t.params, **t.user_attrs["figures"], "winner": t.number == winner.number}
        for t in complete
    )
    files.write_json(folder / "best.json", winner.params)
    files.write_bytes(folder / "trials.parquet", files.table_bytes(table))
    return table.sort("validation_error")

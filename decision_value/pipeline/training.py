"""The step that trains a model version's critic."""

import logging
from functools import partial

import polars as pl
import torch

from decision_value.football import rasters
from decision_value.learning.checkpoints import Metrics, read_weights, weights_bytes
from decision_value.learning.critic import Critic
from decision_value.learning.fitting import TrainingMatch, critic_schedule, fit_critic
from decision_value.learning.loop import Schedule
from decision_value.pipeline.fitting import followed, split_tasks, threads
from decision_value.pipeline.matches import episodes, pcm_rasters, read_scenes
from decision_value.pipeline.rewarding import (
    aim_model,
    aims_under,
    possession_value,
    read_threat,
    rewards,
)
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.settings import ModelSettings
from decision_value.store.records import Product

log = logging.getLogger(__name__)


def training_match(task: Task, settings: ModelSettings) -> TrainingMatch:
    table = task.table(rewards, columns=["type", "ending", "terminal", "xg", "reward", "realised_return"])
    aims = aims_under(task, settings)
    table = table.with_columns(aim_x=aims[:, 0], aim_y=aims[:, 1])
    shard = task.path(pcm_rasters, "rasters.parquet")
    return TrainingMatch(table, partial(read_scenes, task), partial(rasters.read_shard, shard))


def schedule_for(task: Task, settings: ModelSettings) -> Schedule:
    return critic_schedule(settings, sum(match.facts(episodes)["rows"] for match in split_tasks(task)[0]))


def train_critic(task: Task, settings: ModelSettings, schedule: Schedule) -> tuple[Critic, list[Metrics]]:
    """A critic with these settings on the version's matches and rewards."""
    train, validation = ([training_match(match, settings) for match in part] for part in split_tasks(task))
    with threads(1 if settings.encoder == "geometry" else torch.get_num_threads()):
        return fit_critic(settings, read_threat(task), train, validation, schedule, task.device)


@step(Scope.MODEL, rewards, pcm_rasters, possession_value, aim_model)
def critic(task: Task) -> Product:
    settings = task.settings
    if settings.preset == "thesis":
        if task.facts(possession_value)["delta_pv"] != "obv":
            log.info("Departure from the thesis: ΔPV is %s, not OBV.", task.facts(possession_value)["delta_pv"])
        log.info(
            "Departures from the thesis: images are padded to 108 m, the split is by match, and weights are averaged."
        )
    model, curves = train_critic(task, settings, followed(task, "critic", "critic", schedule_for(task, settings)))
    best = min(curves, key=lambda row: row["validation_error"])
    return Product(
        {"critic.safetensors": weights_bytes(model), "critic_curves.parquet": pl.DataFrame(curves)},
        {
            "steps": curves[-1]["step"],
            "best_step": best["step"],
            "validation_error": best["validation_error"],
            "device": task.device,
        },
    )


def read_critic(task: Task, name: str = "critic", settings: ModelSettings | None = None) -> Critic:
    model = Critic(settings or task.settings, read_threat(task))
    model.load_state_dict(read_weights(task.path(critic, f"{name}.safetensors")))
    return model

"""The step that trains a model version's critic."""

import logging
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import polars as pl

from decision_value import deferred
from decision_value.errors import TrainingError
from decision_value.football.actions import IS_SEEN
from decision_value.football.rasters import read_shard
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.matches import freeze_frames, pcm_rasters, read_scenes
from decision_value.pipeline.steps.rewards import (
    aim_model,
    possession_value,
    read_xg_model,
    rewards,
    with_aims,
    xg_model,
)
from decision_value.pipeline.training import monitored
from decision_value.pipeline.workspace import Workspace
from decision_value.pitch import Array
from decision_value.settings import ModelSettings

if TYPE_CHECKING:
    from decision_value.critic.protocol import Critic, TrainingMatch
    from decision_value.training.checkpoints import Metrics
    from decision_value.training.loop import TrainingPlan

# What `train_critic` reads.
CRITIC_INPUTS = (rewards, freeze_frames, pcm_rasters, possession_value, xg_model, aim_model)
_LEARNED_FROM = ["type", "aim_x", "aim_y", "height", "body_part", "kept", "xg", "judged", "episode", "realised_return"]

log = logging.getLogger(__name__)


def _read_rasters(match: Workspace, action_ids: Array) -> Array:
    return read_shard(match.path(pcm_rasters, "rasters.parquet"), action_ids)


def _training_match(match: Workspace, settings: ModelSettings, options: bool) -> "TrainingMatch":
    table = match.table(rewards).filter(IS_SEEN | (settings.encoder != "cnn"))
    if (settings.aim, settings.use_frame) != (match.settings.aim, match.settings.use_frame):
        table = with_aims(match, table, settings)
    return deferred.TrainingMatch(
        table.select(_LEARNED_FROM).with_columns(pl.col("judged") & options),
        partial(read_scenes, match, table.select("action_id")),
        partial(_read_rasters, match, table["action_id"].to_numpy()),
    )


def plan_for(work: Workspace, settings: ModelSettings) -> "TrainingPlan":
    train, _ = work.split()
    return deferred.critic_plan(settings, sum(match.metadata(rewards)["rows"] for match in train))


def train_critic(
    work: Workspace, settings: ModelSettings, plan: "TrainingPlan", options: bool = False
) -> "tuple[Critic, list[Metrics]]":
    """A critic with these settings on the version's matches and rewards, and its training curves.

    Only with `options` does it learn how often each is chosen, which it needs to name a better one.
    """
    train, validation = ([_training_match(match, settings, options) for match in part] for part in work.split())
    train, validation = ([match for match in part if len(match.rewards)] for part in (train, validation))
    if not (train and validation):
        raise TrainingError("The thesis's reward and its CNN need training and validation matches with frames.")
    model = deferred.new_critic(settings, read_xg_model(work))
    return model, model.fit(train, validation, plan, work.device)


@step(Scope.MODEL, *CRITIC_INPUTS, revision=2)
def critic(work: Workspace) -> Output:
    """Q and V, trained by d3rlpy on the training matches and stopped on the validation matches."""
    settings = work.settings
    if settings.preset == "thesis-fast":
        log.info("Departure from the thesis: thesis-fast changes the optimiser's settings, and nothing else.")
    if settings.preset in ("thesis", "thesis-fast"):
        if (kind := work.metadata(possession_value)["delta_pv"]) != "obv":
            log.info("Departure from the thesis: ΔPV is %s, not OBV.", kind)
        log.info(
            "Departures from the thesis: images are padded to 108 m, the split is by match, and weights are averaged."
        )
    plan = monitored(work, "critic", plan_for(work, settings))
    model, curves = train_critic(work, settings, plan, options=True)
    best = plan.best(curves)
    return Output(
        {"critic.safetensors": deferred.critic_bytes(model), "critic_curves.parquet": pl.DataFrame(curves)},
        {
            "steps": curves[-1]["step"],
            "best_step": best["step"],
            "validation_error": best["validation_error"],
            "device": work.device,
            "reads_frames": model.reads_frames,
        },
    )


@lru_cache(maxsize=2)  # every match of a run asks for the same one
def _loaded(settings: ModelSettings, weights: bytes) -> "Critic":
    return deferred.load_critic(settings, weights)


def read_critic(work: Workspace) -> "Critic":
    """Callers share it, and must not change it."""
    return _loaded(work.settings, work.path(critic, "critic.safetensors").read_bytes())

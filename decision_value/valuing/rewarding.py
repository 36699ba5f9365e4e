"""One match's decisions as a critic learns from them: each with its aim, its net xG, its reward and its return."""

import json
from collections.abc import Callable, Container
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from decision_value import deferred
from decision_value.critic.aims import AimModel, infer_aims
from decision_value.critic.rewards import goals_reward, thesis_reward, with_returns
from decision_value.critic.threat import Threat
from decision_value.critic.xg import XG_FEATURES, ShotModel
from decision_value.football import rasters
from decision_value.football.actions import IS_SEEN, manner_codes, places
from decision_value.football.episodes import thesis_episodes
from decision_value.football.scenes import Scenes
from decision_value.football.spells import with_net_xg
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import load_weights


def xg_file(provider: str = "") -> str:
    """The name of a provider's own xG model, or of the one that all share."""
    return f"xg_{provider}.safetensors" if provider else "xg.safetensors"


def load_xg_model(data: bytes) -> ShotModel:
    model = ShotModel(Threat.blank())
    load_weights(model, data, XG_FEATURES)
    return model


def load_aim_model(data: bytes) -> AimModel:
    model = AimModel()
    load_weights(model, data)
    return model


class Helpers(NamedTuple):
    """The parts of a model version that are trained before its critic."""

    shots: ShotModel  # at the level of the match's provider
    threat: Threat
    aims: AimModel
    delta_pv: str  # what the thesis's ΔPV is: xt, obv or vaep
    vaep: list[str]

    @classmethod
    def load(cls, read: Callable[[str], bytes], stored: Container[str], delta_pv: str, provider: str) -> Self:
        shared = load_xg_model(read(xg_file()))
        shots = load_xg_model(read(xg_file(provider))) if xg_file(provider) in stored else shared
        vaep = json.loads(read("possession_vaep.json")) if delta_pv == "vaep" else []
        return cls(shots, shared.threat, load_aim_model(read("aim.safetensors")), delta_pv, vaep)


def with_aims(table: pl.DataFrame, scenes: Scenes, settings: ModelSettings, model: AimModel) -> pl.DataFrame:
    """Add the aims that a critic with these settings values. One that reads no frames gets none from them."""
    shown = scenes if settings.use_frame and model.reads_frames else scenes.without_frame()
    aimed_at, confidence = infer_aims(table, shown, settings.aim, model)
    return table.with_columns(aim_x=aimed_at[:, 0], aim_y=aimed_at[:, 1], aim_confidence=confidence)


def with_xg(table: pl.DataFrame, scenes: Scenes, shots: ShotModel) -> pl.DataFrame:
    """Our own xG for the shots that the provider gives none."""
    unrated = table.filter(pl.col("xg").is_null(), type="shot")
    if unrated.is_empty():
        return table
    own = shots.of_shots(scenes.of_actions(unrated["action_id"]), manner_codes(unrated))
    return table.update(unrated.select("action_id", xg=own), on="action_id")


def _delta_pv(table: pl.DataFrame, helpers: Helpers, spadl: pl.DataFrame) -> Array:
    """ΔPV of Equation 4.2. An action without OBV takes its change in xT."""
    if helpers.delta_pv == "vaep":
        return deferred.vaep.rate(spadl, helpers.vaep, table)
    moved = helpers.threat.at(places(table, "end_")) - helpers.threat.at(places(table))
    return np.where(table["obv"].is_null(), moved, table["obv"].to_numpy()) if helpers.delta_pv == "obv" else moved


def reward_table(
    episodes: pl.DataFrame,
    scenes: Scenes,
    spadl: pl.DataFrame,
    helpers: Helpers,
    settings: ModelSettings,
) -> pl.DataFrame:
    """The decisions that the model values. `scenes` are of all `episodes`."""
    table = with_aims(with_net_xg(with_xg(episodes, scenes, helpers.shots)), scenes, settings, helpers.aims)
    seen = table.filter(IS_SEEN)
    control = rasters.control_at(scenes.of_actions(seen["action_id"]), places(seen, "end_"))
    at_ends = seen.select("action_id", pitch_control=control)
    table = table.join(at_ends, on="action_id", how="left", maintain_order="left")
    chains = thesis_episodes(table)
    delta_pv = _delta_pv(chains, helpers, spadl)
    earned = thesis_reward(chains, delta_pv, chains["pitch_control"].to_numpy(), settings.turnover_cost)
    chains = chains.with_columns(reward_thesis=pl.Series(earned, dtype=pl.Float64))
    if settings.reward == "thesis":
        return with_returns(chains.with_columns(reward="reward_thesis"), settings.gamma)
    table = table.join(chains.select("action_id", "reward_thesis"), on="action_id", how="left", maintain_order="left")
    if settings.encoder == "cnn":  # it reads nothing but the image
        table = table.filter(IS_SEEN)
    return with_returns(table.with_columns(episode="spell", reward=goals_reward()), settings.gamma)

"""The steps that make a model version's possession value, aim model and rewards."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic import aims
from decision_value.critic.rewards import discounted_returns, goals_reward, thesis_reward
from decision_value.critic.threat import Threat
from decision_value.errors import SettingsError, TrainingError
from decision_value.football import rasters
from decision_value.football.actions import places, type_codes
from decision_value.football.episodes import TRUNCATED
from decision_value.football.match import SHOOT_OUT
from decision_value.football.scenes import Scenes
from decision_value.pipeline import vaep
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.matches import (
    episodes,
    freeze_frames,
    pcm_rasters,
    raw_match,
    read_scenes,
    spadl_actions,
)
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import load_weights, weights_bytes
from decision_value.training.loop import helper_plan
from decision_value.training.threads import threads

AIM_PASSES = 40_000  # enough for the aim model; more would only cost memory


@step(Scope.MODEL, raw_match, spadl_actions)
def possession_value(work: Workspace) -> Output:
    """xT, and VAEP where the settings choose it, fitted on the training matches."""
    from decision_value.football.spadl import fit_xt_grid  # socceraction takes seconds to import

    train, _ = work.split()
    columns = ["period_id", "at_home", "start_x", "start_y", "end_x", "end_y", "type_id", "result_id"]
    actions = pl.concat(match.table(spadl_actions, columns=columns) for match in train)
    grid = fit_xt_grid(actions.filter(pl.col("period_id") < SHOOT_OUT))
    if not grid.any():
        raise TrainingError(
            "There is too little to train on: the training matches hold no open-play goal to fit xT to."
        )
    without_obv = [match.match_id for match in train if not match.metadata(raw_match)["has_obv"]]
    kind = work.settings.possession_value
    if kind == "obv" and without_obv:
        raise SettingsError(f"possession_value = 'obv' needs licensed data, and match {without_obv[0]} has no OBV.")
    if kind == "auto":
        kind = "xt" if without_obv else "obv"
    stored = {"xt.json": grid.tolist()}
    if kind == "vaep":
        stored["possession_vaep.json"] = vaep.fit_on(work, train)
    metadata = {"delta_pv": kind, "rows": len(actions), "highest_xt": float(grid.max())}
    return Output(stored, metadata, matches=work.manifest.train)


def read_threat(work: Workspace) -> Threat:
    return Threat(np.array(work.json(possession_value, "xt.json")))


def _completed_passes(matches: list[Workspace]) -> tuple[Scenes, pitch.Array]:
    """Scenes and recorded ends of an even sample from each match."""
    scenes, ends = [], []
    for match in matches:
        passes = match.table(episodes).filter("completed", type="pass")
        sample = passes[np.random.default_rng(0).permutation(len(passes))[: AIM_PASSES // len(matches) + 1]]
        scenes.append(read_scenes(match, sample))
        ends.append(places(sample, "end_"))
    return Scenes.join(scenes), np.concatenate(ends)


@step(Scope.MODEL, episodes, freeze_frames)
def aim_model(work: Workspace) -> Output:
    """How far a pass was meant to go, learned from completed passes."""
    train, (scenes, ends) = map(_completed_passes, work.split())
    with threads():
        model, _ = aims.fit_aim_model(train, (scenes, ends), helper_plan(work.settings))
        directions = aims.directions_of(scenes.ball, ends)
        guesses = {"learned": model.lengths(scenes, directions)[0], "crude": aims.crude_lengths(scenes, directions)}
    errors = {rule: np.abs(lengths - pitch.length_of(ends - scenes.ball)) for rule, lengths in guesses.items()}
    figures = {f"{rule}_mean_error_m": float(error.mean()) for rule, error in errors.items()}
    work.tracker.metrics({f"aim/{name}": value for name, value in figures.items()})
    return Output({"aim.safetensors": weights_bytes(model)}, figures | {"rows": len(train[1])})


def read_aim_model(work: Workspace) -> aims.AimModel:
    model = aims.AimModel()
    load_weights(model, work.path(aim_model, "aim.safetensors").read_bytes())
    return model


def _delta_pv(work: Workspace, table: pl.DataFrame, threat: Threat) -> pitch.Array:
    """ΔPV of Equation 4.2. An action without OBV takes its change in xT."""
    kind = work.metadata(possession_value)["delta_pv"]
    if kind == "vaep":
        return vaep.rate(work, work.json(possession_value, "possession_vaep.json"), table)
    moved = threat.at(places(table, "end_")) - threat.at(places(table))
    return np.where(table["obv"].is_null(), moved, table["obv"].to_numpy()) if kind == "obv" else moved


@step(Scope.MODEL_MATCH, episodes, freeze_frames, pcm_rasters, spadl_actions, possession_value, aim_model)
def rewards(work: Workspace) -> Output:
    """One row per decision: its aim, both rewards, and its realised return."""
    table, settings, threat = work.table(episodes), work.settings, read_threat(work)
    starts, ends = places(table), places(table, "end_")
    images = rasters.read_control(work.path(pcm_rasters, "rasters.parquet"), table["action_id"].to_numpy())
    control = rasters.control_at(images, ends)
    with threads():
        aimed_at, confidence = aims.infer_aims(
            read_scenes(work, table),
            type_codes(table["type"]),
            starts,
            ends,
            aims.rule_of(settings),
            read_aim_model(work),
        )
    both = {
        "goals": goals_reward(table, threat, settings.gamma),
        "thesis": thesis_reward(table, _delta_pv(work, table, threat), control, settings.turnover_cost),
    }
    reward = both[settings.reward]
    truncated = pl.col("ending").last().over("episode").is_in([ending.value for ending in TRUNCATED])
    result = table.select(
        "action_id",
        "type",
        "ending",
        "terminal",
        "xg",
        aim_x=aimed_at[:, 0],
        aim_y=aimed_at[:, 1],
        aim_confidence=confidence,
        pitch_control=control,
        reward_goals=both["goals"],
        reward_thesis=both["thesis"],
        reward=reward,
        realised_return=discounted_returns(reward, table["terminal"].to_numpy(), settings.gamma),
        stand_in=truncated & (settings.reward == "goals"),
    )
    return Output({"rewards.parquet": result}, {"rows": len(result), "mean_reward": float(reward.mean())})


def aims_under(match: Workspace, settings: ModelSettings) -> pitch.Array:
    """The match's aims for a critic with these settings: the version's own, or an ablation's, which need no frame."""
    if (rule := aims.rule_of(settings)) == aims.rule_of(match.settings):
        return places(match.table(rewards), "aim_")
    table = match.table(episodes)
    return aims.frameless_aims(type_codes(table["type"]), places(table), places(table, "end_"), rule)

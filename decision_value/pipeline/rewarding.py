"""The steps that make a model version's possession value, aim model and rewards."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.errors import SettingsError, TrainingError
from decision_value.football import rasters
from decision_value.football.actions import own_side, type_codes
from decision_value.football.episodes import EXCUSED
from decision_value.football.events import SHOOT_OUT
from decision_value.football.scenes import Scenes
from decision_value.learning import aim
from decision_value.learning.checkpoints import read_weights, weights_bytes
from decision_value.learning.loop import helper_schedule
from decision_value.learning.rewards import discounted_returns, goals_reward, thesis_reward
from decision_value.learning.threat import Threat
from decision_value.pipeline import vaep
from decision_value.pipeline.fitting import split_tasks, threads
from decision_value.pipeline.matches import episodes, match_info, pcm_rasters, raw_match, read_scenes, spadl_actions
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.records import Product

AIM_PASSES = 40_000  # enough for the aim model; more would only cost memory


@step(Scope.MODEL, spadl_actions)
def possession_value(task: Task) -> Product:
    from decision_value.football.spadl import fit_xt_grid

    train, _ = split_tasks(task)
    columns = ["period_id", "team_id", "start_x", "start_y", "end_x", "end_y", "type_id", "result_id"]
    actions = pl.concat(own_side(m.table(spadl_actions, columns=columns), match_info(m)["home_team_id"]) for m in train)
    grid = fit_xt_grid(actions.filter(pl.col("period_id") < SHOOT_OUT))
    if not grid.any():
        raise TrainingError(
            "There is too little to train on: the training matches hold no open-play goal to fit xT to."
        )
    without_obv = [match.match_id for match in train if not match.facts(raw_match)["has_obv"]]
    kind = task.settings.possession_value
    if kind == "obv" and without_obv:
        raise SettingsError(f"possession_value = 'obv' needs licensed data, and match {without_obv[0]} has no OBV.")
    if kind == "auto":
        kind = "xt" if without_obv else "obv"
    stored = {"xt.json": grid.tolist()} | ({"possession_vaep.json": vaep.fit_on(task, train)} if kind == "vaep" else {})
    used = {i: task.usable[i] for i in task.manifest.train if i in task.usable}
    return Product(stored, {"delta_pv": kind, "rows": len(actions), "highest_xt": float(grid.max())}, matches=used)


def read_threat(task: Task) -> Threat:
    return Threat(np.array(files.read_json(task.path(possession_value, "xt.json"))))


def _completed_passes(matches: list[Task]) -> tuple[Scenes, pitch.Array]:
    scenes, ends = [], []
    for match in matches:
        table = match.table(episodes)
        rows = np.flatnonzero((table["type"] == "pass") & table["completed"])
        rows = np.random.default_rng(0).permutation(rows)[: AIM_PASSES // len(matches) + 1]
        scenes.append(read_scenes(match)[rows])
        ends.append(table.select("end_x", "end_y").to_numpy()[rows])
    return Scenes.join(scenes), np.concatenate(ends)


@step(Scope.MODEL, episodes)
def aim_model(task: Task) -> Product:
    train, (scenes, ends) = map(_completed_passes, split_tasks(task))
    with threads():
        model, _ = aim.fit_aim_model(train, (scenes, ends), helper_schedule(task.settings))
        directions = aim.directions_of(scenes.ball, ends)
        guesses = {"learned": model.lengths(scenes, directions)[0], "crude": aim.crude_lengths(scenes, directions)}
    errors = {rule: np.abs(lengths - pitch.length_of(ends - scenes.ball)) for rule, lengths in guesses.items()}
    facts = {f"{rule}_mean_error_m": float(error.mean()) for rule, error in errors.items()}
    task.observer.metrics({f"aim/{name}": value for name, value in facts.items()})
    return Product({"aim.safetensors": weights_bytes(model)}, facts | {"rows": len(train[1])})


def read_aim_model(task: Task) -> aim.AimModel:
    model = aim.AimModel()
    model.load_state_dict(read_weights(task.path(aim_model, "aim.safetensors")))
    return model


def _delta_pv(task: Task, table: pl.DataFrame, threat: Threat) -> pitch.Array:
    """ΔPV of Equation 4.2. An action without OBV takes its change in xT."""
    moved = threat.at(table.select("end_x", "end_y").to_numpy()) - threat.at(table.select("x", "y").to_numpy())
    kind = task.facts(possession_value)["delta_pv"]
    if kind == "vaep":
        return vaep.rate(task, files.read_json(task.path(possession_value, "possession_vaep.json")), table)
    return np.where(table["obv"].is_null(), moved, table["obv"].to_numpy()) if kind == "obv" else moved


@step(Scope.MODEL_MATCH, episodes, pcm_rasters, possession_value, aim_model)
def rewards(task: Task) -> Product:
    table, settings, threat = task.table(episodes), task.settings, read_threat(task)
    starts, ends = table.select("x", "y").to_numpy(), table.select("end_x", "end_y").to_numpy()
    control = rasters.control_at(rasters.read_control(task.path(pcm_rasters, "rasters.parquet")), ends)
    with threads():
        aims, confidence = aim.infer_aims(
            read_scenes(task), type_codes(table["type"]), starts, ends, aim.rule_of(settings), read_aim_model(task)
        )
    both = {
        "goals": goals_reward(table, threat, settings.gamma),
        "thesis": thesis_reward(table, _delta_pv(task, table, threat), control, settings.turnover_cost),
    }
    result = table.select(
        "action_id", "type", "ending", "terminal", "xg",
        aim_x=aims[:, 0], aim_y=aims[:, 1], aim_confidence=confidence, pitch_control=control,
        reward_goals=both["goals"], reward_thesis=both["thesis"], reward=both[settings.reward],
        realised_return=discounted_returns(both[settings.reward], table["terminal"].to_numpy(), settings.gamma),
        stand_in=pl.col("ending").last().over("episode").is_in(EXCUSED) & (settings.reward == "goals"),
    )  # fmt: skip
    return Product(
        {"rewards.parquet": result}, {"rows": len(result), "mean_reward": float(both[settings.reward].mean())}
    )


def aims_under(task: Task, settings: ModelSettings) -> pitch.Array:
    """The match's aims for a critic with these settings: the version's own, or an ablation's, which need no frame."""
    if (rule := aim.rule_of(settings)) == aim.rule_of(task.settings):
        return task.table(rewards, columns=["aim_x", "aim_y"]).to_numpy()
    table = task.table(episodes)
    starts, ends = table.select("x", "y").to_numpy(), table.select("end_x", "end_y").to_numpy()
    return aim.frameless_aims(type_codes(table["type"]), starts, ends, rule)

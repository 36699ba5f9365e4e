"""The steps that make a model version's possession value, xG model, aim model and rewards."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from decision_value import deferred, pitch, starter
from decision_value.errors import SettingsError, TrainingError
from decision_value.football.actions import manner_codes, places
from decision_value.football.match import SHOOT_OUT
from decision_value.football.scenes import Scenes
from decision_value.pipeline import vaep
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.matches import (
    episodes,
    freeze_frames,
    raw_match,
    read_scenes,
    spadl_actions,
)
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import ModelSettings
from decision_value.training.threads import threads

if TYPE_CHECKING:
    from decision_value.critic.threat import Threat
    from decision_value.critic.xg import ShotModel, Shots
    from decision_value.valuing import rewarding

AIM_PASSES = 16_000  # enough for the aim model; more would only cost memory
ENOUGH_GOALS = 200  # that set a provider's level of xG to within about 7%
_IS_LEARNED_FROM = (pl.col("type") == "shot") & pl.col("restart").ne_missing("penalty")


def _provider(match: Workspace) -> str:
    return match.metadata(raw_match)["provider"]


@step(Scope.MODEL, raw_match, spadl_actions)
def possession_value(work: Workspace) -> Output:
    """xT, and VAEP where the settings choose it, fitted on the training matches."""
    train, _ = work.split()
    columns = ["period_id", "at_home", "start_x", "start_y", "end_x", "end_y", "type_id", "result_id"]
    actions = pl.concat(match.table(spadl_actions, columns=columns) for match in train)
    grid = deferred.fit_xt_grid(actions.filter(pl.col("period_id") < SHOOT_OUT))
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


def read_threat(work: Workspace) -> "Threat":
    return deferred.Threat(np.array(work.json(possession_value, "xt.json")))


def _shots(matches: list[Workspace], rated_by: "dict[str, ShotModel]") -> "Shots":
    """Every shot but penalties, with the provider's xG, or else that of its model, or else whether it went in."""
    tables, scenes = [], []
    for match in matches:
        table, model = match.table(episodes).filter(_IS_LEARNED_FROM), rated_by.get(_provider(match))
        scenes.append(read_scenes(match, table))
        tables.append(deferred.rewarding.with_xg(table, scenes[-1], model) if model else table)
    shots = pl.concat(tables)
    return Scenes.join(scenes), manner_codes(shots), shots.select(pl.coalesce("xg", "completed")).to_series().to_numpy()


def _goals_without_xg(matches: list[Workspace]) -> Counter[str]:
    """By provider."""
    goals = Counter[str]()
    for match in matches:
        shots = match.table(episodes, columns=["type", "restart", "xg", "completed"]).filter(_IS_LEARNED_FROM)
        goals[_provider(match)] += len(shots.filter("completed", pl.col("xg").is_null()))
    return goals


@step(Scope.MODEL, raw_match, episodes, freeze_frames, possession_value, revision=2)
def xg_model(work: Workspace) -> Output:
    """The chance that a shot scores from any place, for the critic and the policy; and for each provider that gives no
    xG, a model at its own level: learned from its goals where there are enough, and for Wyscout else the starter's."""

    def fitted(providers: list[str], rated_by: "dict[str, ShotModel]") -> bytes:
        train, validation = ([match for match in part if _provider(match) in providers] for part in work.split())
        shots = _shots(train or validation, rated_by), _shots(validation or train, rated_by)
        model = deferred.fit_shot_model(read_threat(work), *shots, deferred.helper_plan(work.settings, share=0.5))
        return deferred.weights_bytes(model, deferred.XG_FEATURES)

    goals = _goals_without_xg(list(work.each()))
    with threads():
        own = {provider: fitted([provider], {}) for provider, count in goals.items() if count >= ENOUGH_GOALS}
        if list(own) == list(goals) and len(own) == 1:
            return Output({deferred.rewarding.xg_file(): own.popitem()[1]}, {"goals_without_xg": dict(goals)})
        own = {starter.PROVIDER: starter.read(deferred.rewarding.xg_file())} | own
        shared = fitted(
            list(goals), {provider: deferred.rewarding.load_xg_model(weights) for provider, weights in own.items()}
        )
    stored = {deferred.rewarding.xg_file(): shared} | {
        deferred.rewarding.xg_file(provider): weights for provider, weights in own.items()
    }
    return Output(stored, {"goals_without_xg": dict(goals)})


def read_xg_model(work: Workspace) -> "ShotModel":
    return deferred.rewarding.load_xg_model(work.path(xg_model, "xg.safetensors").read_bytes())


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
        model, _ = deferred.aims.fit_aim_model(train, (scenes, ends), deferred.helper_plan(work.settings, share=0.5))
        directions = deferred.aims.directions_of(scenes.ball, ends)
        guesses = {
            "learned": model.lengths(scenes, directions)[0],
            "crude": deferred.aims.crude_lengths(scenes, directions),
        }
    errors = {rule: np.abs(lengths - pitch.length_of(ends - scenes.ball)) for rule, lengths in guesses.items()}
    figures = {f"{rule}_mean_error_m": float(error.mean()) for rule, error in errors.items()}
    return Output({"aim.safetensors": deferred.weights_bytes(model)}, figures | {"rows": len(train[1])})


def with_aims(work: Workspace, table: pl.DataFrame, settings: ModelSettings) -> pl.DataFrame:
    """The table with the aims that a critic with other settings would value."""
    model = deferred.rewarding.load_aim_model(work.path(aim_model, "aim.safetensors").read_bytes())
    return deferred.rewarding.with_aims(table, read_scenes(work, table), settings, model)


def _helpers(work: Workspace) -> "rewarding.Helpers":
    records = {maker: work.record(maker) for maker in (xg_model, aim_model, possession_value)}
    paths = {name: work.path(maker, name) for maker, record in records.items() if record for name in record.files}
    return deferred.rewarding.Helpers.load(
        lambda name: paths[name].read_bytes(), paths, work.metadata(possession_value)["delta_pv"], _provider(work)
    )


@step(Scope.MODEL_MATCH, raw_match, episodes, freeze_frames, spadl_actions, possession_value, xg_model, aim_model)
def rewards(work: Workspace) -> Output:
    """One row per decision that the model values: its aim, its net xG, its episode, its reward and its return."""
    decisions = work.table(episodes)
    scenes = read_scenes(work, decisions)
    with threads():
        table = deferred.rewarding.reward_table(
            decisions, scenes, work.table(spadl_actions), _helpers(work), work.settings
        )
    return Output({"rewards.parquet": table}, {"rows": len(table), "mean_reward": table["reward"].mean() or 0.0})

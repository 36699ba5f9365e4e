"""The steps that fit the policy network and the optimal policy, and read each match with them."""

import numpy as np
import polars as pl
import torch

from decision_value import pitch
from decision_value.football.actions import in_play
from decision_value.football.scenes import Scenes
from decision_value.learning.checkpoints import read_weights, weights_bytes
from decision_value.learning.geometry import View
from decision_value.learning.loop import Schedule, helper_schedule
from decision_value.pipeline.fitting import followed, split_tasks, threads
from decision_value.pipeline.matches import episodes, freeze_frames, read_scenes
from decision_value.pipeline.rewarding import possession_value, read_threat, rewards
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.valuing import match_columns
from decision_value.policy import surfaces
from decision_value.policy.behaviour import Plays, fit_network
from decision_value.policy.logged import Logged, divergence
from decision_value.policy.network import PolicyNetwork
from decision_value.policy.optimal import PolicyHeads, fit_league
from decision_value.policy.phase_rewards import pressure_centroids, retained_reward
from decision_value.policy.possessions import possession_steps
from decision_value.policy.surfaces import SHOOT, Choices
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.records import Product

IS_PLAY = pl.col("type").is_in(["pass", "shot"])
IS_PASS = pl.col("type") == "pass"
RECEIVER_RANGE = 8.0  # metres from a completed pass's end within which the nearest team-mate is taken as its receiver


def read_plays(matches: list[Task]) -> Plays:
    parts = [Plays(match.table(episodes), read_scenes(match)).where(IS_PLAY) for match in matches]
    return Plays(pl.concat(part.table for part in parts), Scenes.join([part.scenes for part in parts]))


def training_threads(settings: ModelSettings) -> int:
    """A narrow network gains more from leaving the second core to draw its batches."""
    return 1 if settings.policy_width <= 96 else torch.get_num_threads()


@step(Scope.MODEL, episodes, possession_value)
def surface_models(task: Task) -> Product:
    settings, (train, validation) = task.settings, map(read_plays, split_tasks(task))
    schedule = Schedule(settings.policy_steps, max(settings.policy_steps // 10, 1), settings.patience, settings.seed)
    with threads(training_threads(settings)):
        network, curves = fit_network(
            settings,
            read_threat(task),
            train,
            validation,
            followed(task, "surface_models", "selection", schedule),
            task.device,
        )
    table = pl.concat(pl.DataFrame(rows).with_columns(head=pl.lit(head)) for head, rows in curves.items())
    facts = {
        "parameters": sum(p.numel() for p in network.parameters()),
        "rows": len(train.table),
        "device": task.device,
    }
    return Product({"surfaces.safetensors": weights_bytes(network), "surface_curves.parquet": table}, facts)


def read_network(task: Task) -> PolicyNetwork:
    network = PolicyNetwork(task.settings.policy_width, read_threat(task), task.settings.policy_velocities)
    network.load_state_dict(read_weights(task.path(surface_models, "surfaces.safetensors")))
    return network


@step(Scope.MODEL_MATCH, episodes, rewards, surface_models)
def pass_surfaces(task: Task) -> Product:
    table, scenes = read_plays([task])
    starts, ends = table.select("x", "y").to_numpy(), table.select("end_x", "end_y").to_numpy()
    aims = task.table(rewards).filter(IS_PLAY).select("aim_x", "aim_y").to_numpy()
    with threads():
        reading = surfaces.read(read_network(task), scenes, np.stack([ends, aims], axis=1))
    choice = np.where(table["type"] == "shot", SHOOT, surfaces.sector_of(ends - starts))
    to_mates = np.nan_to_num(pitch.length_of(scenes.mates - ends[:, None]), nan=np.inf)
    in_view = View.of(scenes).sees(torch.tensor(np.stack([starts, ends], axis=1)).float()).numpy().all(axis=1)
    result = table.select(
        *match_columns(task), "action_id", "event_id", "episode", "team_id", "player_id", "type", "completed", "x", "y",
        "end_x", "end_y", "xg", choice=choice, length=pitch.length_of(ends - starts), in_view=in_view,
        by_foot=pl.col("body_part").str.contains("Foot").fill_null(False),
        selection_log_prob=reading.log_selection[:, 0].astype(float),
        success_probability=reading.success[:, 0].astype(float),
        success_at_aim=reading.success[:, 1].astype(float),
        success_by_direction=reading.choices.success[np.arange(len(choice)), choice].astype(float),
        xg_at_end=reading.xg[:, 0].astype(float),
        model_xg=reading.choices.xg[:, SHOOT].astype(float),
        shot_probability=reading.choices.chance[:, SHOOT].astype(float),
        receiver_predicted=pl.when(pl.col("completed") & pl.Series(to_mates.min(axis=1) < RECEIVER_RANGE))
        .then(pl.Series(to_mates.argmin(axis=1) == reading.likeliest_mate)),
    )  # fmt: skip
    return Product({"pass_surfaces.parquet": result, "choices.npz": vars(reading.choices)}, {"rows": len(result)})


def _phase_rewards(steps: pl.DataFrame, scenes: Scenes, lost_cost: pitch.Array) -> list[float]:
    earned = []
    for row, step_ in enumerate(steps.iter_rows(named=True)):
        if step_["type"] == "shot" or not step_["completed"]:
            earned.append(step_["model_xg"] if step_["type"] == "shot" else -lost_cost[row])
            continue
        transition = step_["phase"] == "transition"
        centroids = (
            pressure_centroids(scenes.opponents[row], scenes.opponent_velocities[row])
            if transition
            else np.empty((0, 2))
        )
        end = pitch.clip(np.array([step_["end_x"], step_["end_y"]]))
        earned.append(
            retained_reward(
                step_["phase"], end, step_["success_probability"], step_["xg_at_end"], centroids, step_["leading"]
            )
        )
    return [float(value) for value in earned]


@step(Scope.MODEL_MATCH, freeze_frames, episodes, pass_surfaces, possession_value)
def phase_rewards(task: Task) -> Product:
    threat, (table, scenes) = read_threat(task), read_plays([task])
    plays = (
        task.table(pass_surfaces)
        .with_row_index("play")
        .with_columns(leading=table["goals_for"] > table["goals_against"])
    )
    steps = possession_steps(in_play(task.table(freeze_frames, "actions")), threat).join(
        plays, on="action_id", maintain_order="left"
    )
    rows = steps["play"].to_numpy()
    lost_cost = threat.at(pitch.rotate(table.select("next_x", "next_y").to_numpy()[rows]))
    result = steps.select(
        *match_columns(task),
        "action_id",
        "event_id",
        "team_id",
        "play",
        "possession_id",
        "step",
        "last",
        "phase",
        "leading",
        "choice",
        "completed",
        "length",
        "reward_goals",
        reward_phases=pl.Series(_phase_rewards(steps, scenes[rows], lost_cost), dtype=pl.Float64),
        lane=pitch.lane_of(steps["y"].to_numpy()),
    )
    return Product({"phase_rewards.parquet": result}, {"rows": len(result), "possessions": int(result["last"].sum())})


def read_logged(matches: list[Task]) -> Logged:
    def of(match: Task) -> Logged:
        steps = match.table(phase_rewards)
        return Logged(
            steps, Choices(**files.read_arrays(match.path(pass_surfaces, "choices.npz")))[steps["play"].to_numpy()]
        )

    return Logged.join([of(match) for match in matches])


@step(Scope.MODEL, phase_rewards, pass_surfaces, possession_value)
def optimal_policy(task: Task) -> Product:
    settings, (train, validation) = task.settings, map(read_logged, split_tasks(task))
    with threads():
        heads = fit_league(
            train,
            validation,
            read_threat(task),
            settings.policy_reward,
            settings.policy_max_kl,
            helper_schedule(settings),
        )
        kl = divergence(validation.choices.chance, heads.tilt(validation.choices))
    task.observer.metrics({"policy/validation_kl": kl})
    return Product(
        {"policy.safetensors": weights_bytes(heads)},
        {"rows": len(train.steps), "validation_kl": kl, "reward": settings.policy_reward},
    )


def read_heads(task: Task) -> PolicyHeads:
    heads = PolicyHeads(read_threat(task))
    heads.load_state_dict(read_weights(task.path(optimal_policy, "policy.safetensors")))
    return heads


@step(Scope.MODEL, episodes)
def baseline_models(task: Task) -> Product:
    from decision_value.policy.baselines import fit_baselines  # LightGBM and scikit-learn are slow to import

    with threads():
        passes = read_plays(split_tasks(task)[0]).where(IS_PASS)
        return Product(
            {"baselines.json": fit_baselines(passes, task.settings.policy_velocities)}, {"rows": len(passes.table)}
        )

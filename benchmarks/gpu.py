"""Every network trained on simulated matches, on the CPU and on a GPU. It imports only what the bundle holds."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import polars as pl
import torch

from benchmarks import Row, stock
from benchmarks.simulated import played, training_match
from decision_value import pitch
from decision_value.critic.aims import fit_aim_model
from decision_value.critic.creation import new_critic
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.raster.network import has_fast_bfloat16
from decision_value.critic.replay_buffer import Transitions
from decision_value.critic.threat import Threat
from decision_value.critic.xg import ShotModel, fit_shot_model
from decision_value.football.actions import manner_codes, places
from decision_value.policy import surfaces
from decision_value.policy.behaviour import Plays, fit_network
from decision_value.policy.logged import Logged
from decision_value.policy.network import PolicyNetwork
from decision_value.policy.optimal import fit_league
from decision_value.settings import Algorithm, ModelSettings, build_settings
from decision_value.simulation.engine import place_value
from decision_value.training.loop import TrainingPlan
from decision_value.training.threads import threads

EPOCHS = 4
Data = tuple[TrainingMatch, TrainingMatch]  # to train on, and to validate on


def _measured(train: Callable[[TrainingPlan], object], steps: int) -> Row:
    """Speed after the first epoch, which pays for the features; and the validation error of the first and the last."""
    epochs: list[tuple[float, int, float]] = []

    def report(metrics: dict[str, float], step: int) -> None:
        epochs.append((time.perf_counter(), step, metrics["validation_error"]))

    train(TrainingPlan(steps, steps // EPOCHS, EPOCHS, 0, report=report))
    (began, first, before), (ended, last, after) = epochs[0], epochs[EPOCHS - 1]
    return f"{(last - first) / (ended - began):,.1f}", f"{before:.4g} → {after:.4g}"


def _plays(data: Data, *types: str) -> list[Plays]:
    return [Plays(match.rewards, match.scenes()).where(pl.col("type").is_in(types)) for match in data]


def _shot_model(data: Data, plan: TrainingPlan) -> ShotModel:
    x, y = np.meshgrid(
        (np.arange(16) + 0.5) * pitch.LENGTH / 16, (np.arange(12) + 0.5) * pitch.WIDTH / 12, indexing="ij"
    )
    shots = [(scenes, manner_codes(table), table["xg"].to_numpy()) for table, scenes in _plays(data, "shot")]
    return fit_shot_model(Threat(place_value(np.stack([x, y], axis=-1))), *shots, plan)


def _aim_model(data: Data, plan: TrainingPlan) -> None:
    fit_aim_model(*((scenes, places(table, "end_")) for table, scenes in _plays(data, "pass")), plan)


def _critic(data: Data, shots: ShotModel, settings: ModelSettings, device: str, plan: TrainingPlan) -> None:
    new_critic(settings, shots).fit([data[0]], [data[1]], plan, device)


def _policy(data: Data, shots: ShotModel, settings: ModelSettings, device: str, plan: TrainingPlan) -> PolicyNetwork:
    with threads():
        return fit_network(settings, shots, *_plays(data, "pass", "shot"), plan, device)[0]


def _policy_heads(data: Data, network: PolicyNetwork, plan: TrainingPlan) -> None:
    def logged(plays: Plays) -> Logged:
        table, scenes = plays.table[:500], plays.scenes[:500]
        ends = places(table, "end_")
        steps = table.select(
            choice=np.where(table["type"] == "shot", surfaces.SHOOT, surfaces.sector_of(ends - scenes.ball)),
            step=pl.int_range(pl.len()).over("episode"),
            last=pl.col("episode").is_last_distinct(),
            reward_goals="xg",
            reward_phases=pl.col("completed").cast(pl.Float64),
        )
        return Logged(steps, surfaces.read(network, scenes, ends[:, None]).choices, 1.0)

    fit_league(*map(logged, _plays(data, "pass", "shot")), network.threat, "goals", 0.05, plan)


def trainings(data: Data, devices: list[str], steps: int) -> Iterator[Row]:
    """The costly networks get a fifth of the steps."""
    yield "Network, on simulated matches", "Device", "Updates a second", "Validation error"
    few, brief = max(steps // 5, EPOCHS), TrainingPlan(steps, steps, 1, 0)
    default, shots = ModelSettings(helper_steps=steps), _shot_model(data, brief)
    on_any_device = {
        f"Critic, {name}": (_critic, default.model_copy(update={"algorithm": name}), steps if name == "iql" else few)
        for name in get_args(Algorithm)
    } | {
        "The thesis's CNN": (_critic, build_settings({"preset": "thesis-fast", "reward": "goals"}), few),
        "Policy network": (_policy, default, few),
        "Policy network of width 184": (_policy, default.model_copy(update={"policy_width": 184}), few),
    }
    for name, (train, settings, count) in on_any_device.items():
        for device in devices:
            yield name, device, *_measured(partial(train, data, shots, settings, device), count)
    network = _policy(data, shots, default, "cpu", replace(brief, max_steps=few))
    always_on_the_cpu = {
        "xG": partial(_shot_model, data),
        "Aim": partial(_aim_model, data),
        "Optimal policy's Q": partial(_policy_heads, data, network),
    }
    for name, train in always_on_the_cpu.items():
        with threads():
            yield name, "cpu", *_measured(train, steps)


def against_stock(match: TrainingMatch, device: str) -> Iterator[Row]:
    pixels, data = match.rasters(), Transitions.of(match.rewards)
    for bfloat16 in sorted({False, has_fast_bfloat16(device)}):
        pairs = stock.losses_side_by_side(pixels, data, device, 5, 64, bfloat16)
        gap = max(abs(ours[name] / theirs[name] - 1) for ours, theirs in pairs for name in theirs)
        yield (
            f"CNN in {'bfloat16' if bfloat16 else 'float32'}: losses of 5 updates",
            device,
            f"within {gap:.1e} of stock's",
        )
    for size in (256, 64):
        times = stock.seconds_per_update(pixels, data, device, size)
        for name, seconds in times.items():
            ratio = times["stock d3rlpy"] / seconds
            yield f"CNN at batch {size}: {name}", device, f"{1000 * seconds:.0f} ms an update", f"{ratio:.1f} times"


def measured(steps: int) -> Iterator[Row]:
    devices = ["cpu", "cuda:0"] if torch.cuda.is_available() else ["cpu"]
    card = torch.cuda.get_device_name(0) if len(devices) > 1 else "no GPU"
    yield f"PyTorch {torch.__version__}", f"NumPy {np.__version__}", f"{torch.get_num_threads()} threads", card
    data = training_match(played(12)), training_match(played(3, seed=1))
    yield from trainings(data, devices, steps)
    for device in devices:
        yield from against_stock(data[1], device)

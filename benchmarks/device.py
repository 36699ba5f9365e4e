"""Training on a GPU, beside the same machine's processor and stock d3rlpy on the same GPU."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import Row, open_workspace, ratios
from benchmarks.training import Epoch, timed_epochs, updates_per_second
from decision_value import load
from decision_value.critic.raster import network
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.steps import matches, policy, rewards
from decision_value.policy import behaviour
from decision_value.training.loop import TrainingPlan
from decision_value.training.threads import threads

# The thesis's network, at learning rates that show progress in a short run.
CNN = {"encoder": "cnn", "expectile": 0.7, "critic_learning_rate": 1e-4, "actor_interval": 1}


def _draw_rasters(home: Path) -> None:
    """A run makes them only for a model with the CNN."""
    work = open_workspace(home)
    with work.home.writing():
        for match in work.each(work.manifest.seen):
            run_step(matches.pcm_rasters, match)


def _row(name: str, runs: list[list[Epoch]], batch_size: int) -> Row:
    errors = ", ".join(f"{min(epoch.validation_error for epoch in epochs):.4g}" for epochs in runs)
    speed = batch_size * np.median([updates_per_second(epochs) for epochs in runs])
    return name, f"{speed:,.0f} samples a second", f"validation error {errors}"


def _policy_epochs(home: Path, width: int, device: str, steps: int) -> list[Epoch]:
    work, epochs = open_workspace(home), []
    settings = work.settings.model_copy(update={"policy_width": width, "helper_steps": 10})
    plan = replace(
        TrainingPlan(steps, steps // 3, 3, settings.seed),
        report=lambda metrics, step: epochs.append(Epoch(time.perf_counter(), step, metrics["validation_error"])),
    )
    train, validation = map(policy.read_plays, policy.seen_split(work))
    with threads():
        behaviour.fit_network(settings, rewards.read_xg_model(work), train, validation, plan, device)
    return epochs


def _length(steps: int) -> dict[str, int]:
    return {"max_steps": steps, "steps_per_epoch": steps // 3, "max_passes": 10**6}


def speeds(home: Path, device: str, steps: int) -> Iterator[Row]:
    settings = load(home).settings
    _draw_rasters(home)
    for where in ("cpu", device):
        yield _row(f"Default critic, {where}", [timed_epochs(home, where, **_length(steps))], settings.batch_size)
        for width in (settings.policy_width, 184):
            epochs = _policy_epochs(home, width, where, steps // 4)
            yield _row(f"Policy network of width {width}, {where}", [epochs], behaviour.BATCH)
    yield _row(
        f"The thesis's CNN, {device}", [timed_epochs(home, device, batch_size=256, **CNN, **_length(steps))], 256
    )
    yield (
        f"Stock d3rlpy IQL on images, {device}",
        f"{ratios.baseline_training(home, 256, device, 100):,.0f} samples a second",
    )


def precisions(home: Path, device: str, steps: int, seeds: int, batch_size: int) -> Iterator[Row]:
    """The processor can compute in bfloat16 too, so what it does to the results shows without a GPU."""
    _draw_rasters(home)
    changes = CNN | _length(steps) | {"batch_size": batch_size}
    for name, mixed in (("float32", False), ("bfloat16", True)):
        with patch.object(network, "mixes_precision", lambda _, mixed=mixed: mixed):
            runs = [timed_epochs(home, device, seed=seed, **changes) for seed in range(seeds)]
        yield _row(f"The thesis's CNN in {name}, {device}", runs, batch_size)

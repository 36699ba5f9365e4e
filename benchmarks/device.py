"""Training on a GPU, beside the same machine's processor and stock d3rlpy on the same GPU."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import Row, ratios
from benchmarks.training import Epoch, timed_epochs, updates_per_second
from decision_value import load
from decision_value.learning.loop import Schedule
from decision_value.learning.networks import RasterBody
from decision_value.pipeline import fitting, policies, rewarding
from decision_value.policy import behaviour

# The thesis's network, at learning rates that show progress in a short run.
CNN = {"encoder": "cnn", "batch_size": 256, "expectile": 0.7, "critic_learning_rate": 1e-4, "actor_interval": 1}


def _row(name: str, runs: list[list[Epoch]], batch_size: int) -> Row:
    errors = ", ".join(f"{min(epoch.validation_error for epoch in epochs):.4g}" for epochs in runs)
    speed = batch_size * np.median([updates_per_second(epochs) for epochs in runs])
    return name, f"{speed:,.0f} samples a second", f"validation error {errors}"


def _policy_epochs(home: Path, width: int, device: str, steps: int) -> list[Epoch]:
    task, epochs = load(home).task, []
    settings = task.settings.model_copy(update={"policy_width": width, "helper_steps": 10})
    schedule = replace(
        Schedule(steps, steps // 3, 3, settings.seed),
        report=lambda metrics, step: epochs.append(Epoch(time.perf_counter(), step, metrics["validation_error"])),
    )
    train, validation = map(policies.read_plays, fitting.split_tasks(task))
    with fitting.threads(policies.training_threads(settings)):
        behaviour.fit_network(settings, rewarding.read_threat(task), train, validation, schedule, device)
    return epochs


def measure(home: Path, device: str, steps: int, seeds: int) -> Iterator[Row]:
    settings, length = load(home).settings, {"max_steps": steps, "steps_per_epoch": steps // 3, "max_passes": 10**6}
    for where in ("cpu", device):
        yield _row(f"Default critic, {where}", [timed_epochs(home, where, **length)], settings.batch_size)
        for width in (settings.policy_width, 184):
            epochs = _policy_epochs(home, width, where, steps // 4)
            yield _row(f"Policy network of width {width}, {where}", [epochs], behaviour.BATCH)
    stock = ratios.baseline_training(home, CNN["batch_size"], device, updates=100)
    yield f"Stock d3rlpy IQL on images, {device}", f"{stock:,.0f} samples a second"
    for name, half in (("float32", False), ("bfloat16", True)):
        with patch.object(RasterBody, "half_precision", half):
            runs = [timed_epochs(home, device, seed=seed, **CNN, **length) for seed in range(seeds)]
        yield _row(f"The thesis's CNN in {name}, {device}", runs, CNN["batch_size"])

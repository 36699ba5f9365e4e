"""The training loop that every network shares: seeded epochs, weight averaging, early stopping and resuming."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from decision_value.errors import TrainingError
from decision_value.learning.checkpoints import Metrics, Part, restore_epoch, save_epoch
from decision_value.settings import ModelSettings


def _silent(metrics: Metrics, step: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Schedule:
    max_steps: int
    steps_per_epoch: int
    patience: int
    seed: int
    averaging: float = 0.99  # decay of the weights' moving average, which is what gets validated and kept
    checkpoint: Path | None = None
    report: Callable[[Metrics, int], None] = _silent


def helper_schedule(settings: ModelSettings) -> Schedule:
    """For the small supervised networks."""
    return Schedule(settings.helper_steps, max(settings.helper_steps // 10, 1), 4, settings.seed)


def train(
    network: nn.Module,
    parts: dict[str, Part],
    epoch: Callable[[np.random.Generator, range], Iterable[Metrics]],
    validate: Callable[[Any], Metrics],
    schedule: Schedule,
) -> list[Metrics]:
    """Train until `validate`'s "validation_error" stops falling; leave the best averaged weights in `network`.

    `epoch` makes the updates of a range of steps, and yields each one's losses; `parts` is the rest of the state that
    it changes. Each epoch has its own seed, so a run that resumes from a checkpoint ends with the same weights as one
    that was never interrupted. Returns one row per epoch.
    """
    average, best = copy.deepcopy(network), copy.deepcopy(network)
    parts = {**parts, "network": network, "average": average, "best": best}
    curves = restore_epoch(schedule.checkpoint, parts) if schedule.checkpoint else []
    live, averaged = list(network.parameters()), list(average.parameters())

    def epochs_since_best() -> int:
        return len(curves) - 1 - int(np.argmin([row["validation_error"] for row in curves])) if curves else 0

    while (first := len(curves) * schedule.steps_per_epoch) < schedule.max_steps:
        if epochs_since_best() >= schedule.patience:
            break
        random = np.random.default_rng([schedule.seed, len(curves)])
        torch.manual_seed(int(random.integers(2**31)))
        last = min(first + schedule.steps_per_epoch, schedule.max_steps)
        losses: dict[str, list[float]] = defaultdict(list)
        for step, figures in enumerate(epoch(random, range(first, last)), first):
            for name, value in figures.items():
                losses[name].append(value)
            with torch.no_grad():
                for mean, weight in zip(averaged, live, strict=True):
                    mean.lerp_(weight, max(1 - schedule.averaging, 9 / (step + 10)))
        with torch.no_grad():
            metrics = {name: float(np.mean(values)) for name, values in losses.items()} | validate(average)
        if not all(map(math.isfinite, metrics.values())):
            raise TrainingError(f"Training diverged by step {last}. Lower the learning rate.")
        curves.append(metrics | {"step": last})
        if epochs_since_best() == 0:
            best.load_state_dict(average.state_dict())
        if schedule.checkpoint:
            save_epoch(schedule.checkpoint, parts, curves)
        schedule.report(metrics, last)
    network.load_state_dict(best.state_dict())
    return curves

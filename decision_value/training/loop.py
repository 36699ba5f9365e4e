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
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from decision_value.errors import TrainingError
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics, Part, restore_epoch, save_epoch

# One update's, by name. They stay on the device until the epoch ends, since each read would stall a GPU.
Losses = dict[str, Tensor]


def _silent(metrics: Metrics, step: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class TrainingPlan:
    """How long a network trains, and who hears of it. An epoch ends with a validation and a checkpoint."""

    max_steps: int
    steps_per_epoch: int
    patience: int
    seed: int
    averaging: float = 0.99  # decay of the weights' moving average, which is what gets validated and kept
    warm_up: int = 0  # updates before which no epoch is kept if a later one can be
    checkpoint: Path | None = None
    report: Callable[[Metrics, int], None] = _silent

    def best(self, curves: list[Metrics]) -> Metrics:
        """The epoch whose weights are kept."""
        warm = [row for row in curves if row["step"] >= self.warm_up] or curves[-1:]
        return min(warm, key=lambda row: row["validation_error"])


def helper_plan(settings: ModelSettings, share: float = 1.0) -> TrainingPlan:
    """For the small supervised networks. The smallest need only a `share` of the steps."""
    steps = math.ceil(share * settings.helper_steps)
    return TrainingPlan(steps, max(steps // 10, 1), 4, settings.seed)


def _moving_average(network: nn.Module, decay: float) -> AveragedModel:
    """An exponential moving average of the weights that forgets faster at first, so short trainings are not lost."""

    def update(averaged: list[Tensor], live: list[Tensor], _: Tensor) -> None:
        share = max(1 - decay, 9 / (int(average.n_averaged) + 10))  # the count that is passed is on the device
        for mean, weight in zip(averaged, live, strict=True):
            mean.lerp_(weight, share)

    average = AveragedModel(network, multi_avg_fn=update)  # type: ignore[arg-type]
    return average


def _mean(values: list[Tensor]) -> float:
    return float(torch.stack(values).cpu().double().numpy().mean())


def train(
    network: nn.Module,
    parts: dict[str, Part],
    epoch: Callable[[np.random.Generator, range], Iterable[Losses]],
    validate: Callable[[Any], Metrics],
    plan: TrainingPlan,
) -> list[Metrics]:
    """Train until `validate`'s "validation_error" stops falling; leave the best averaged weights in `network`.

    `epoch` makes the updates of a range of steps, and yields each one's losses; `parts` is the rest of the state that
    it changes. Each epoch has its own seed, so on a CPU a run that resumes from a checkpoint ends with the same weights
    as one that was never interrupted. Returns one row per epoch.
    """
    average, best = _moving_average(network, plan.averaging), copy.deepcopy(network)
    parts = {**parts, "network": network, "average": average, "best": best}
    curves = restore_epoch(plan.checkpoint, parts) if plan.checkpoint else []

    def epochs_since_best() -> int:
        return len(curves) - 1 - curves.index(plan.best(curves)) if curves else 0

    while (first := len(curves) * plan.steps_per_epoch) < plan.max_steps:
        if epochs_since_best() >= plan.patience:
            break
        random = np.random.default_rng([plan.seed, len(curves)])
        torch.manual_seed(int(random.integers(2**31)))
        last = min(first + plan.steps_per_epoch, plan.max_steps)
        losses: dict[str, list[Tensor]] = defaultdict(list)
        for figures in epoch(random, range(first, last)):
            for name, value in figures.items():
                losses[name].append(value.detach())
            average.update_parameters(network)
        with torch.no_grad():
            metrics = {name: _mean(values) for name, values in losses.items()} | validate(average.module)
        if not all(map(math.isfinite, metrics.values())):
            raise TrainingError(f"Training diverged by step {last}. Lower the learning rate.")
        curves.append(metrics | {"step": last})
        if epochs_since_best() == 0:
            best.load_state_dict(average.module.state_dict())
        if plan.checkpoint:
            save_epoch(plan.checkpoint, parts, curves)
        plan.report(metrics, last)
    network.load_state_dict(best.state_dict())
    return curves

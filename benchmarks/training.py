"""One timed training of a home's critic."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.homes import open_workspace
from decision_value.pipeline.steps import critic


class Epoch(NamedTuple):
    seconds: float  # since the matches began to be read
    step: int
    validation_error: float


def timed_epochs(home: Path, device: str = "cpu", **changes: Any) -> list[Epoch]:
    work, epochs = replace(open_workspace(home), device=device), []
    settings, started = work.settings.model_copy(update=changes), time.perf_counter()

    def report(metrics: dict[str, float], step: int) -> None:
        epochs.append(Epoch(time.perf_counter() - started, step, metrics["validation_error"]))

    critic.train_critic(work, settings, replace(critic.plan_for(work, settings), report=report))
    return epochs


def updates_per_second(epochs: list[Epoch]) -> float:
    """After the first epoch, which pays for imports and features. Validation counts."""
    return (epochs[-1].step - epochs[0].step) / (epochs[-1].seconds - epochs[0].seconds)

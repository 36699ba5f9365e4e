"""One timed training of a home's critic. It runs against earlier releases too, so it uses only what they had."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from decision_value import load
from decision_value.pipeline import training


class Epoch(NamedTuple):
    seconds: float  # since the matches began to be read
    step: int
    validation_error: float


def timed_epochs(home: Path, device: str = "cpu", **changes: Any) -> list[Epoch]:
    task, epochs = replace(load(home).task, device=device), []
    settings, started = task.settings.model_copy(update=changes), time.perf_counter()

    def report(metrics: dict[str, float], step: int) -> None:
        epochs.append(Epoch(time.perf_counter() - started, step, metrics["validation_error"]))

    training.train_critic(task, settings, replace(training.schedule_for(task, settings), report=report))
    return epochs


def updates_per_second(epochs: list[Epoch]) -> float:
    """After the first epoch, which pays for imports and features. Validation counts."""
    return (epochs[-1].step - epochs[0].step) / (epochs[-1].seconds - epochs[0].seconds)


if __name__ == "__main__":
    print(json.dumps(timed_epochs(Path(sys.argv[1]))))

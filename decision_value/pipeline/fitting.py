"""What the steps that train share: their matches, their threads and their progress."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from decision_value.errors import TrainingError
from decision_value.learning.checkpoints import Metrics
from decision_value.learning.loop import Schedule
from decision_value.pipeline.steps import Task
from decision_value.store import files

log = logging.getLogger(__name__)


@contextmanager
def threads(count: int = 1) -> Iterator[None]:
    """Sums repeat exactly only with a fixed number of threads, and small networks gain nothing from more."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def split_tasks(task: Task) -> tuple[list[Task], list[Task]]:
    """The version's training and validation matches that are still usable."""
    train, validation = list(task.each(task.manifest.train)), list(task.each(task.manifest.validation))
    if not (train and validation):
        raise TrainingError(f"The matches that model {task.version} learns from are gone. Run with --retrain.")
    return train, validation


def followed(task: Task, step_name: str, name: str, schedule: Schedule) -> Schedule:
    """The schedule with a checkpoint to resume from, and with its progress shown and tracked."""

    def report(metrics: Metrics, step: int) -> None:
        log.info(
            "  %s step %d of at most %d: validation error %.5g",
            name,
            step,
            schedule.max_steps,
            metrics["validation_error"],
        )
        task.observer.metrics({f"{name}/{key}": value for key, value in metrics.items()}, step)

    # The matches are in the name, so that a checkpoint is never resumed on corrected ones.
    seen = files.fingerprint([(i, task.usable.get(i)) for i in task.manifest.seen])[:8]
    return replace(
        schedule, report=report, checkpoint=task.home.model(task.version) / f"{step_name}.{name}.{seen}.resume"
    )

"""Building a step on a worker before its turn comes, on the core that one step at a time would leave idle."""

import gc
import json
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from decision_value.pipeline.engine import run_step
from decision_value.pipeline.step import Step
from decision_value.pipeline.workspace import Tracker, Workspace
from decision_value.store.records import Record
from dv_resources.worker import return_free_memory

SIDE_BY_SIDE = 150  # matches, above which a training or the report needs the machine's memory to itself

_started: dict[Path, Future] = {}  # by progress file


class _ProgressFile(Tracker):
    """Writes down what it hears, a line for each call, for the run's own tracker to hear in turn."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def _note(self, *call: Any) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(call) + "\n")

    def metrics(self, values: dict[str, float], step: int = 0) -> None:
        self._note("metrics", values, step)

    def epoch(self, network: str, figures: dict[str, float], step: int, most: int) -> None:
        self._note("epoch", network, figures, step, most)


def _progress(step: Step, work: Workspace) -> Path:
    return work.artefact(step).folder / f"{step.name}.progress"


def _build(step: Step, work: Workspace) -> Record | None:
    record = run_step(step, work)
    gc.collect()  # else the worker would keep the training data
    return_free_memory()
    return record


def trains_alone(work: Workspace) -> bool:
    return len(work.manifest.seen) > SIDE_BY_SIDE


def start(step: Step, work: Workspace, pool: Executor) -> None:
    path = _progress(step, work)
    path.parent.mkdir(exist_ok=True)
    path.write_text("")
    _started[path] = pool.submit(_build, step, replace(work.on(None), tracker=_ProgressFile(path)))


def is_started(step: Step, work: Workspace) -> bool:
    """Also by an earlier run, which ended before it could tell Dagster and MLflow of the step."""
    return _progress(step, work).exists()


def is_busy(step: Step | None = None) -> bool:
    """Whether that step, or any, is being built now."""
    return any(not future.done() for path, future in _started.items() if step is None or path.stem == step.name)


def finish(step: Step, work: Workspace) -> Record | None:
    """Wait for the step, and pass its progress on to `work`'s tracker."""
    path, heard, done = _progress(step, work), 0, False
    while not done:
        done = path not in _started or bool(wait([_started[path]], timeout=1).done)
        lines = path.read_text().split("\n")[:-1]
        for method, *arguments in map(json.loads, lines[heard:]):
            getattr(work.tracker, method)(*arguments)
        heard = len(lines)
    path.unlink()
    if path in _started:
        return _started.pop(path).result()
    return run_step(step, work) or work.record(step)


def abandon(pool: Callable[[], Any]) -> None:
    """Stop whatever is still being built, since a run that has ended must write no more. Its checkpoint stays."""
    if is_busy():
        pool().shutdown(kill_workers=True)
    _started.clear()

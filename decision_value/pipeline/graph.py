"""The graph of steps, and the stages that a run takes through it. Both follow from what the steps declare."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from typing import NamedTuple

from decision_value.pipeline import steps as package
from decision_value.pipeline.step import Scope, Step, Until


class Stage(NamedTuple):
    """Steps of one scope that run as one job, in order. So a job over matches never trains."""

    steps: tuple[Step, ...]

    @property
    def job(self) -> str:
        return f"make_{self.steps[-1].name}"

    @property
    def scope(self) -> Scope:
        return self.steps[0].scope

    @property
    def needs_model(self) -> bool:
        """False for the stage that prepares matches, whatever the model."""
        return self.scope is not Scope.MATCH or self.steps[0].only_for is not None


def with_inputs(wanted: Iterable[Step]) -> list[Step]:
    """These steps and all that they read, directly or not, each after its inputs."""
    inputs, waiting = {}, list(wanted)
    while waiting:
        current = waiting.pop(0)
        if current not in inputs:
            inputs[current] = current.reads
            waiting += current.reads
    return list(TopologicalSorter(inputs).static_order())


@cache
def all_steps() -> list[Step]:
    """Every step in `pipeline.steps`, each after its inputs."""
    names = [module.name for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    return with_inputs(member for member in members if isinstance(member, Step))


@cache
def gates() -> list[Step]:
    return [step for step in all_steps() if step.is_gate]


def _kind(step: Step) -> tuple[object, bool]:
    """What steps in one stage share. One that may wait for a worker's summary must not hold the others up."""
    return step.only_for, any(other.early and other.scope is Scope.SUMMARY for other in step.reads)


def _grouped(steps: list[Step], done: set[Step]) -> list[Stage]:
    """The steps, given in order, in few stages: each takes every step of one scope whose inputs are ready."""
    stages, done = [], set(done)
    while not done.issuperset(steps):
        for scope in Scope:
            ready: list[Step] = []
            for step in steps:
                alike = not ready or _kind(step) == _kind(ready[0])
                if step.scope is scope and alike and step not in done and done.issuperset(step.reads):
                    ready.append(step)
                    done.add(step)
            if ready:
                stages.append(Stage(tuple(ready)))
                break
    return stages


def stages_until(until: Until) -> list[Stage]:
    """The stages of a run that goes this far, in order."""
    stages: list[Stage] = []
    for milestone in list(Until)[: list(Until).index(until) + 1]:
        steps = with_inputs(step for step in all_steps() if step.until is milestone)
        stages += _grouped(steps, {step for stage in stages for step in stage.steps})
    return stages


def stages_before(last: Step) -> list[Stage]:
    """The stages that a whole run takes before it gets to this step's."""
    stages = stages_until(Until.REPORT)
    return stages[: next(index for index, stage in enumerate(stages) if last in stage.steps)]

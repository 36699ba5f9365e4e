"""The graph of steps, which follows from what they declare."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter

from decision_value.pipeline import steps as package
from decision_value.pipeline.step import Scope, Step, Until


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


def steps_until(until: Until) -> list[Step]:
    """The steps of a run that goes this far, each after its inputs."""
    milestones = list(Until)[: list(Until).index(until) + 1]
    return with_inputs(step for step in all_steps() if step.until in milestones)


def trained_parts(until: Until = Until.REPORT) -> list[Step]:
    return [step for step in steps_until(until) if step.scope is Scope.MODEL]

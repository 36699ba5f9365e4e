"""The bodies of the steps' assets. A variant's ops have the same ones."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import dagster as dg

from decision_value.errors import DecisionValueError, StoreError, UnusedSettingsError
from decision_value.pipeline.engine import is_due, run_step
from decision_value.pipeline.step import Scope, Step
from decision_value.pipeline.steps.matches import match_title
from decision_value.pipeline.workspace import Workspace
from decision_value.store import lineage
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.registry import read_alias
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.tracking import MlflowTracker

log = logging.getLogger("decision_value.assets")


@contextmanager
def explained() -> Iterator[None]:
    """Fail with the cause as the first thing shown. Dagster would open on a wrapper of its own."""
    try:
        yield
    except UnusedSettingsError as error:
        advice = (
            "Set `retrain: true` to train with them, or name a `variant` of `update` to try them beside production."
        )
        raise dg.Failure(f"{error} {advice}", allow_retries=False) from error
    except (DecisionValueError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def workspace(home: Home, alias: str = PRODUCTION) -> Workspace:
    """Of the version that the alias's runs work on."""
    if not (target := read_alias(home, alias).target):
        raise StoreError("There is no model yet. Materialise training_set first, or launch the job `update`.")
    return Workspace(home, target)


def build_matches(step: Step, matches: list[Workspace], pool: PoolResource) -> Iterator[tuple[Workspace, bool]]:
    """Each match once it is up to date, and whether it had to be built. They share the worker pool."""
    due = {match.match_id: match for match in matches if is_due(step, match)}
    results, built = pool.map_matches(matches[0].home, partial(run_step, step), due.values()) if due else iter(()), 0
    for match in matches:
        made = next(results) if match.match_id in due else None
        built += bool(made)
        if made and (trouble := made.warning or made.reason):
            fate = " is set aside" if made.reason else ""
            log.warning("Match %s (%s)%s: %s", match.match_id, match_title(match), fate, trouble)
        if made and built % 50 == 0:
            log.info("  %s: %d of %d", step.name, built, len(due))
        yield match, bool(made)
    if built:
        log.info("%s: %d %s", step.name, built, "match" if built == 1 else "matches")


def build_whole(
    step: Step, work: Workspace, pool: PoolResource, device: DeviceResource, tracker: MlflowTracker
) -> bool:
    """Bring a model's part or a summary up to date. Returns whether it had to be built."""
    trains = step.scope is Scope.MODEL
    where = device.resolve(work.home) if trains and is_due(step, work) else "cpu"
    if made := run_step(step, replace(work, device=where, tracker=tracker, map=partial(pool.map, work.home))):
        log.info("%s: done", step.name)
        tracker.lineage(step.name, lineage.of_record(work.home, work.artefact(step).folder, made))
        if trains:
            tracker.keep(made)
    return bool(made)

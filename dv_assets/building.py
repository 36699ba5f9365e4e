"""Building one step on the run's resources. Production's assets and the variants' job both do it here."""

import gc
import logging
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from decision_value.pipeline.engine import is_due, run_step
from decision_value.pipeline.step import Scope, Step
from decision_value.pipeline.steps.matches import match_title
from decision_value.pipeline.steps.report import report
from decision_value.pipeline.steps.tables import decisions
from decision_value.pipeline.workspace import Workspace
from decision_value.store import lineage
from decision_value.store.records import Record
from dv_resources import early
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.tracking import MlflowTracker
from dv_resources.worker import return_free_memory

log = logging.getLogger("decision_value.assets")


def build_matches(step: Step, matches: list[Workspace], pool: PoolResource) -> Iterator[Record | None]:
    """Each match's new record, or None where it had nothing to do. They share the worker pool."""
    due = {match.match_id: match for match in matches if is_due(step, match)}
    results, built = pool.map(matches[0].home, partial(run_step, step), due.values()), 0
    for match in matches:
        made = next(results) if match.match_id in due else None
        built += bool(made)
        if made and (trouble := made.warning or made.reason):
            fate = " is set aside" if made.reason else ""
            log.warning("Match %s (%s)%s: %s", match.match_id, match_title(match), fate, trouble)
        if made and built % 50 == 0:
            log.info("  %s: %d of %d", step.name, built, len(due))
        yield made
    if built:
        log.info("%s: %d %s", step.name, built, "match" if built == 1 else "matches")


def _needs_room(step: Step, work: Workspace) -> bool:
    """The longest tables and the report of a large home, and any training on a large set."""
    if step in (decisions, report):
        return len(work.usable) > early.SIDE_BY_SIDE
    return step.scope is Scope.MODEL and early.trains_alone(work)


def build_whole(
    step: Step, work: Workspace, pool: PoolResource, device: DeviceResource, tracker: MlflowTracker
) -> Record | None:
    """The new record of a model's part or of a summary, or None where there was nothing to do."""
    trains, began = step.scope is Scope.MODEL, early.is_started(step, work)
    if not (began or is_due(step, work)):
        return None
    if _needs_room(step, work) and not early.is_busy():
        pool.executor(work.home).shutdown()  # each worker holds half a gigabyte or more from earlier steps
    where = device.resolve(work.home) if trains else "cpu"
    work = replace(work, device=where, tracker=tracker, map=partial(pool.map, work.home))
    with tracker.running() if trains else nullcontext():
        made = early.finish(step, work) if began else run_step(step, work)
    if made:
        log.info("%s: done", step.name)
        tracker.lineage(step.name, lineage.of_record(work.home, work.artefact(step).folder, made))
    if made and trains:
        tracker.keep(made)
        gc.collect()  # the training data hangs on reference cycles, which would outlast the run
    return_free_memory()
    return made

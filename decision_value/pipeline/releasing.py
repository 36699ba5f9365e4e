"""The end of a run: everything that is up to date is checked, and published as one snapshot."""

from collections.abc import Iterable

from decision_value.errors import CheckError, StoreError
from decision_value.pipeline import graph
from decision_value.pipeline.engine import is_fresh
from decision_value.pipeline.step import Check, Scope, Step, Until
from decision_value.pipeline.workspace import Workspace
from decision_value.store.publishing import publish
from decision_value.store.snapshots import (
    CheckResult,
    Index,
    Snapshot,
    latest_snapshot,
    prune_snapshots,
    scenes_file,
    store_snapshot,
)

SCENES = "scenes.npz"  # the per-match file that goes into a snapshot, for moments and what-ifs


def current_steps(work: Workspace) -> list[Step]:
    """The steps that are up to date for every usable match, as is all that they read. A trained part always is."""
    current: list[Step] = []
    for step in (step for step in graph.all_steps() if step.only_for is None):  # the others serve training alone
        views = work.each() if step.per_match else [work]
        inputs_current = step.scope is Scope.MODEL or all(other in current for other in step.reads)
        if inputs_current and all(is_fresh(step, view) for view in views):
            current.append(step)
    return current


def draft_snapshot(work: Workspace, steps: Iterable[Step]) -> Snapshot:
    """These steps' files as a snapshot, read where they lie."""
    index, paths = Index({}, {}), {}
    for step in steps:
        for view in work.each() if step.per_match else [work]:
            if (record := view.record(step)) is None:
                continue
            if not step.per_match:
                index.records[step.name] = record
                names = {name: name for name in record.files}
            else:
                names = {scenes_file(view.match_id or 0): SCENES} if SCENES in record.files else {}
            for name, stored in names.items():
                index.checksums[name], paths[name] = record.files[stored], view.artefact(step).folder / stored
    return Snapshot(work.manifest, index, next(iter(paths.values())).parent, paths)


def run_check(check: Check, work: Workspace) -> CheckResult:
    return CheckResult(check.name, check.blocking, check.offenders(work))


def require_passed(results: Iterable[CheckResult]) -> None:
    if failed := [result.describe() for result in results if result.blocking and result.offenders]:
        raise CheckError(" ".join([*failed, "Nothing was published, and the last results stay as they were."]))


def is_published(work: Workspace, draft: Snapshot | None = None) -> bool:
    """Whether the version's latest snapshot holds just what is up to date, which `draft` may give."""
    stored, wanted = (
        latest_snapshot(work.home, work.version),
        (draft or draft_snapshot(work, current_steps(work))).index,
    )
    return (
        stored is not None
        and (stored.index.records, stored.index.checksums) == (wanted.records, wanted.checksums)
        and stored.intact()
    )


def publish_latest(work: Workspace, alias: str, pinned: bool | None = None) -> Snapshot:
    snapshot = latest_snapshot(work.home, work.version)
    if snapshot is None:
        raise StoreError(f"Model {work.version} has no snapshot to publish.")
    publish(work.home, alias, snapshot, pinned)
    prune_snapshots(work.home, work.version)
    return snapshot


def release(work: Workspace, alias: str, pinned: bool | None = None) -> Snapshot:
    """Check and publish what is up to date. Until this returns, readers see the last snapshot and nothing else."""
    steps = current_steps(work)
    needed = graph.with_inputs(step for step in graph.all_steps() if step.until is Until.VALUES)
    if stale := [step.name for step in needed if step not in steps and step.only_for is None]:
        raise StoreError(f"Nothing can be published while {stale[0]} is out of date. Materialise that first.")
    if not is_published(work, draft := draft_snapshot(work, steps)):
        draft.index.checks = [run_check(check, work) for step in steps for check in step.checks]
        require_passed(draft.index.checks)
        store_snapshot(work.home, draft)
    return publish_latest(work, alias, pinned)

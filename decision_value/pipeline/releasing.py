"""The end of a run: everything that is up to date is checked, and published as one snapshot."""

from collections.abc import Iterable

from decision_value.errors import CheckError, StoreError
from decision_value.pipeline import graph
from decision_value.pipeline.drafts import draft_snapshot
from decision_value.pipeline.engine import is_fresh
from decision_value.pipeline.step import Check, Scope, Step, Until
from decision_value.pipeline.workspace import Workspace
from decision_value.store.publishing import publish
from decision_value.store.snapshots import (
    CheckResult,
    Snapshot,
    latest_snapshot,
    link_again,
    prune_snapshots,
    store_snapshot,
)


def current_steps(work: Workspace) -> list[Step]:
    """The steps that are up to date for every usable match, as is all that they read. A trained part always is."""
    current: list[Step] = []
    for step in graph.all_steps():
        views = work.each() if step.per_match else [work]
        inputs_current = step.scope is Scope.MODEL or all(other in current for other in step.reads)
        if inputs_current and all(is_fresh(step, view) for view in views):
            current.append(step)
    return current


def run_check(check: Check, work: Workspace) -> CheckResult:
    return CheckResult(check.name, check.blocking, check.offenders(work))


def require_passed(results: Iterable[CheckResult]) -> None:
    if failed := [result.describe() for result in results if result.blocking and result.offenders]:
        raise CheckError(" ".join([*failed, "Nothing was published, and the last results stay as they were."]))


def release(work: Workspace, alias: str, pinned: bool | None = None) -> Snapshot:
    """Check and publish what is up to date. Until this returns, readers see the last snapshot and nothing else."""
    steps = current_steps(work)
    if stale := [step.name for step in graph.steps_until(Until.VALUES) if step not in steps]:
        raise StoreError(f"Nothing can be published while {stale[0]} is out of date. Materialise that first.")
    draft, snapshot = draft_snapshot(work, steps), latest_snapshot(work.home, work.version)
    holds = snapshot and (snapshot.index.records, snapshot.index.checksums)
    if snapshot is None or holds != (draft.index.records, draft.index.checksums) or not snapshot.intact():
        draft.index.checks = [run_check(check, work) for step in steps for check in step.checks]
        require_passed(draft.index.checks)
        snapshot = store_snapshot(work.home, draft)
    else:
        link_again(snapshot, draft)
    publish(work.home, alias, snapshot, pinned)
    prune_snapshots(work.home, work.version)
    return snapshot

"""Whether today's code and matches are those that a model version names.

Code is named by the revisions of its steps. tests/test_revisions.py fails when a step's numbers change without one.
"""

from msgspec.structs import asdict, replace

from decision_value import deferred
from decision_value.errors import StoreError, TrainingError
from decision_value.pipeline import graph
from decision_value.pipeline.step import Scope, Step, Until
from decision_value.pipeline.workspace import Workspace
from decision_value.rules import RULES
from decision_value.settings import ModelSettings
from decision_value.store.manifests import Code, Manifest
from decision_value.store.migrations.models import has_migrated_weights, why_too_old


def current_code(settings: ModelSettings) -> Code:
    revisions = {step.name: step.revision for step in graph.all_steps() if step.scope is not Scope.SUMMARY}
    return Code(revisions, list(deferred.feature_names(settings.encoder)))


def why_outdated(manifest: Manifest, steps: list[Step] | None = None) -> str:
    """Why today's code cannot give this version's numbers, or those that these steps lead to; empty if it can."""
    if reason := why_too_old(manifest):
        return reason
    if changed := [name for name, value in asdict(RULES).items() if manifest.rules.get(name) != value]:
        return f"the rule {changed[0]} has changed"
    named = manifest.code.revisions
    behind = graph.with_inputs(steps) if steps else graph.all_steps()
    changed = [step.name for step in behind if named.get(step.name, step.revision) != step.revision]
    return f"step {changed[0]} has changed" if changed else ""


def lasting_parts(manifest: Manifest) -> list[Step]:
    """The trained parts that a successor can take over. None, unless they include all that gives its values."""
    if has_migrated_weights(manifest):
        return graph.trained_parts()
    lasting = [part for part in graph.trained_parts() if not why_outdated(manifest, [part])]
    return lasting if set(lasting).issuperset(graph.trained_parts(Until.VALUES)) else []


def under_todays_code(manifest: Manifest) -> Manifest:
    """The version that takes over an outdated one's `lasting_parts`."""
    source = f"the weights of {manifest.version}" if has_migrated_weights(manifest) else manifest.code.source
    return replace(manifest, code=replace(current_code(manifest.model_settings), source=source), rules=asdict(RULES))


def require_runnable(manifest: Manifest) -> None:
    if reason := why_outdated(manifest):
        raise StoreError(
            f"Model {manifest.version} cannot value matches in this release: {reason}. `dv run` trains its successor."
        )


def why_untrainable(work: Workspace) -> str:
    """Why no further part of the version may be trained; empty if its matches are exactly as it names them."""
    for match_id, content_hash in work.manifest.seen.items():
        if match_id not in work.usable:
            return f"match {match_id}, which it learns from, is not usable here"
        if work.usable[match_id] != content_hash:
            return f"match {match_id}, which it learns from, has been corrected since"
    return ""


def require_same_inputs(step: Step, work: Workspace) -> None:
    if reason := why_untrainable(work):
        raise TrainingError(
            f"{step.name} cannot be trained for model {work.version}: {reason}, and a version's numbers never change. "
            "`dv run --retrain` trains a new version (after `dv promote --unpin`, if this one is pinned)."
        )

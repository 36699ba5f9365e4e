"""Whether today's code and matches are those that a model version names."""

from msgspec.structs import asdict, replace

from decision_value.errors import StoreError, TrainingError
from decision_value.pipeline import graph
from decision_value.pipeline.step import Scope, Step
from decision_value.pipeline.workspace import Workspace
from decision_value.rules import RULES
from decision_value.settings import ModelSettings
from decision_value.store.manifests import Code, Manifest
from decision_value.store.records import Record, source_hash

# The parts of the library that trained weights depend on.
_TRAINING_CODE = (
    "pitch.py",
    "football",
    "training",
    "critic",
    "policy",
    "valuing/vaep.py",
    "ratings/impact_weights.py",
    "pipeline",
)


def _revisions() -> dict[str, int]:
    return {step.name: step.revision for step in graph.all_steps() if step.scope is not Scope.SUMMARY}


def current_code(settings: ModelSettings) -> Code:
    from decision_value.critic.creation import feature_names

    return Code(_revisions(), list(feature_names(settings.encoder)), source_hash(*_TRAINING_CODE))


def why_outdated(manifest: Manifest) -> str:
    """Why today's code cannot give this version's numbers; empty if it can."""
    if manifest.code is None:
        return "it was trained in store format 1"
    if manifest.format == 2:
        return "it was trained in store format 2"
    if changed := [name for name, value in asdict(RULES).items() if manifest.rules.get(name) != value]:
        return f"the rule {changed[0]} has changed"
    same_source = manifest.code.source == source_hash(*_TRAINING_CODE)  # which spares importing the features
    if not same_source and manifest.code.features != current_code(manifest.model_settings).features:
        return "the critic's features have changed"
    today = _revisions()
    changed = [name for name, revision in manifest.code.revisions.items() if today.get(name) != revision]
    return f"step {changed[0]} has changed" if changed else ""


def can_carry_over(manifest: Manifest) -> bool:
    """Whether it is outdated, but today's code gives the same `dv` with its weights."""
    return manifest.format == 2


def carried_over(manifest: Manifest, records: list[Record]) -> tuple[Manifest, list[Record]]:
    """The same trained parts as a version of today's, which has its own name since its lists differ."""
    code = replace(current_code(manifest.model_settings), source=f"the weights of {manifest.version}")
    new = replace(manifest, code=code, rules=asdict(RULES))
    renamed = {"key": new.version, "model_version": new.version}
    return new, [replace(record, **renamed, revision=code.revisions.get(record.step, 0)) for record in records]


def require_runnable(manifest: Manifest) -> None:
    if reason := why_outdated(manifest):
        raise StoreError(
            f"Model {manifest.version} cannot value matches in this release: {reason}. `dv run` trains its successor."
        )


def why_untrainable(work: Workspace) -> str:
    """Why no further part of the version may be trained; empty if its matches and code are exactly as it names them."""
    manifest = work.manifest
    if manifest.code is None or manifest.code.source != source_hash(*_TRAINING_CODE):
        return "the training code has changed since"
    for match_id, content_hash in manifest.seen.items():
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

"""The snapshot that some steps' files would make, before it is checked and stored."""

from collections.abc import Sequence

from decision_value.pipeline.step import Step
from decision_value.pipeline.workspace import Workspace
from decision_value.store.snapshots import Snapshot, scenes_file, snapshot_in_place

SCENES = "scenes.npz"  # the per-match file that goes into a snapshot, for moments and what-ifs


def draft_snapshot(work: Workspace, steps: Sequence[Step]) -> Snapshot:
    """These steps' files, read where they lie."""
    whole = [(work.artefact(s).folder, record) for s in steps if not s.per_match and (record := work.record(s))]
    draft = snapshot_in_place(work.manifest, whole)
    for step in (step for step in steps if step.per_match):
        for match in work.each():
            if (record := match.record(step)) and SCENES in record.files:
                name = scenes_file(match.match_id or 0)
                draft.index.checksums[name], draft.elsewhere[name] = record.files[SCENES], match.path(step, SCENES)
    return draft

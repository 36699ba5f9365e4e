"""Bringing a model that was trained elsewhere into a home."""

from pathlib import Path

from decision_value import starter
from decision_value.errors import SettingsError
from decision_value.pipeline.drafts import draft_snapshot
from decision_value.pipeline.model_choice import Choice, require_same_kind, work_on
from decision_value.pipeline.model_files import read_model_file, store_parts
from decision_value.pipeline.workspace import Workspace
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import Origin, all_versions
from decision_value.store.migrations.homes import upgraded
from decision_value.store.publishing import publish
from decision_value.store.registry import read_alias
from decision_value.store.snapshots import latest_snapshot, store_snapshot

IMPORTED = "imported"  # the variant that an import becomes where there is a production model already


def import_model(home: Home, path: Path, variant: str = "") -> tuple[str, str]:
    """Store an exported model under a name that is free. Returns that name, and the version."""
    manifest, records, stored = read_model_file(path)
    choice = Choice(manifest, Origin(imported=True, starter=path == starter.PATH))
    with upgraded(home).writing():
        taken = read_alias(home).published not in ("", manifest.version)
        name = variant or (IMPORTED if taken else PRODUCTION)
        if read_alias(home, name).published not in ("", manifest.version):
            raise SettingsError(f"{home.root} has a variant {name!r} already. Give another name with --variant.")
        require_same_kind(home, choice)
        steps = store_parts(home, records, stored, path)
        if manifest.version not in all_versions(home):
            work_on(home, name, choice)
        snapshot = latest_snapshot(home, manifest.version)
        publish(home, name, snapshot or store_snapshot(home, draft_snapshot(Workspace(home, manifest.version), steps)))
    return name, manifest.version

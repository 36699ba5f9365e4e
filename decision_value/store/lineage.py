"""Lineage, read from the records: what an artefact came from, and what a match went into."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from decision_value.errors import StoreError
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import all_versions, read_manifest
from decision_value.store.records import Record, records_in
from decision_value.store.registry import PREVIOUS, read_aliases, resolve_version
from decision_value.store.snapshots import latest_snapshot

Json = dict[str, Any]


class Stored(NamedTuple):
    """A record, and the folder that holds its files."""

    folder: Path
    record: Record


def _in_folder(folder: Path) -> list[Stored]:
    return [Stored(folder, record) for record in records_in(folder)]


def _published(home: Home, version: str) -> list[Stored]:
    """The tables and report that the version last published."""
    snapshot = latest_snapshot(home, version)
    if snapshot is None:
        return []
    trained = {record.step for record in records_in(home.model(version))}
    return [Stored(snapshot.folder, record) for step, record in snapshot.index.records.items() if step not in trained]


def _of_one_match(home: Home, version: str, match_id: int) -> list[Stored]:
    return _in_folder(home.model(version) / "matches" / str(match_id))


def _trained_on(home: Home, version: str) -> list[Json]:
    manifest = read_manifest(home, version)
    return [
        {"match_id": i, "content_hash": digest, "role": manifest.split_of(i)} for i, digest in manifest.seen.items()
    ]


def of_record(home: Home, folder: Path, record: Record) -> Json:
    """The matches that an artefact was made from, and those behind the model that made it."""
    return {
        "artefact": record.step,
        "files": {str(folder / name): digest for name, digest in record.files.items()},
        "model_version": record.model_version,
        "code_version": record.code_version,
        "settings": record.settings,
        "matches": [{"match_id": i, "content_hash": digest} for i, digest in record.matches.items()],
        "model_matches": _trained_on(home, record.model_version) if record.model_version else [],
    }


def of_version(home: Home, version: str) -> Json:
    manifest = read_manifest(home, version)
    parts = {record.step: record.code_version for record in records_in(home.model(version))}
    return {
        "model_version": version,
        "published_as": [name for name, alias in read_aliases(home).items() if alias.published == version],
        "code_version": parts.get("critic", ""),
        "parts": parts,
        "revisions": manifest.code.revisions,
        "features": manifest.code.features,
        "settings": manifest.settings,
        "matches": _trained_on(home, version),
    }


def of_match(home: Home, match_id: int) -> Json:
    """Everything that holds the match, or that a model which learned from it made."""
    own = _in_folder(home.match(match_id))
    raw = next((record for _, record in own if "sources" in record.metadata), None)
    models, went_into = [], list(own)
    for version in all_versions(home):
        manifest = read_manifest(home, version)
        learned = match_id in manifest.seen
        if learned:
            role = manifest.split_of(match_id)
            models.append({"model_version": version, "role": role, "content_hash": manifest.seen[match_id]})
        went_into += _of_one_match(home, version, match_id)
        went_into += [part for part in _in_folder(home.model(version)) if match_id in part.record.matches]
        went_into += [table for table in _published(home, version) if learned or match_id in table.record.matches]
    return {
        "match_id": match_id,
        "content_hash": raw.matches.get(match_id, "") if raw else "",
        "source_files": raw.metadata["sources"] if raw else {},
        "set_aside": next((record.reason for _, record in own if record.reason), ""),
        "models": models,
        "went_into": [
            {
                "artefact": record.step,
                "model_version": record.model_version,
                "content_hash": record.matches.get(match_id, "through the model"),
                "folder": str(folder),
            }
            for folder, record in went_into
        ],
    }


def _makers_of(home: Home, path: Path) -> Iterator[Stored]:
    """The records that name a file of the store, or the original of a published table or page."""
    for name, alias in read_aliases(home).items():
        root = home.published(name)
        if alias.published and (path.parent == root / "tables" or path.is_relative_to(root / "report")):
            original = path.relative_to(root).as_posix().removeprefix("tables/")
            yield from (stored for stored in _published(home, alias.published) if original in stored.record.files)
    candidates = [stored for parent in path.parents[:3] for stored in _in_folder(parent)]
    candidates += [stored for version in all_versions(home) for stored in _published(home, version)]
    for stored in candidates:
        if path.is_relative_to(stored.folder) and path.relative_to(stored.folder).as_posix() in stored.record.files:
            yield stored


def trace(home: Home, subject: str, model: str = PRODUCTION) -> Json:
    """The lineage of a match id, a model, a table or asset by name (`episodes/3788741` for one match's), or a file."""
    if subject.isdecimal():
        if not home.match(int(subject)).is_dir():
            raise StoreError(f"There is no match {subject} in {home.root}.")
        return of_match(home, int(subject))
    if subject in (*read_aliases(home), *all_versions(home), PREVIOUS, PRODUCTION):
        return of_version(home, resolve_version(home, subject))
    for path in (Path(subject).resolve(), (home.root / subject).resolve()):
        if path.is_file() and path.is_relative_to(home.root) and (maker := next(_makers_of(home, path), None)):
            return of_record(home, *maker)
    name, _, match_id = subject.partition("/")
    version = resolve_version(home, model)
    if match_id.isdecimal():
        candidates = _in_folder(home.match(int(match_id))) + _of_one_match(home, version, int(match_id))
    else:
        candidates = _in_folder(home.model(version)) + _published(home, version)
    for folder, record in candidates:
        if name == record.step or name in record.files or f"{name}.parquet" in record.files:
            return of_record(home, folder, record)
    raise StoreError(
        f"Nothing in {home.root} is called {subject!r}. Give a match id, a model version, a table or asset, a "
        "per-match asset as NAME/MATCH_ID, or a file in the home."
    )

"""Lineage, read from the records: what an artefact came from, and what a match went into."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from decision_value.errors import StoreError
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.records import Record, records_in
from decision_value.store.versions import all_versions, read_manifest, read_slots, resolve_version

Json = dict[str, Any]


def _records(folder: Path) -> Iterator[tuple[Path, Record]]:
    return ((folder, record) for _, record in records_in(folder))


def _version_records(home: Home, version: str) -> list[tuple[Path, Record]]:
    return [*_records(home.model(version)), *_records(home.model(version) / "tables")]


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
    made = {record.step: record.code_version for _, record in _records(home.model(version))}
    return {
        "model_version": version,
        "published_as": [name for name, slot in read_slots(home).items() if slot.published == version],
        "code_version": made.get("critic", ""),
        "parts": made,
        "settings": read_manifest(home, version).settings,
        "matches": _trained_on(home, version),
    }


def of_match(home: Home, match_id: int) -> Json:
    """Everything that holds the match, or that a model which learned from it made."""
    own = list(_records(home.match(match_id)))
    raw = next((record for _, record in own if record.step == "raw_match"), None)
    models = []
    for version in all_versions(home):
        own += [*_records(home.model(version) / "matches" / str(match_id)), *_version_records(home, version)]
        if match_id in (manifest := read_manifest(home, version)).seen:
            models.append(
                {"model_version": version, "role": manifest.split_of(match_id), "content_hash": manifest.seen[match_id]}
            )
    learned = {model["model_version"] for model in models}
    went_into = [
        {
            "artefact": record.step,
            "model_version": record.model_version,
            "content_hash": record.matches.get(match_id, "through the model"),
            "folder": str(folder),
        }
        for folder, record in own
        if match_id in record.matches or (record.model_version in learned and folder.name == "tables")
    ]
    return {
        "match_id": match_id,
        "content_hash": raw.matches.get(match_id, "") if raw else "",
        "source_files": raw.facts.get("sources", {}) if raw else {},
        "set_aside": next((record.reason for _, record in own if record.reason), ""),
        "models": models,
        "went_into": went_into,
    }


def _stored_path(home: Home, path: Path) -> Path:
    """Where the store keeps the original of a published table or page."""
    for name, slot in read_slots(home).items():
        root = home.tables(name).parent
        if slot.published and path.is_relative_to(root / "tables"):
            return home.model(slot.published) / path.relative_to(root)
        if slot.published and path.is_relative_to(root / "report"):
            return home.model(slot.published) / "tables" / path.relative_to(root)
    return path


def trace(home: Home, subject: str, model: str = PRODUCTION) -> Json:
    """The lineage of a match id, a model, a table or asset by name (`episodes/3788741` for one match's), or a file."""
    if subject.isdecimal():
        if not home.match(int(subject)).is_dir():
            raise StoreError(f"There is no match {subject} in {home.root}.")
        return of_match(home, int(subject))
    if subject in (*read_slots(home), *all_versions(home), "previous", PRODUCTION):
        return of_version(home, resolve_version(home, subject))
    for path in (Path(subject).resolve(), (home.root / subject).resolve()):
        if path.is_file() and path.is_relative_to(home.root):
            stored = _stored_path(home, path)
            for folder, record in (found for parent in stored.parents[:4] for found in _records(parent)):
                if stored.relative_to(folder).as_posix() in record.files:
                    return of_record(home, folder, record)
    name, _, match_id = subject.partition("/")
    version = resolve_version(home, model)
    candidates = _version_records(home, version)
    if match_id.isdecimal():
        candidates = [*_records(home.match(int(match_id))), *_records(home.model(version) / "matches" / match_id)]
    for folder, record in candidates:
        if name == record.step or name in record.files or f"{name}.parquet" in record.files:
            return of_record(home, folder, record)
    raise StoreError(
        f"Nothing in {home.root} is called {subject!r}. Give a match id, a model version, a table or asset, a "
        "per-match asset as NAME/MATCH_ID, or a file in the home."
    )

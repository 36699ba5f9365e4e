"""Whether a step is up to date, and building it if it is not."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from decision_value import files
from decision_value.errors import BadFileError, MissingFileError, NotServedError, SourceError, StoreError
from decision_value.football.match import Fixture, Status
from decision_value.pipeline import provenance, replacing, summaries
from decision_value.pipeline.step import WRITTEN, Output, Scope, Step
from decision_value.pipeline.workspace import Workspace
from decision_value.settings import season_label
from decision_value.store.checksums import checksum_of, has_checksum
from decision_value.store.records import Record, code_version
from decision_value.store.snapshots import latest_snapshot

PROMPT_RETRIES = 2  # of a file that is broken at its source, before the pauses begin
FIRST_PAUSE, LONGEST_PAUSE = 2 * 3600, 30 * 24 * 3600  # seconds, doubling from the one to the other

log = logging.getLogger(__name__)


def inputs(step: Step, work: Workspace) -> Iterator[tuple[Step, Workspace]]:
    """Each artefact that the step reads, as the step that made it and the view that holds it."""
    for other in step.reads:
        if other.per_match and not step.per_match:
            sample = step.sample(work) if step.sample else None
            matches = work.each(work.manifest.seen if step.scope is Scope.MODEL else sample)
            yield from ((other, match) for match in matches)
        else:
            yield other, work


def _digest(of: Step, work: Workspace) -> str | None:
    """Of as much of a step's files as this view can read."""
    record = work.record(of)
    if record and work.season and of.scope is Scope.SUMMARY:
        return record.seasons.get(season_label(work.season))
    return record.digest if record else None


def _key(step: Step, work: Workspace) -> str:
    """A fingerprint of everything that the step can read."""
    if step.scope is Scope.MODEL:
        return work.version
    parts: list[Any] = [step.revision, [_digest(other, where) for other, where in inputs(step, work)]]
    if step.reads_source:
        listing = work.catalogue.matches[work.match_id or 0]
        parts += [listing.fixture, listing.signature, listing.tracking, listing.fault]
    elif step.reads_catalogue:
        parts += [work.catalogue.seasons, [(one.fixture, one.stage) for one in work.catalogue.matches.values()]]
        parts.append({i: (reading.digest, reading.warning) for i, reading in work.listed_readings().items()})
    return files.fingerprint(parts)


def applies(step: Step, work: Workspace) -> bool:
    """False for a match that was withdrawn, or that was set aside."""
    if not step.per_match:
        return True
    if work.match_id not in work.catalogue.matches:
        return False
    reading = work.reading()
    return step.reads_source or reading is None or reading.status == Status.OK


def has_current_key(step: Step, work: Workspace) -> bool:
    """Whether the step's record matches its inputs."""
    record = work.record(step)
    return record is not None and record.key == _key(step, work)


def is_fresh(step: Step, work: Workspace) -> bool:
    """The same, and whether its files match their checksums."""
    record = work.record(step)
    return record is not None and has_current_key(step, work) and work.artefact(step).intact(record)


def is_due(step: Step, work: Workspace) -> bool:
    record = work.record(step)
    return applies(step, work) and (not is_fresh(step, work) or bool(record and record.is_retry_due))


def _encode(name: str, content: Any) -> bytes:
    if isinstance(content, bytes):
        return content
    if isinstance(content, pl.DataFrame):
        return files.table_bytes(content)
    return files.arrays_bytes(content) if name.endswith(".npz") else files.json_bytes(content)


def _encoded(output: Output) -> dict[str, bytes]:
    return {name: _encode(name, content) for name, content in output.files.items() if content is not WRITTEN}


def _input_matches(step: Step, work: Workspace) -> dict[int, str]:
    """The matches that the step's inputs hold. Refuses inputs that are out of date."""
    matches: dict[int, str] = {}
    for other, where in inputs(step, work):
        record = where.record(other)
        if record is None or not is_fresh(other, where):
            of_match = f" of match {where.match_id}" if other.per_match else ""
            raise StoreError(f"{step.name} needs {other.name}{of_match}, which is out of date. Materialise that first.")
        if other.scope is not Scope.MODEL or step.scope is Scope.MODEL:
            matches |= record.matches
    return matches


def _record(step: Step, work: Workspace, output: Output, contents: dict[str, bytes]) -> Record:
    of_model, folder = step.scope is not Scope.MATCH, work.artefact(step).folder
    return Record(
        step=step.name,
        key=_key(step, work),
        files={
            name: files.checksum(contents[name]) if name in contents else checksum_of(folder / name)
            for name in output.files
        },
        matches=output.matches or {},
        model_version=work.version if of_model else "",
        settings=work.manifest.settings if of_model else {},
        code_version=code_version(),
        metadata=output.metadata,
        revision=step.revision,
        warning=". ".join(output.warnings),
        retry=any(isinstance(error, NotServedError) for error in output.unread.values()),
    )


def _build(step: Step, work: Workspace) -> tuple[Record, dict[str, bytes]]:
    matches = _input_matches(step, work)
    output = step.build(replace(work, reader=step))
    before = work.record(step)
    if step.reads_source and before and before.status == Status.OK and work.artefact(step).intact(before):
        stored = msgspec.convert(work.json(step, "match.json"), Fixture)
        replacing.require_same_game(work.catalogue.matches[stored.match_id], stored, before, output)
        replacing.require_no_worse(before, output, before.revision == step.revision)
    if output.matches is None:
        output.matches = matches
    contents = _encoded(output)
    return _record(step, work, output, contents), contents


def _summarise(step: Step, work: Workspace) -> tuple[Record, dict[str, bytes]]:
    matches, keys = _input_matches(step, work), {}
    if step.by_season:
        keys, before = {season: _key(step, work.in_season(season)) for season in work.seasons}, work.record(step)
        intact = before and work.artefact(step).intact(before)
        output, digests = summaries.build_by_season(step, work, keys, before if intact else None)
    else:
        output, digests = summaries.build_whole(step, work)
    output.matches = matches
    contents = _encoded(output)
    record = msgspec.structs.replace(
        _record(step, work, output, contents),
        seasons=dict(sorted(digests.items())),
        season_keys={season_label(season): key for season, key in keys.items()},
    )
    return record, contents


def _failed_read(step: Step, work: Workspace, error: BadFileError | SourceError) -> Record:
    before, retry = work.record(step), isinstance(error, SourceError | NotServedError)
    if before and before.status == Status.OK and work.artefact(step).intact(before):
        if before.revision == step.revision:
            warning = f"The last good copy is used: {error}"
            return msgspec.structs.replace(
                before, key=_key(step, work), warning=warning, kept_copy=True, retry=retry, retry_at=0
            )
        if isinstance(error, SourceError | MissingFileError):
            raise StoreError(
                f"This release must read match {work.match_id} again, and cannot: {error}. Its stored files and "
                "the published tables stay as they are. Put the file back, or take the match out of its listing."
            ) from None
    nothing = _record(step, work, Output(metadata={"unreachable": isinstance(error, SourceError)}), {})
    return msgspec.structs.replace(nothing, status=Status.SET_ASIDE, reason=str(error), retry=retry)


def _with_pause(record: Record, before: Record | None) -> Record:
    """A file that its source serves broken is asked for ever less often, until its listing changes."""
    tries = before.tries + 1 if before and before.key == record.key else 1
    pause = min(FIRST_PAUSE * 2 ** (tries - PROMPT_RETRIES - 1), LONGEST_PAUSE) if tries > PROMPT_RETRIES else 0
    return msgspec.structs.replace(record, tries=tries, retry_at=time.time() + pause)


def _read_match(step: Step, work: Workspace) -> tuple[Record, dict[str, bytes]]:
    """Where the source fails, the last good copy stays; a match that has none is set aside."""
    before = work.record(step)
    try:
        record, contents = _build(step, work)
        return _with_pause(record, before) if record.retry else record, contents
    except (BadFileError, SourceError) as error:
        record = _failed_read(step, work, error)
        return _with_pause(record, before) if isinstance(error, NotServedError) else record, {}


def _known_record(step: Step, work: Workspace) -> Record | None:
    """The record of a model's part that was trained before, from wherever one survives."""
    if record := work.record(step):
        return record
    snapshot = latest_snapshot(work.home, work.version)
    if snapshot and step.name in snapshot.index.records:
        return snapshot.index.records[step.name]
    copy = work.tracker.copy_of(work.artefact(step).record_path.name)
    return msgspec.json.decode(copy, type=Record) if copy else None


def _surviving_file(step: Step, work: Workspace, name: str, checksum: str) -> bytes | None:
    snapshot = latest_snapshot(work.home, work.version)
    for path in (work.artefact(step).folder / name, snapshot and snapshot.path(name)):
        if path and has_checksum(path, checksum):
            return path.read_bytes()
    copy = work.tracker.copy_of(name)
    return copy if copy is not None and files.checksum(copy) == checksum else None


def _train(step: Step, work: Workspace) -> tuple[Record, dict[str, bytes]]:
    """A version's numbers never change: a lost part is restored, or made again from exactly its inputs, or refused."""
    known = _known_record(step, work)
    if known:
        copies = {name: _surviving_file(step, work, name, checksum) for name, checksum in known.files.items()}
        found = {name: data for name, data in copies.items() if data is not None}
        if len(found) == len(copies):
            log.warning("%s of model %s was damaged or missing, and is restored from a copy.", step.name, work.version)
            return known, found
    provenance.require_same_inputs(step, work)
    record, contents = _build(step, work)
    for checkpoint in work.artefact(step).folder.glob(f"{step.name}.*.resume"):
        checkpoint.unlink()
    if known and record.files != known.files:
        raise StoreError(
            f"{step.name} of model {work.version} is lost, and training it again gives other numbers. Restore "
            f"{work.artefact(step).folder} from a backup, or run `dv run --retrain` with another --seed."
        )
    return record, contents


def run_step(step: Step, work: Workspace) -> Record | None:
    """Build the step if it is due. Returns its new record, or None where there was nothing to do."""
    if not is_due(step, work):
        return None
    if step.scope is not Scope.MATCH:
        provenance.require_runnable(work.manifest)
    by_scope = {Scope.MATCH: _build, Scope.MODEL_MATCH: _build, Scope.MODEL: _train, Scope.SUMMARY: _summarise}
    make = _read_match if step.reads_source else by_scope[step.scope]
    record, contents = make(step, work)
    work.artefact(step).write(record, contents)
    return record

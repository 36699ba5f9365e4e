"""A model as one file, with no match data in it: its manifest, its trained parts and their records, in a zip."""

import io
import re
import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np
import safetensors
from msgspec.structs import replace

from decision_value import deferred, files
from decision_value.errors import BadFileError, DecisionValueError, StoreError
from decision_value.football.actions import PASS
from decision_value.football.moment import Moment
from decision_value.json_files import decode, read_member
from decision_value.pipeline import graph, provenance
from decision_value.pipeline.step import Step, Until
from decision_value.pipeline.steps.impact import impact_weights, starters_weights
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings.impact_weights import FILE, Weights
from decision_value.store.home import Home
from decision_value.store.manifests import Manifest
from decision_value.store.records import Record
from decision_value.store.snapshots import latest_snapshot

MAX_BYTES = 200 * 2**20  # packed or unpacked; the thesis's CNN holds about 25 MB
MAX_FILES = 100
_CONTENTS = "model.json"
_PLAIN_NAME = r"(?!manifest\.|origin\.)[a-z_]+\.(safetensors|json|parquet)"


class _Contents(msgspec.Struct):
    version: str
    manifest: Manifest
    records: list[Record]


def _parts(until: Until = Until.REPORT) -> dict[str, Step]:
    return {step.name: step for step in graph.trained_parts(until)}


def export_model(home: Home, version: str) -> bytes:
    snapshot = latest_snapshot(home, version)
    if snapshot is None:
        raise StoreError(f"Model {version} has not finished a run, so there is nothing to export.")
    if not provenance.lasting_parts(snapshot.manifest):
        provenance.require_runnable(snapshot.manifest)
    records = [record for step, record in snapshot.index.records.items() if step in _parts()]
    contents = {name: snapshot.read(name) for record in records for name in record.files}
    contents[_CONTENTS] = files.json_bytes(_Contents(version, snapshot.manifest, records))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in contents.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _unpack(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
                raise BadFileError(f"{path}: past the limit of {MAX_FILES} files and {MAX_BYTES // 2**20} MB, unpacked")
            return {member.filename: read_member(archive, member) for member in members}
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise BadFileError(f"{path}: is damaged, or is no file from `dv model export` ({error})") from None


def is_model_file(path: Path) -> bool:
    """Whether it is an export, of whatever release."""
    try:
        return bool(decode(_unpack(path).get(_CONTENTS, b""), _Contents, str(path)))
    except BadFileError:
        return False


def _fault(contents: _Contents, stored: dict[str, bytes]) -> str:
    """What is wrong with an unpacked model; empty if nothing is."""
    manifest, checksums = contents.manifest, [item for record in contents.records for item in record.files.items()]
    steps = {record.step for record in contents.records}
    if manifest.version != contents.version or any(record.key != contents.version for record in contents.records):
        return "its manifest is not that of the version it names"
    if not provenance.lasting_parts(manifest):
        return f"this release cannot run it: {provenance.why_outdated(manifest)}"
    if not set(_parts(Until.VALUES)).intersection(manifest.code.revisions) <= steps <= set(_parts()):
        return "it does not hold the parts of a model"
    if sorted(stored) != sorted(name for name, _ in checksums):
        return "its files are not those that it lists"
    for name, checksum in checksums:
        if not re.fullmatch(_PLAIN_NAME, name) or files.checksum(stored[name]) != checksum:
            return f"{name!r} is damaged, or is no file of a model"
        if name.endswith(".safetensors"):
            safetensors.deserialize(stored[name])
    if FILE in stored and not Weights.load(stored[FILE]).is_whole:
        return "its weights for impact are not whole"
    critic = deferred.load_critic(manifest.model_settings, stored["critic.safetensors"])
    scene, a_pass = Moment((60, 34), ((70, 30),), ((75, 40),)).scene(), np.array([[[70.0, 30.0]]])
    values = critic.values(scene, deferred.Actions.imagined(np.array([[PASS]]), a_pass))
    if not np.isfinite([values.dv.item(), values.state_value.item()]).all():
        return "its critic gives no finite value"
    return ""


def carried_over(
    manifest: Manifest, records: list[Record], stored: dict[str, bytes]
) -> tuple[Manifest, list[Record], dict[str, bytes]]:
    """An outdated model's lasting parts as a version of today's, with the starter's weights for impact if need be."""
    new, lasting = provenance.under_todays_code(manifest), {part.name for part in provenance.lasting_parts(manifest)}
    records = [record for record in records if record.step in lasting]
    if FILE not in stored:
        stored = stored | {FILE: files.json_bytes(starters_weights(manifest.model_settings))}
        checksums = {FILE: files.checksum(stored[FILE])}
        records.append(replace(records[0], step=impact_weights.name, files=checksums, matches={}, metadata={}))
    renamed = {"key": new.version, "model_version": new.version}
    return new, [replace(record, **renamed, revision=new.code.revisions[record.step]) for record in records], stored


def read_model_file(path: Path) -> tuple[Manifest, list[Record], dict[str, bytes]]:
    """The manifest, records and files of an export, all checked. Nothing is written."""
    stored = _unpack(path)
    if _CONTENTS not in stored:
        raise BadFileError(f"{path}: is no file from `dv model export`")
    contents = decode(stored.pop(_CONTENTS), _Contents, str(path))
    try:
        fault = _fault(contents, stored)
    except (
        DecisionValueError,
        safetensors.SafetensorError,
        msgspec.DecodeError,
        KeyError,
        ValueError,
        RuntimeError,
    ) as error:
        fault = f"its settings or weights cannot be loaded ({error})"
    if fault:
        raise BadFileError(f"{path}: {fault}. Nothing was imported.")
    if provenance.why_outdated(contents.manifest):
        return carried_over(contents.manifest, contents.records, stored)
    return contents.manifest, contents.records, stored


def store_parts(home: Home, records: list[Record], stored: dict[str, bytes], path: Path) -> list[Step]:
    """Write the trained parts of a file that was read. Returns their steps."""
    work, steps = Workspace(home, records[0].key), [_parts()[record.step] for record in records]
    for step, record in zip(steps, records, strict=True):
        if (own := work.record(step)) and own.files != record.files:
            raise StoreError(f"{home.root} has model {work.version} already, with other weights than {path}.")
    for step, record in zip(steps, records, strict=True):
        work.artefact(step).write(record, {file: stored[file] for file in record.files})
    return steps

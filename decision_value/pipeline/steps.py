"""Steps: what each reads, where it writes, and whether it is up to date."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from decision_value.errors import BadFileError, SourceError, StoreError
from decision_value.settings import ModelSettings
from decision_value.sources.catalogue import Catalogue, read_catalogue
from decision_value.store import files
from decision_value.store.home import Home
from decision_value.store.records import Artefact, Product, Record
from decision_value.store.versions import Manifest, read_manifest

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Scope(Enum):
    MATCH = "match"  # once per match, shared by all models
    MODEL = "model"  # once per model version; new or corrected matches never outdate it
    MODEL_MATCH = "model and match"
    SUMMARY = "summary"  # once per model version, over all usable matches


@dataclass(frozen=True)
class Step:
    """Raise `revision` when a change to `build` must outdate what it stored. Trained models are never outdated."""

    name: str
    scope: Scope
    build: Callable[["Task"], Product]
    needs: tuple["Step", ...] = ()
    revision: int = 1

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process finds the step in its module, where it stands in its function's place."""
        return pkgutil.resolve_name, (f"{self.build.__module__}:{self.name}",)

    @property
    def per_match(self) -> bool:
        return self.scope in (Scope.MATCH, Scope.MODEL_MATCH)


# The steps that can set a match aside, in order.
GATES = ("raw_match", "spadl_actions", "freeze_frames", "episodes")


def step(scope: Scope, *needs: Step, revision: int = 1) -> Callable[[Callable[["Task"], Product]], Step]:
    """Declare a step, named after its function."""

    def declare(build: Callable[["Task"], Product]) -> Step:
        return Step(build.__name__, scope, build, needs, revision)

    return declare


class Observer:
    """Hears what training and scoring measure. This one ignores it; the MLflow resource records it."""

    def metrics(self, values: dict[str, float], step: int = 0) -> None:
        """Figures, or one point of several curves."""


@dataclass
class Task:
    """One step's view of the store: a model version, a match, or both."""

    home: Home
    version: str = ""
    match_id: int | None = None
    device: str = "cpu"
    observer: Observer = field(default_factory=Observer)
    map: Mapper = map

    def on(self, match_id: int | None) -> Self:
        """The same task for one match, with nothing in it that a worker process could not receive."""
        return replace(self, match_id=match_id, observer=Observer(), map=map)

    @property
    def manifest(self) -> Manifest:
        return read_manifest(self.home, self.version)

    @property
    def settings(self) -> ModelSettings:
        return self.manifest.model_settings

    @property
    def catalogue(self) -> Catalogue:
        return read_catalogue(self.home)

    def folder(self, scope: Scope) -> Path:
        if scope is Scope.MODEL:
            return self.home.model(self.version)
        if scope is Scope.SUMMARY:
            return self.home.model(self.version) / "tables"
        if self.match_id is None:
            raise ValueError(f"a step of scope '{scope.value}' needs a match")
        if scope is Scope.MATCH:
            return self.home.match(self.match_id)
        return self.home.model(self.version) / "matches" / str(self.match_id)

    def artefact(self, of: Step) -> Artefact:
        return Artefact(self.folder(of.scope), of.name)

    def path(self, of: Step, name: str) -> Path:
        return self.folder(of.scope) / name

    def table(self, of: Step, name: str = "", columns: list[str] | None = None) -> pl.DataFrame:
        return files.read_table(self.path(of, f"{name or of.name}.parquet"), columns)

    def facts(self, of: Step) -> dict[str, Any]:
        record = self.artefact(of).record()
        return record.facts if record else {}

    def verdict(self) -> Record | None:
        """The record that set this match aside, or else its last gate's. None until it has been through them."""
        record, content = None, None
        for name in GATES:
            record = Artefact(self.folder(Scope.MATCH), name).record()
            if record is None or (content is not None and record.matches != content):
                return None
            if record.status != "ok":
                break
            content = record.matches
        return record

    @cached_property
    def usable(self) -> dict[int, str]:
        """Content hashes of the matches with status ok, in the order they were played."""
        verdicts = (self.on(match_id).verdict() for match_id in self.catalogue.matches)
        return {i: digest for v in verdicts if v and v.status == "ok" for i, digest in v.matches.items()}

    def each(self, match_ids: Iterable[int] | None = None) -> Iterator[Self]:
        """A task for each usable match, or for those of `match_ids` that are usable."""
        return (self.on(i) for i in (self.usable if match_ids is None else match_ids) if i in self.usable)

    def gather(self, of: Step, name: str = "", columns: list[str] | None = None) -> pl.DataFrame:
        """A per-match table over all usable matches."""
        return pl.concat([match.table(of, name, columns) for match in self.each()])


def _inputs(of: Step, task: Task) -> Iterator[tuple[Task, Step]]:
    for need in of.needs:
        if need.per_match and not of.per_match:
            matches = task.each(task.manifest.seen if of.scope is Scope.MODEL else None)
            yield from ((match, need) for match in matches)
        else:
            yield task, need


def _key(of: Step, task: Task) -> str:
    if of.scope is Scope.MATCH and not of.needs:
        return files.fingerprint([of.revision, task.catalogue.matches[task.match_id or 0].signature])
    if of.scope is Scope.MODEL:
        return task.version
    records = [source.artefact(need).record() for source, need in _inputs(of, task)]
    if of.scope is Scope.SUMMARY:  # the tables also list the matches that were set aside
        records += [task.on(match_id).verdict() for match_id in task.catalogue.matches]
    return files.fingerprint([of.revision, [record and record.digest for record in records]])


def applies(of: Step, task: Task) -> bool:
    """False for a match that was withdrawn, or that an earlier step set aside."""
    if not of.per_match:
        return True
    if task.match_id not in task.catalogue.matches:
        return False
    verdict = task.verdict()
    if verdict is None or verdict.status == "ok":
        return True
    return of.name in GATES[: GATES.index(verdict.step) + 1]


def is_fresh(of: Step, task: Task) -> bool:
    """Whether the step's record matches its inputs, and its files their checksums."""
    artefact = task.artefact(of)
    record = artefact.record()
    return record is not None and record.key == _key(of, task) and artefact.intact(record)


def is_due(of: Step, task: Task) -> bool:
    return applies(of, task) and not is_fresh(of, task)


def run_step(of: Step, task: Task) -> Record | None:
    """Build the step if it is due. Returns its new record, or None where there was nothing to do."""
    if not is_due(of, task):
        return None
    matches: dict[int, str] = {}
    for source, need in _inputs(of, task):
        record = source.artefact(need).record()
        if record is None or not is_fresh(need, source):
            where = f" of match {source.match_id}" if need.per_match else ""
            raise StoreError(f"{of.name} needs {need.name}{where}, which is out of date. Materialise that first.")
        if need.scope is not Scope.MODEL or of.scope is Scope.MODEL:
            matches |= record.matches
    key = _key(of, task)
    try:
        product = of.build(task)
    except (BadFileError, SourceError) as error:
        if of.name not in GATES:
            raise
        # A source that could not be reached is asked again by the next run; a damaged file, when it changes.
        product = Product(status="set_aside", reason=str(error), facts={"retry": isinstance(error, SourceError)})
        key = "" if isinstance(error, SourceError) else key
    if product.matches is None:
        product.matches = matches
    of_model = of.scope is not Scope.MATCH
    record = task.artefact(of).write(
        product, key, task.version if of_model else "", task.manifest.settings if of_model else {}
    )
    for checkpoint in task.folder(of.scope).glob(f"{of.name}.*.resume"):
        checkpoint.unlink()
    return record

"""What a step sees of the store: one model version; one match, one season or all; only the inputs declared."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import polars as pl

from decision_value import files
from decision_value.football.match import Match, Status
from decision_value.pipeline.replacing import twins_among
from decision_value.pipeline.step import Scope, Step
from decision_value.providers.sources import read_match
from decision_value.settings import ModelSettings, SeasonKey
from decision_value.store.catalogue import Catalogue, read_catalogue
from decision_value.store.home import Home
from decision_value.store.manifests import Manifest, read_manifest
from decision_value.store.records import READING, READING_REVISION, Artefact, Record

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

log = logging.getLogger(__name__)


class UndeclaredInputError(LookupError):
    """A step asked for something that it does not declare, so a change to that could never outdate it."""


class Tracker:
    """Hears what steps measure, and keeps copies of trained weights. This one does neither; MLflow's does both."""

    def metrics(self, values: dict[str, float], step: int = 0) -> None:
        """Figures, or one point of a curve."""

    def epoch(self, network: str, figures: dict[str, float], step: int, most: int) -> None:
        """One point of a network's training curve."""
        log.info("  %s step %d of at most %d: validation error %.5g", network, step, most, figures["validation_error"])
        self.metrics({f"curves/{network}/validation_error": figures["validation_error"]}, step)

    def copy_of(self, name: str) -> bytes | None:
        """A file of the model version, if a copy was kept."""
        return None


@lru_cache(maxsize=2**16)  # a run asks for each of them many times, and joining paths is slow
def _artefact(home: Home, version: str, match_id: int | None, of: Step) -> Artefact:
    if not of.per_match:
        return Artefact(home.model(version) if of.scope is Scope.MODEL else home.model(version) / "tables", of.name)
    if match_id is None:
        raise ValueError(f"{of.name} is stored per match")
    if of.scope is Scope.MATCH:
        return Artefact(home.match(match_id), of.name)
    return Artefact(home.model(version) / "matches" / str(match_id), of.name)


@lru_cache(maxsize=2**16)
def _reading(home: Home, match_id: int) -> Artefact:
    return Artefact(home.match(match_id), READING)


def _season_of(reading: Record) -> SeasonKey:
    return reading.metadata["competition_id"], reading.metadata["season_id"]


@dataclass
class Workspace:
    """A view of the store. With a `reader`, it is that step's view; without, nothing is barred."""

    _home: Home
    version: str = ""
    match_id: int | None = None
    device: str = "cpu"
    tracker: Tracker = field(default_factory=Tracker)
    map: Mapper = map  # spreads work over the worker pool
    reader: Step | None = None
    season: SeasonKey | None = None
    _of_season: list[int] | None = None  # its usable matches, so that no other season's need be looked at

    def _refuse(self, what: str) -> UndeclaredInputError:
        return UndeclaredInputError(f"Step {self.reader and self.reader.name} reads {what}, which it does not declare.")

    @property
    def home(self) -> Home:
        if self.reader:
            raise self._refuse("the home")
        return self._home

    def on(self, match_id: int | None) -> Self:
        """The same view of one match, with nothing in it that a worker process could not receive."""
        if self.reader and match_id is not None and not self._may_read(match_id):
            raise self._refuse(f"match {match_id}")
        return replace(self, match_id=match_id, tracker=Tracker(), map=map)

    def in_season(self, season: SeasonKey) -> Self:
        """The same view of one season's matches, and of its rows in every summary."""
        own = [match_id for match_id, reading in self._readings.items() if _season_of(reading) == season]
        return replace(self.on(None), season=season, _of_season=own)

    def _may_read(self, match_id: int) -> bool:
        if self.reader and self.reader.per_match:
            return match_id == self.match_id
        return not (self.reader and self.reader.scope is Scope.MODEL) or match_id in self.manifest.seen

    @property
    def manifest(self) -> Manifest:
        if self.reader and self.reader.scope is Scope.MATCH:
            raise self._refuse("the model version")
        return read_manifest(self._home, self.version)

    @property
    def settings(self) -> ModelSettings:
        return self.manifest.model_settings

    @property
    def catalogue(self) -> Catalogue:
        if self.reader and not self.reader.reads_catalogue:
            raise self._refuse("the catalogue")
        return read_catalogue(self._home)

    def read_from_source(self) -> Match:
        return read_match(self.catalogue.matches[self.match_id or 0], self._home.downloads)

    def checkpoint(self, name: str) -> Path:
        """Where the reader keeps one training's progress, until it has finished."""
        return self._home.model(self.version) / f"{self.reader.name if self.reader else 'trial'}.{name}.resume"

    @property
    def own_folder(self) -> Path:
        """Where the reader's files lie, for one that writes them itself."""
        if self.reader is None:
            raise ValueError("Only a step has a folder of its own")
        return _artefact(self._home, self.version, self.match_id, self.reader).folder

    def artefact(self, of: Step) -> Artefact:
        if self.reader and of not in self.reader.reads:
            raise self._refuse(of.name)
        return _artefact(self._home, self.version, self.match_id, of)

    def record(self, of: Step) -> Record | None:
        return self.artefact(of).record()

    def metadata(self, of: Step) -> dict[str, Any]:
        record = self.record(of)
        return record.metadata if record else {}

    def path(self, of: Step, name: str) -> Path:
        """One of a step's files. Steps share folders, so the name must be in the step's own record."""
        record = self.record(of)
        if self.reader and not (record and name in record.files):
            raise self._refuse(name)
        return self.artefact(of).folder / name

    def table(self, of: Step, name: str = "", columns: list[str] | None = None) -> pl.DataFrame:
        """A step's table; without a name, the one named after it."""
        season = self.season if of.scope is Scope.SUMMARY else None
        return files.read_table(self.path(of, f"{name or of.name}.parquet"), columns, season)

    def json(self, of: Step, name: str) -> Any:
        return files.read_json(self.path(of, name))

    def reading(self) -> Record | None:
        """The record that says whether this match is usable. None until today's code has read it."""
        record = _reading(self._home, self.match_id or 0).record()
        return record if record and record.revision == READING_REVISION else None

    def listed_readings(self) -> dict[int, Record]:
        """Of every listed match that has been read, usable or not."""
        return {i: reading for i in self.catalogue.matches if (reading := self.on(i).reading())}

    @cached_property
    def _read(self) -> dict[int, Record]:
        """The readings of the matches that this view may read, and that are not set aside."""
        match_ids = read_catalogue(self._home).matches if self._of_season is None else self._of_season
        readings = {match_id: self.on(match_id).reading() for match_id in match_ids if self._may_read(match_id)}
        return {i: reading for i, reading in readings.items() if reading and reading.status == Status.OK}

    @cached_property
    def twins(self) -> dict[int, str]:
        """The matches that are not counted because another id holds the same game, each with its reason."""
        return twins_among(self._read, read_catalogue(self._home).matches)

    @cached_property
    def _readings(self) -> dict[int, Record]:
        """Of the usable matches that this view may read."""
        usable = {i: reading for i, reading in self._read.items() if i not in self.twins}
        return dict(sorted(usable.items(), key=lambda item: item[1].metadata["date"]))  # only the files may state it

    @property
    def seasons(self) -> list[SeasonKey]:
        return sorted(set(map(_season_of, self._readings.values())))

    @cached_property
    def usable(self) -> dict[int, str]:
        """Content hashes of the matches with status ok, in the order they were played. Training sees only its own."""
        return {match_id: reading.matches[match_id] for match_id, reading in self._readings.items()}

    def each(self, match_ids: Iterable[int] | None = None) -> Iterator[Self]:
        """A view of each usable match, or of those of `match_ids` that are usable."""
        return (self.on(i) for i in (self.usable if match_ids is None else match_ids) if i in self.usable)

    def held_out(self) -> list[Self]:
        return [match for match in self.each() if match.match_id not in self.manifest.seen]

    def split(self) -> tuple[list[Self], list[Self]]:
        """The version's training matches, and its validation matches."""
        return list(self.each(self.manifest.train)), list(self.each(self.manifest.validation))

    def in_groups(self, size: int = 40) -> Iterator[list[Self]]:
        """The usable matches a few at a time, for a table that is too long to hold whole."""
        matches = list(self.each())
        return (matches[start : start + size] for start in range(0, len(matches), size))

"""Model versions. Each is named after its manifest, which says exactly what it is made from."""

from enum import StrEnum
from functools import cached_property
from typing import Any

import msgspec

from decision_value import files
from decision_value.errors import StoreError
from decision_value.settings import ModelSettings
from decision_value.store.home import Home

VERSION_PATTERN = r"v[0-9a-f]{10}"
FEW_MATCHES = 20  # a training on fewer is a small one


class Split(StrEnum):
    """The part that a match played in making a model."""

    TRAIN = "train"
    VALIDATION = "validation"
    HELD_OUT = "held_out"


class Code(msgspec.Struct, frozen=True, omit_defaults=True):
    """The code behind a model's numbers."""

    revisions: dict[str, int]  # of every step that trains, or that works on one match
    features: list[str]  # what the critic reads, in order
    source: str = ""  # where its weights come from, if today's code would train others


class Manifest(msgspec.Struct, dict=True, omit_defaults=True):
    """What a model version is made from: settings, matches by content hash, code and rules."""

    settings: dict[str, Any]
    train: dict[int, str]
    validation: dict[int, str]
    code: Code = Code({}, [])
    simulated: bool = False
    providers: list[str] = []  # of its matches' events
    rules: dict[str, float] = {}  # what is set by hand

    @cached_property
    def version(self) -> str:
        """The same matches, settings and code always get the same name."""
        return "v" + files.fingerprint(self)[:10]

    @cached_property
    def model_settings(self) -> ModelSettings:
        return ModelSettings(**self.settings)

    @cached_property
    def seen(self) -> dict[int, str]:
        return self.train | self.validation

    @property
    def small_training(self) -> str:
        """What every page and table must say of a model that learned from too few matches; else nothing."""
        if len(self.seen) >= FEW_MATCHES:
            return ""
        return f"This model is a small training, on only {len(self.seen)} matches, so its values and lists are rough"

    def split_of(self, match_id: int) -> Split:
        if match_id in self.train:
            return Split.TRAIN
        return Split.VALIDATION if match_id in self.validation else Split.HELD_OUT


class Origin(msgspec.Struct):
    """How a version came to this home. It is no part of the version's name."""

    flags: dict[str, Any] = {}  # the settings that were given by hand, which outlast dv.toml's
    imported: bool = False
    carried_over: bool = False  # whether its weights are an older version's
    starter: bool = False  # whether it came with the package
    order: int = 0  # among the home's versions


def read_manifest(home: Home, version: str) -> Manifest:
    path = home.model(version) / "manifest.json"
    manifest = files.read_either(path, Manifest)
    if manifest is None or manifest.version != version:
        raise StoreError(f"{path} is missing, or is not model {version}'s. Restore it from a backup.")
    return manifest


def read_origin(home: Home, version: str) -> Origin:
    return files.read_either(home.model(version) / "origin.json", Origin) or Origin()


def write_manifest(home: Home, manifest: Manifest, origin: Origin) -> None:
    """Store a version. One that the home has already keeps its place in the order."""
    orders = {version: read_origin(home, version).order for version in all_versions(home)}
    order = orders.get(manifest.version, max(orders.values(), default=0) + 1)
    files.write_twice(home.model(manifest.version) / "origin.json", msgspec.structs.replace(origin, order=order))
    files.write_twice(home.model(manifest.version) / "manifest.json", manifest)


def all_versions(home: Home) -> list[str]:
    """Oldest first."""
    written = {path.parent.name: path.stat().st_mtime for path in home.store.glob("models/*/manifest.json*")}
    return sorted(written, key=lambda version: (read_origin(home, version).order, written[version]))

"""Model versions, and the slots (production and variants) that point at them."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from decision_value.errors import SettingsError, StoreError
from decision_value.settings import ModelSettings
from decision_value.store import files
from decision_value.store.home import PRODUCTION, Home


class Manifest(msgspec.Struct, dict=True):
    """What a model version is made from: settings, and matches by content hash."""

    settings: dict[str, Any]
    train: dict[int, str]
    validation: dict[int, str]

    @property
    def version(self) -> str:
        """The same matches and settings always get the same name."""
        return "v" + files.fingerprint(msgspec.to_builtins(self, str_keys=True))[:10]

    @property
    def model_settings(self) -> ModelSettings:
        return ModelSettings(**self.settings)

    @cached_property
    def seen(self) -> dict[int, str]:
        return self.train | self.validation

    def split_of(self, match_id: int) -> str:
        return "train" if match_id in self.train else "validation" if match_id in self.validation else "held_out"


class Slot(msgspec.Struct):
    """`target` is the version that runs work on. It becomes `published` once its tables are whole."""

    target: str = ""
    published: str = ""
    pinned: bool = False
    history: list[str] = []  # the versions published here, oldest first
    considered: str = ""  # fingerprint of the matches there were when training was last done or tried


def _decode(path: Path, kind: Any, default: Any) -> Any:
    try:
        return msgspec.convert(files.read_json(path, default), kind, str_keys=True)
    except msgspec.ValidationError as error:
        raise StoreError(f"{path} is damaged ({error}). Restore it from a backup.") from None


@files.until_changed
def _parse_manifest(path: Path) -> Manifest:
    return _decode(path, Manifest, None)


def read_manifest(home: Home, version: str) -> Manifest:
    try:
        return _parse_manifest(home.model(version) / "manifest.json")
    except FileNotFoundError as error:
        raise StoreError(f"{error.filename} is missing. Restore it from a backup.") from None


def read_slots(home: Home) -> dict[str, Slot]:
    return _decode(home.store / "slots.json", dict[str, Slot], {})


def read_slot(home: Home, name: str = PRODUCTION) -> Slot:
    return read_slots(home).get(name, Slot())


def write_slot(home: Home, name: str, slot: Slot) -> None:
    files.write_json(home.store / "slots.json", msgspec.to_builtins(read_slots(home) | {name: slot}))


def variant_slot(name: str) -> str:
    """The slot of a variant; production for no name. Names become folders, so they are kept plain."""
    if not name:
        return PRODUCTION
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII) or name.lower() in (PRODUCTION, "previous"):
        raise SettingsError(
            f"{name!r} cannot name a variant: use letters, digits, '.', '-' and '_', and neither "
            "'production' nor 'previous'."
        )
    return name


def all_versions(home: Home) -> list[str]:
    """Oldest first."""
    manifests = sorted((home.store / "models").glob("*/manifest.json"), key=lambda path: path.stat().st_mtime)
    return [path.parent.name for path in manifests]


def resolve_version(home: Home, name: str) -> str:
    """The version meant by a version id, a variant's name, 'production' or 'previous'."""
    slots = read_slots(home)
    history = read_slot(home).history
    if name in slots and slots[name].published:
        return slots[name].published
    if name == "previous" and len(history) > 1:
        return history[-2]
    if name in all_versions(home):
        return name
    known = [slot for slot in slots if slots[slot].published] + all_versions(home)
    if not any(slot.published for slot in slots.values()):
        raise StoreError(f"{home.root} holds no results yet. Run `dv run --source SOURCE --home {home.root}` first.")
    raise StoreError(f"There is no model {name!r} in {home.root}. It has: {', '.join(known)}.")

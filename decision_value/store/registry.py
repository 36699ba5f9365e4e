"""The names that point at model versions: production, and each variant."""

import re

import msgspec

from decision_value import files
from decision_value.errors import SettingsError, StoreError
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import VERSION_PATTERN, all_versions

PREVIOUS = "previous"
CHALLENGER = "challenger"  # the schedule's variant
TUNING = "tuning"  # the version whose matches and rewards `dv tune` uses
RESERVED = (PRODUCTION, PREVIOUS, CHALLENGER, TUNING)
REGISTRY_FILE = "slots.json"


class Alias(msgspec.Struct, frozen=True):
    """What a name stands for. Runs work on `target`, which becomes `published` with its first snapshot."""

    target: str = ""
    published: str = ""
    pinned: bool = False
    history: tuple[str, ...] = ()  # the versions published under this name, oldest first
    considered: str = ""  # fingerprint of the matches there were when training was last done or tried


def read_aliases(home: Home) -> dict[str, Alias]:
    return files.read_either(home.store / REGISTRY_FILE, dict[str, Alias]) or {}


def read_alias(home: Home, name: str = PRODUCTION) -> Alias:
    return read_aliases(home).get(name, Alias())


def update_alias(home: Home, name: str, **changes: object) -> None:
    """Change several of an alias's fields in one step."""
    alias = msgspec.structs.replace(read_alias(home, name), **changes)
    files.write_twice(home.store / REGISTRY_FILE, read_aliases(home) | {name: alias})


def alias_of_variant(variant: str) -> str:
    """A user's name for a variant, checked; production for none. Names become folders, so they are kept plain."""
    if not variant:
        return PRODUCTION
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", variant, re.ASCII):
        raise SettingsError(f"{variant!r} cannot name a variant: use letters, digits, '.', '-' and '_'.")
    if variant.lower() in RESERVED or re.fullmatch(VERSION_PATTERN, variant):
        raise SettingsError(
            f"{variant!r} cannot name a variant: {', '.join(RESERVED)} and the names of versions are reserved."
        )
    return variant


def resolve_version(home: Home, name: str) -> str:
    """The version meant by a version id, a variant's name, 'production' or 'previous'."""
    aliases = read_aliases(home)
    published = {alias_name: alias.published for alias_name, alias in aliases.items() if alias.published}
    history = aliases.get(PRODUCTION, Alias()).history
    if name in published:
        return published[name]
    if name == PREVIOUS and len(history) > 1:
        return history[-2]
    if name in all_versions(home):
        return name
    if not published:
        raise StoreError(f"{home.root} holds no results yet. Run `dv run --source SOURCE --home {home.root}` first.")
    raise StoreError(
        f"There is no model {name!r} in {home.root}. It has: {', '.join([*published, *all_versions(home)])}."
    )

"""What can still be done with a model of an older format. Format 1 recorded no code, and format 2 no rules."""

from typing import Any

from decision_value.errors import StoreError
from decision_value.store.manifests import Manifest


def _format(manifest: Manifest) -> int:
    return 3 if manifest.rules else 2 if manifest.code.revisions else 1


def why_too_old(manifest: Manifest) -> str:
    """Empty for a model of today's format."""
    return f"it was trained in store format {_format(manifest)}" if _format(manifest) < 3 else ""


def has_migrated_weights(manifest: Manifest) -> bool:
    """Whether it is too old to run, but today's code gives the same `dv` with its weights."""
    return _format(manifest) == 2


def require_readable_weights(manifest: Manifest) -> None:
    if _format(manifest) == 1:
        raise StoreError(
            f"Model {manifest.version} is from store format 1. Its tables can be read, but its moments and what-ifs "
            "need its successor, which `dv run` trains."
        )


def settings_today(manifest: Manifest) -> dict[str, Any]:
    """The settings for a model that follows this one. Format 1 discounted goals by default, which net xG is not."""
    settings = manifest.settings
    by_old_default = _format(manifest) == 1 and (settings["reward"], settings["gamma"]) == ("goals", 0.99)
    return settings | {"gamma": 1.0} if by_old_default else settings

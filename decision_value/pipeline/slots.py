"""Which model version a run works on."""

import logging
import math
from typing import Any

import msgspec

from decision_value.errors import SettingsError, TrainingError
from decision_value.learning.split import FEW_MATCHES, HELD_OUT_SHARE, make_manifest, training_matches
from decision_value.pipeline.steps import Task
from decision_value.settings import ModelSettings, build_settings, differences
from decision_value.store import files
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.versions import Manifest, read_manifest, read_slot, write_slot

CHALLENGER = "challenger"

log = logging.getLogger(__name__)


def usable_matches(home: Home) -> dict[int, str]:
    """Content hashes of the usable matches; with none, an error that says why."""
    task = Task(home)
    if not task.usable:
        reasons = [verdict.reason for verdict in (task.on(i).verdict() for i in task.catalogue.matches) if verdict]
        why = f"For example: {reasons[0]}" if reasons else "Materialise match_catalogue and the per-match assets first."
        raise TrainingError(f"None of the {len(task.catalogue.matches)} listed matches is usable. {why}")
    return task.usable


def data_fingerprint(home: Home) -> str:
    return files.fingerprint(sorted(Task(home).usable.items()))


def _wanted_settings(home: Home, slot_name: str, flags: dict[str, Any]) -> ModelSettings:
    """A home keeps its training seasons unless told others, so that held-out matches stay held out."""
    chosen = home.chosen_settings(flags)
    if standing := read_slot(home, slot_name).published or read_slot(home).published:
        chosen = {"train": read_manifest(home, standing).settings["train"]} | chosen
    return build_settings(chosen).for_model()


def choose_manifest(home: Home, slot_name: str, flags: dict[str, Any], retrain: bool) -> Manifest:
    """The slot's standing model, or a new one where there is none, or training is asked for."""
    slot, wanted, usable = read_slot(home, slot_name), _wanted_settings(home, slot_name, flags), usable_matches(home)
    if slot.published:
        standing = read_manifest(home, slot.published)
        changed = differences(standing.model_settings, wanted)
        asked = bool(changed and set(home.chosen_settings(flags)) & set(ModelSettings.model_fields) - {"train"})
        asked |= standing.settings["train"] != wanted.train
        if retrain and slot.pinned:
            raise SettingsError(f"Model {slot.published} is pinned. Run `dv promote --unpin`, or train a --variant.")
        if not retrain and not (asked and slot_name != PRODUCTION):
            if asked:
                log.warning(
                    "These settings differ from the standing model's, and were not used (%s). "
                    "Add --retrain to train with them, or --variant NAME to try them beside it.",
                    "; ".join(changed),
                )
            return standing
    listed = [match for match_id, match in Task(home).catalogue.matches.items() if match_id in usable]
    return make_manifest(training_matches(listed, wanted.train), usable, wanted)


def challenger_manifest(home: Home) -> Manifest:
    """The champion's settings, on all but the newest fifth of the matches. The champion has seen none of those."""
    champion, usable = read_manifest(home, read_slot(home).published), usable_matches(home)
    newest = [i for i in usable if i not in champion.seen][-math.ceil(HELD_OUT_SHARE * len(usable)) :]
    if not newest:
        raise TrainingError("The champion has seen every match, so there is none to compare a challenger on.")
    settings = champion.model_settings.model_copy(update={"train": ""})
    return make_manifest([i for i in usable if i not in newest], usable, settings)


def aim_at(home: Home, slot_name: str, manifest: Manifest) -> None:
    """Store the manifest, and make its version the one that the slot's runs work on."""
    files.write_json(home.model(manifest.version) / "manifest.json", msgspec.to_builtins(manifest))
    slot = read_slot(home, slot_name)
    if manifest.version not in (slot.published, slot.target):
        slot.considered = data_fingerprint(home)
        if len(manifest.seen) < FEW_MATCHES:
            log.warning(
                "There is too little to train on: %d matches. Read the values as rough until there are %d.",
                len(manifest.seen),
                FEW_MATCHES,
            )
    slot.target = manifest.version
    write_slot(home, slot_name, slot)


def set_pinned(home: Home, pinned: bool) -> None:
    slot = read_slot(home)
    slot.pinned = pinned
    write_slot(home, PRODUCTION, slot)

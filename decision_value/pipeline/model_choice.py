"""Which model version a run works on: the standing one, its successor, or a new one."""

import logging
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from decision_value import files, starter
from decision_value.errors import SettingsError, TrainingError, UnusedSettingsError
from decision_value.football.match import Status
from decision_value.pipeline import graph, provenance
from decision_value.pipeline.model_files import carried_over, read_model_file, store_parts
from decision_value.pipeline.split import bounded_sample, split_off_validation, training_matches
from decision_value.pipeline.step import Until
from decision_value.pipeline.steps.matches import read_fixture
from decision_value.pipeline.workspace import Workspace
from decision_value.rules import RULES
from decision_value.settings import ModelSettings, build_settings, differences
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import FEW_MATCHES, Manifest, Origin, read_manifest, read_origin, write_manifest
from decision_value.store.migrations.models import settings_today
from decision_value.store.registry import read_alias, update_alias
from decision_value.store.snapshots import latest_snapshot

_ASK_FOR_TRAINING = {"train", "preset"}  # the settings of dv.toml that name a training, however small

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    """A model version, and how it came about."""

    manifest: Manifest
    origin: Origin


def stored_choice(home: Home, version: str) -> Choice:
    return Choice(read_manifest(home, version), read_origin(home, version))


def usable_matches(home: Home) -> dict[int, str]:
    """Content hashes of the usable matches; with none, an error that says why."""
    work = Workspace(home)
    if not work.usable:
        reasons = [reading.reason for reading in work.listed_readings().values()]
        why = f"For example: {reasons[0]}" if reasons else "Materialise match_catalogue and the per-match assets first."
        raise TrainingError(f"None of the {len(work.catalogue.matches)} listed matches is usable. {why}")
    return work.usable


def data_fingerprint(home: Home) -> str:
    return files.fingerprint(sorted(Workspace(home).usable.items()))


def reach(home: Home, version: str) -> Until:
    """How far a version has been taken, so that keeping it current trains nothing that nobody asked for."""
    work, reached = Workspace(home, version), Until.VALUES
    for until in Until:
        later_parts = set(graph.trained_parts(until)) - set(graph.trained_parts(Until.VALUES))
        if version and all(work.record(part) for part in later_parts):
            reached = until
    return reached


def new_version(home: Home, train: list[int], validation: list[int], settings: ModelSettings) -> Manifest:
    hashes, catalogue = usable_matches(home), Workspace(home).catalogue
    return Manifest(
        settings.model_dump(),
        {match_id: hashes[match_id] for match_id in train},
        {match_id: hashes[match_id] for match_id in validation},
        provenance.current_code(settings),
        catalogue.simulated,
        sorted({catalogue.matches[match_id].provider for match_id in train + validation}),
        asdict(RULES),
    )


def _wanted_settings(home: Home, base: Choice | None, flags: dict[str, Any]) -> tuple[ModelSettings, dict[str, Any]]:
    """The settings to train with, and those among them that were given by hand.

    Later ones win: the base model's, dv.toml's, what was given by hand for the base model, and `flags`. Another preset
    starts afresh, but for the training seasons, so that held-out matches stay held out.
    """
    from_files = home.file_settings()
    if base is None:
        return build_settings(from_files | flags).for_model(), flags
    standing, by_hand = settings_today(base.manifest), base.origin.flags
    if base.origin.imported:
        by_hand = standing
    if (from_files | by_hand | flags).get("preset", standing["preset"]) != standing["preset"]:
        standing = {"train": standing["train"]}
        by_hand = {name: value for name, value in by_hand.items() if name == "train"}
    return build_settings(standing | from_files | by_hand | flags).for_model(), by_hand | flags


def _usable_split(manifest: Manifest, usable: dict[int, str]) -> tuple[list[int], list[int]]:
    """A model's training and validation matches, less those that are no longer usable."""
    return [i for i in manifest.train if i in usable], [i for i in manifest.validation if i in usable]


def _starter(home: Home) -> Choice:
    """The package's model, stored in the home."""
    manifest, records, stored = read_model_file(starter.PATH)
    store_parts(home, records, stored, starter.PATH)
    choice = Choice(manifest, Origin(imported=True, starter=True))
    write_manifest(home, *choice)
    return choice


def _with_same_weights(home: Home, outdated: Choice) -> Choice | None:
    """Store an outdated version's trained parts under a version of today's, where that is possible."""
    snapshot = latest_snapshot(home, outdated.manifest.version)
    parts = {part.name for part in provenance.lasting_parts(outdated.manifest)}
    if snapshot is None or not parts:
        return None
    trained = [record for name, record in snapshot.index.records.items() if name in parts]
    stored = {name: snapshot.read(name) for record in trained for name in record.files}
    manifest, records, stored = carried_over(outdated.manifest, trained, stored)
    choice = Choice(manifest, replace(outdated.origin, carried_over=True))
    write_manifest(home, *choice)
    store_parts(home, records, stored, snapshot.folder)
    log.warning(
        "Model %s goes on as %s, since %s. It has the same critic, and so the same DV.",
        outdated.manifest.version,
        manifest.version,
        provenance.why_outdated(outdated.manifest),
    )
    return choice


def successor(home: Home, outdated: Choice, pinned: bool = False) -> Choice:
    """A version that today's code can run, from the same matches and settings.

    Where the old critic lasts it is kept, unless its matches have changed and it may be trained on them again.
    Otherwise a pinned one stays.
    """
    old = outdated.manifest
    if outdated.origin.starter and not pinned:
        log.warning("The starter model %s gives way to this release's. Its tables stay.", old.version)
        return _starter(home)
    train, validation = _usable_split(old, usable_matches(home))
    has_same_matches = not provenance.why_untrainable(Workspace(home, old.version))
    keeps_weights = has_same_matches or pinned or outdated.origin.imported or not (train and validation)
    if keeps_weights and (carried := _with_same_weights(home, outdated)):
        return carried
    if pinned:
        return outdated
    if not (train and validation):
        raise TrainingError(
            f"Model {old.version} needs a successor, but the matches that it learned from are not here. "
            "Run with --retrain to train on today's."
        )
    settings = ModelSettings(**settings_today(old))
    if changed := differences(old.model_settings, settings):
        log.warning("So that DV is the expected net xG, an old default changes: %s.", changed[0])
    new = new_version(home, train, validation, settings)
    gone = len(old.seen) - len(new.seen)
    log.warning(
        "Model %s cannot value matches in this release: %s. Its successor %s is trained from the same matches and "
        "settings%s, and takes over its name. The old tables stay: decision_value.load(home, %r).",
        old.version,
        provenance.why_outdated(old),
        new.version,
        f", less {gone} that are no longer usable" if gone else "",
        old.version,
    )
    return Choice(new, Origin(outdated.origin.flags))


def _require_whole_source(home: Home, train: str) -> None:
    """A run that the source cut short must not train on the part that arrived."""
    work = Workspace(home)
    set_aside = {i: reading for i, reading in work.listed_readings().items() if reading.status == Status.SET_ASIDE}
    unreached = {i: reading for i, reading in set_aside.items() if reading.metadata.get("unreachable")}
    listed = [listing for i, listing in work.catalogue.matches.items() if i in work.usable or i in unreached]
    if unreached and (missing := [i for i in training_matches(listed, train) if i in unreached]):
        raise TrainingError(
            f"{len(missing)} training match(es) could not be fetched, such as {unreached[missing[0]].reason}. "
            "Nothing was trained. Run again: what has arrived is kept."
        )


def require_used(home: Home, name: str, flags: dict[str, Any], retrain: bool) -> None:
    """Refuse model settings that are given for a run which would ignore them."""
    if retrain or name != PRODUCTION or not (published := read_alias(home).published):
        return
    standing = settings_today(read_manifest(home, published))
    given = build_settings(standing | flags).model_dump()
    if unused := [f"{key}: {standing[key]!r} → {given[key]!r}" for key in flags if standing[key] != given[key]]:
        raise UnusedSettingsError(f"This run keeps model {published}, so it would not use {'; '.join(unused)}.")


def choose(home: Home, name: str, flags: dict[str, Any], retrain: bool) -> Choice:
    """The version that a run under this alias works on. `flags` are the model settings given for the run."""
    require_used(home, name, flags, retrain)
    alias, usable = read_alias(home, name), usable_matches(home)
    base_version = alias.published or read_alias(home).published
    base = stored_choice(home, base_version) if base_version else None
    wanted, by_hand = _wanted_settings(home, base, flags)
    changed = differences(ModelSettings(**settings_today(base.manifest)), wanted) if base else []
    if base and alias.published:
        outdated = provenance.why_outdated(base.manifest)
        if retrain and alias.pinned and not outdated:
            raise SettingsError(f"Model {alias.published} is pinned. Run `dv promote --unpin`, or train a --variant.")
        other_flags = any(wanted.model_dump()[setting] != base.manifest.settings[setting] for setting in flags)
        if not retrain and not (other_flags and name != PRODUCTION):
            if changed:
                log.warning(
                    "The settings in dv.toml differ from the standing model's (%s). They wait for its next training.",
                    "; ".join(changed),
                )
            return successor(home, base, alias.pinned) if outdated else base
    if base and base.origin.starter:  # whose matches and settings are no guide to this home's
        base, (wanted, by_hand) = None, _wanted_settings(home, None, flags)
    if base:
        log.info("Settings against model %s: %s.", base_version, "; ".join(changed) or "the same")

    _require_whole_source(home, wanted.train)
    # A variant learns from the matches of the model that it starts from, so that only what was changed differs.
    if base and not retrain and name != PRODUCTION and wanted.train == base.manifest.settings["train"]:
        train, validation = _usable_split(base.manifest, usable)
        if train and validation:
            if gone := len(base.manifest.seen) - len(train) - len(validation):
                log.warning("%d of model %s's matches are no longer usable, and are left out.", gone, base_version)
            return Choice(new_version(home, train, validation, wanted), Origin(by_hand))
    # Some matches' dates are known only from their files.
    work = Workspace(home)
    listed = [replace(work.catalogue.matches[i], fixture=read_fixture(work.on(i))) for i in usable]
    offered = training_matches(listed, wanted.train)
    is_asked_for = retrain or name != PRODUCTION or flags or _ASK_FOR_TRAINING & set(home.file_settings())
    if len(offered) < FEW_MATCHES and not is_asked_for:
        log.warning(
            "There are %d training match(es), and a model of your own needs %d, so this run takes the starter model%s. "
            "`dv run --retrain` trains on your matches, however few.",
            len(offered),
            FEW_MATCHES,
            "" if wanted == build_settings({}).for_model() else ", and none of the settings for training",
        )
        return _starter(home)
    if len(sample := bounded_sample(work, set(offered))) < len(offered):
        log.info("Of %d training matches the model takes %d. The rest are held out.", len(offered), len(sample))
    train, validation = split_off_validation(sample, wanted.seed)
    return Choice(new_version(home, train, validation, wanted), Origin(by_hand))


def require_same_kind(home: Home, choice: Choice) -> None:
    """Simulated and real football must not be mistaken for each other. The starter may be tried on either."""
    manifest, catalogue = choice.manifest, Workspace(home).catalogue
    if catalogue.matches and manifest.simulated != catalogue.simulated and not choice.origin.starter:
        kinds = ("simulated", "real") if manifest.simulated else ("real", "simulated")
        raise SettingsError(
            f"Model {manifest.version} learned from {kinds[0]} matches, and this home's are {kinds[1]}."
        )


def work_on(home: Home, name: str, choice: Choice) -> None:
    """Store the version, and make it the one that the alias's runs work on."""
    manifest, alias = choice.manifest, read_alias(home, name)
    require_same_kind(home, choice)
    write_manifest(home, manifest, choice.origin)
    if manifest.version in (alias.published, alias.target):
        update_alias(home, name, target=manifest.version)
        return
    if manifest.small_training:
        log.warning("%s. A sound one needs %d.", manifest.small_training, FEW_MATCHES)
    update_alias(home, name, target=manifest.version, considered=data_fingerprint(home))

"""Which matches train a model. Splits are by match, and validation matches come out of the training ones."""

import math
from collections import defaultdict

from decision_value.errors import SettingsError, TrainingError
from decision_value.settings import ModelSettings, parse_seasons
from decision_value.sources.base import Listed
from decision_value.store.files import fingerprint
from decision_value.store.versions import Manifest

HELD_OUT_SHARE = 0.2
VALIDATION_SHARE = 0.2
FEW_MATCHES = 20  # below this, a run warns that its values are rough


def training_matches(listed: list[Listed], train: str) -> list[int]:
    """Those of the seasons in `train`; without it, all but the latest 20% of each competition."""
    if seasons := parse_seasons(train):
        present = {match.season_key for match in listed}
        if absent := [f"{c}/{s}" for c, s in seasons if (c, s) not in present]:
            have = ", ".join(f"{c}/{s}" for c, s in sorted(present))
            raise SettingsError(f"The training season {', '.join(absent)} has no usable match. Those that do: {have}.")
        return [match.record.match_id for match in listed if match.season_key in seasons]
    competitions = defaultdict(list)
    for match in sorted(listed, key=lambda match: match.kick_off):
        competitions[match.season.competition_id].append(match.record.match_id)
    return [i for ids in competitions.values() for i in ids[: len(ids) - round(HELD_OUT_SHARE * len(ids))]]


def make_manifest(match_ids: list[int], hashes: dict[int, str], settings: ModelSettings) -> Manifest:
    """Set a fifth of the matches apart for validation, by a seeded hash of their ids."""
    if len(match_ids) < 2:
        raise TrainingError(
            f"There is too little to train on: {len(match_ids)} usable training match. At least 2 are needed, one "
            f"of them for validation, and {FEW_MATCHES} or more for values worth reading."
        )
    shuffled = sorted(match_ids, key=lambda match_id: fingerprint([settings.seed, match_id]))
    count = max(1, math.floor(VALIDATION_SHARE * len(shuffled)))
    train, validation = ({i: hashes[i] for i in sorted(part)} for part in (shuffled[count:], shuffled[:count]))
    return Manifest(settings.model_dump(), train, validation)

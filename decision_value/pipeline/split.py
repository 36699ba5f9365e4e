"""Which matches train a model. Splits are by match, and validation matches come out of the training ones."""

import math
from collections import defaultdict

from decision_value.errors import SettingsError, TrainingError
from decision_value.files import fingerprint
from decision_value.providers.base import Listing
from decision_value.settings import parse_seasons, season_label
from decision_value.store.manifests import FEW_MATCHES

HELD_OUT_SHARE = 0.2
VALIDATION_SHARE = 0.2


def training_matches(listed: list[Listing], train: str) -> list[int]:
    """Those of the seasons in `train`; without it, all but the latest 20% of each competition."""
    fixtures = [listing.fixture for listing in sorted(listed, key=lambda listing: listing.order)]
    if seasons := parse_seasons(train):
        present = {fixture.season_key for fixture in fixtures}
        if absent := [season_label(key) for key in seasons if key not in present]:
            have = ", ".join(map(season_label, sorted(present)))
            raise SettingsError(f"The training season {', '.join(absent)} has no usable match. Those that do: {have}.")
        return [fixture.match_id for fixture in fixtures if fixture.season_key in seasons]
    competitions = defaultdict(list)
    for fixture in fixtures:
        competitions[fixture.competition_id].append(fixture.match_id)
    return [i for ids in competitions.values() for i in ids[: len(ids) - round(HELD_OUT_SHARE * len(ids))]]


def split_off_validation(match_ids: list[int], seed: int) -> tuple[list[int], list[int]]:
    """The matches to fit on, and a fifth to stop on, chosen by a seeded hash of their ids."""
    if len(match_ids) < 2:
        raise TrainingError(
            f"There is too little to train on: {len(match_ids)} usable training match. At least 2 are needed, one "
            f"of them for validation, and {FEW_MATCHES} or more for values worth reading."
        )
    shuffled = sorted(match_ids, key=lambda match_id: fingerprint([seed, match_id]))
    count = max(1, math.floor(VALIDATION_SHARE * len(shuffled)))
    return sorted(shuffled[count:]), sorted(shuffled[:count])

"""Which matches train a model. Splits are by match, and validation matches come out of the training ones."""

import math
from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate

from decision_value.errors import SettingsError, TrainingError
from decision_value.files import fingerprint
from decision_value.pipeline.steps.matches import raw_match
from decision_value.pipeline.workspace import Workspace
from decision_value.providers.base import Listing
from decision_value.settings import parse_seasons, season_label
from decision_value.store.manifests import FEW_MATCHES

HELD_OUT_SHARE = 0.2
VALIDATION_SHARE = 0.2
MOST_ACTIONS = 1_250_000  # that a model learns from, since the critic holds them in memory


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


def bounded_sample(work: Workspace, match_ids: Collection[int]) -> list[int]:
    """As many of these matches as hold `MOST_ACTIONS`: first those with frames or tracking, and the latest first."""
    listings, latest_first = work.catalogue.matches, [i for i in reversed(work.usable) if i in match_ids]
    preferred = sorted(latest_first, key=lambda i: not (listings[i].has_frames or listings[i].tracking))
    totals = accumulate(work.on(i).metadata(raw_match)["rows"] for i in preferred)
    return [i for i, total in zip(preferred, totals, strict=True) if total <= MOST_ACTIONS]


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

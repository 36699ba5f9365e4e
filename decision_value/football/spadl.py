"""The one door to socceraction, and so to pandas: SPADL actions, the xT grid and VAEP's features and formula."""

import io
import warnings
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import patch

import pandas as pd
import polars as pl
from socceraction import spadl, xthreat
from socceraction.spadl import statsbomb
from socceraction.vaep import VAEP, formula

from decision_value import pitch
from decision_value.pitch import Array

# The event types that socceraction turns into actions, and the key under which it looks for their details.
_DETAIL_KEYS = {
    "Pass": "pass", "Carry": "carry", "Dribble": "dribble", "Shot": "shot", "Clearance": "clearance", "Duel": "duel",
    "Interception": "interception", "Goal Keeper": "goalkeeper", "Foul Committed": "foul_committed",
    "Miscontrol": "miscontrol", "Own Goal Against": "own_goal",
}  # fmt: skip
_NAMED = {"subtype": "type", "result": "outcome", "height": "height", "body_part": "body_part", "card": "card"}


def _extra(event: dict[str, Any], end: list[float]) -> dict[str, Any]:
    detail: dict[str, Any] = {key: {"name": event[column]} for column, key in _NAMED.items() if event[column]}
    detail["cross"] = event["cross"]
    if event["end_x"] is not None:
        detail["end_location"] = end
    return {_DETAIL_KEYS[event["event_type"]]: detail}


def to_actions(events: pl.DataFrame, match_id: int, home_team_id: int, fidelity: tuple[int, int]) -> pl.DataFrame:
    """SPADL actions as socceraction gives them: the home team attacks x = 105. `fidelity` is (xy, shot)."""
    events = events.filter(
        pl.col("event_type").is_in(list(_DETAIL_KEYS)), pl.col("x").is_not_null(), pl.col("player_id").is_not_null()
    )
    ends = pitch.to_statsbomb(events.select("end_x", "end_y").to_numpy()).tolist()
    details = events.select("event_type", "end_x", "cross", *_NAMED).iter_rows(named=True)
    frame = pd.DataFrame(
        {
            "game_id": match_id,
            "event_id": events["event_id"].to_list(),
            "period_id": events["period"].to_numpy(),
            "timestamp": pd.to_timedelta(events["seconds"].to_numpy(), unit="s"),
            "team_id": events["team_id"].to_numpy(),
            "player_id": events["player_id"].to_numpy(),
            "type_name": events["event_type"].to_list(),
            "location": pitch.to_statsbomb(events.select("x", "y").to_numpy()).tolist(),
            "extra": [_extra(event, end) for event, end in zip(details, ends, strict=True)],
        }
    )
    # The pinned release guesses both fidelity versions even when it is given them, which takes most of its time.
    with warnings.catch_warnings(), patch.object(statsbomb, "_infer_xy_fidelity_versions", return_value=fidelity):
        warnings.simplefilter("ignore", FutureWarning)
        actions = statsbomb.convert_to_actions(frame, int(home_team_id), *fidelity)
    return pl.from_pandas(actions).with_columns(
        pl.col(f"{kind}_id").replace_strict(dict(enumerate(names))).alias(f"{kind}_name")
        for kind, names in (
            ("type", spadl.config.actiontypes),
            ("result", spadl.config.results),
            ("bodypart", spadl.config.bodyparts),
        )
    )


def fit_xt_grid(actions: pl.DataFrame) -> Array:
    """(16, 12) expected threat, indexed [x, y], from actions that all attack x = 105."""
    with redirect_stdout(io.StringIO()):
        grid = xthreat.ExpectedThreat().fit(actions.to_pandas()).xT
    return grid[::-1].T.copy()


def vaep_features(actions: pl.DataFrame, home_team_id: int) -> Array:
    """socceraction's default features of each action and the two before it."""
    frame = actions.drop("type_name", "result_name", "bodypart_name").to_pandas()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return VAEP().compute_features(pd.Series({"home_team_id": home_team_id}), frame).to_numpy(dtype="float32")


def vaep_values(actions: pl.DataFrame, scores: Array, concedes: Array) -> Array:
    """Each action's VAEP, from the chances of scoring and of conceding after it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return formula.value(actions.to_pandas(), pd.Series(scores), pd.Series(concedes))["vaep_value"].to_numpy()

"""StatsBomb's events as SPADL actions, by socceraction's converter."""

import warnings
from typing import Any

import pandas as pd
import polars as pl
from socceraction.spadl import statsbomb

from decision_value.football.spadl import with_names

# The event types that socceraction turns into actions, and the key under which it looks for their details.
_DETAIL_KEYS = {
    "Pass": "pass",
    "Carry": "carry",
    "Dribble": "dribble",
    "Shot": "shot",
    "Clearance": "clearance",
    "Duel": "duel",
    "Interception": "interception",
    "Goal Keeper": "goalkeeper",
    "Foul Committed": "foul_committed",
    "Miscontrol": "miscontrol",
    "Own Goal Against": "own_goal",
}
_NAMED = {"subtype": "type", "result": "outcome", "pass_height": "height", "played_with": "body_part", "card": "card"}


def _extra(event: dict[str, Any]) -> dict[str, Any]:
    detail: dict[str, Any] = {key: {"name": event[column]} for column, key in _NAMED.items() if event[column]}
    detail["cross"] = event["cross"]
    if event["unit_end_x"] is not None:
        detail["end_location"] = [event["unit_end_x"], event["unit_end_y"]]
    return {_DETAIL_KEYS[event["event_type"]]: detail}


def to_spadl(events: pl.DataFrame, match_id: int, home_team_id: int, fidelity: tuple[int, int]) -> pl.DataFrame:
    """SPADL actions from an `event_table`. `fidelity` is StatsBomb's version for places, then for shots."""
    events = events.filter(pl.col("event_type").is_in(list(_DETAIL_KEYS))).drop_nulls(["x", "player_id"])
    # socceraction would call a sweeping keeper's clearance a claim.
    swept_clear = (pl.col("subtype") == "Keeper Sweeper") & (pl.col("result") == "Clear")
    events = events.with_columns(event_type=pl.when(swept_clear).then(pl.lit("Clearance")).otherwise("event_type"))
    details = events.select("event_type", "unit_end_x", "unit_end_y", "cross", *_NAMED).iter_rows(named=True)
    frame = pd.DataFrame(
        {
            "game_id": match_id,
            "event_id": events["event_id"].to_list(),
            "period_id": events["period"].to_numpy(),
            "timestamp": pd.to_timedelta(events["seconds"].to_numpy(), unit="s"),
            "team_id": events["team_id"].to_numpy(),
            "player_id": events["player_id"].to_numpy(),
            "type_name": events["event_type"].to_list(),
            "location": events.select("unit_x", "unit_y").to_numpy().tolist(),
            "extra": [_extra(event) for event in details],
        }
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        actions = statsbomb.convert_to_actions(frame, int(home_team_id), *fidelity)
    return with_names(pl.from_pandas(actions))

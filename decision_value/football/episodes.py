"""What followed each decision, by the terminal rules of the thesis's section 4.1.2.2, and the thesis's episodes."""

from enum import StrEnum
from typing import Any, NamedTuple

import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_DECISION, IS_OPEN_PLAY, IS_SEEN, PUT_OUT_FOR_INJURY, in_play
from decision_value.football.spells import with_spells

STOPPAGE = 20.0  # seconds without a touch after which play has stopped, as for a dropped ball


class Ending(StrEnum):
    """What followed a decision."""

    CONTINUES = "continues"
    SHOT = "shot"
    TURNOVER = "turnover"
    CLEARANCE = "clearance"
    RESTART_WON = "restart_won"
    GAP = "gap"
    STOPPAGE = "stoppage"
    OWN_GOAL_FOR = "own_goal_for"
    PERIOD_END = "period_end"


class Outcome(StrEnum):
    """How a decision turned out, in a coach's words."""

    KEPT = "kept"
    LOST = "lost"
    CLEARED = "cleared"
    GOAL = "goal"
    NO_GOAL = "no_goal"


Action = dict[str, Any]


class _Sequel(NamedTuple):
    """What followed a decision, and where, from the acting team's side."""

    ending: Ending
    x: float
    y: float


def controls(action: Action) -> bool:
    """Whether the action shows that its team has the ball, where a tackle or a clearance only touches it."""
    deliberate = action["type"] is not None and action["type"] != "clearance"
    return deliberate or action["restart"] is not None or action["type_name"] in ("keeper_claim", "keeper_pick_up")


def _seen_by(team_id: int, action: Action) -> tuple[float, float]:
    if action["team_id"] == team_id:
        return action["x"], action["y"]
    return pitch.LENGTH - action["x"], pitch.WIDTH - action["y"]


def _end(action: Action) -> tuple[float, float]:
    return (action["x"], action["y"]) if action["end_x"] is None else (action["end_x"], action["end_y"])


def _what_followed(actions: list[Action], index: int) -> _Sequel:
    action = actions[index]
    team = action["team_id"]
    if action["type"] == "shot":
        return _Sequel(Ending.SHOT, *_end(action))
    loss = Ending.CLEARANCE if action["type"] == "clearance" else Ending.TURNOVER
    gone = action["type"] == "clearance" or action["result_name"] != "success"
    place = _end(action)
    for later in range(index + 1, len(actions)):
        after = actions[later]
        if after["period"] != action["period"]:
            break
        ours, there = after["team_id"] == team, _seen_by(team, after)
        if after["result_name"] == "owngoal":
            return _Sequel(loss if ours or action["type"] == "clearance" else Ending.OWN_GOAL_FOR, *there)
        own_clearance = ours and not gone and after["type"] == "clearance"
        if not (controls(after) or own_clearance):
            if not ours and after["type_name"] != "foul" and after["result_name"] == "success":
                gone, place = True, there
            continue
        if after["left_out"] == PUT_OUT_FOR_INJURY and ours and not gone:
            return _Sequel(Ending.STOPPAGE, *there)
        waited = after["seconds"] - actions[later - 1]["seconds"] - (actions[later - 1]["duration"] or 0)
        if not gone and not after["restart"] and waited > STOPPAGE:
            return _Sequel(Ending.STOPPAGE, *place)
        if not ours:
            return _Sequel(loss, *there)
        if after["restart"] and action["type"] != "clearance":
            return _Sequel(Ending.RESTART_WON, *there)
        if gone:
            return _Sequel(loss, *(there if action["type"] == "clearance" else place))
        return _Sequel(Ending.CONTINUES if after["left_out"] is None else Ending.GAP, *there)
    return _Sequel(loss if gone else Ending.PERIOD_END, *place)


def _with_clearance_ends(played: pl.DataFrame) -> pl.DataFrame:
    """A clearance ends where the ball was next played, as in SPADL. A take-on ends at its start."""
    same_team = pl.col("team_id").shift(-1) == pl.col("team_id")
    cleared = (pl.col("type") == "clearance") & (pl.col("period").shift(-1) == pl.col("period"))
    ends = {}
    for axis, size in (("x", pitch.LENGTH), ("y", pitch.WIDTH)):
        next_place = pl.when(same_team).then(pl.col(axis).shift(-1)).otherwise(size - pl.col(axis).shift(-1))
        ends[f"end_{axis}"] = pl.when(cleared).then(next_place).otherwise(pl.coalesce(f"end_{axis}", axis))
    return played.with_columns(**ends)


def episode_table(actions: pl.DataFrame) -> pl.DataFrame:
    """One row per decision, in order, with its spell and what followed it.

    `next_x`, `next_y` is where play went on, from the acting team's side.
    """
    played = in_play(actions).with_row_index("row")
    columns = ["team_id", "period", "seconds", "duration", "type", "type_name", "result_name", "restart", "left_out"]
    rows = played.select(*columns, "x", "y", "end_x", "end_y").to_dicts()
    sequels = [_what_followed(rows, index) for index, row in enumerate(rows) if row["left_out"] is None]
    schema = {"ending": pl.String, "next_x": pl.Float64, "next_y": pl.Float64}
    spells = with_spells(played.drop_nulls("type")).select(
        "row", "spell", "reply", keeps_spell=(pl.col("type") != "clearance").any().over("spell")
    )
    table = _with_clearance_ends(played).filter(IS_DECISION).hstack(pl.DataFrame(sequels, schema=schema, orient="row"))
    table = table.join(spells, on="row", maintain_order="left")

    kind, lost = pl.col("type"), pl.col("ending") == Ending.TURNOVER
    success = pl.col("result_name") == "success"
    # c(s, s′) of Equation 4.1. By Table 4.3 a pass that arrives has kept the ball, whatever its receiver does.
    kept = (
        pl.when(kind == "shot")
        .then(False)
        .when(kind == "clearance")
        .then("keeps_spell")
        .otherwise(~lost | (success & (kind != "carry")))
    )
    outcome = (
        pl.when(kind == "shot")
        .then(pl.when(success).then(pl.lit(Outcome.GOAL)).otherwise(pl.lit(Outcome.NO_GOAL)))
        .when(kind == "clearance")
        .then(pl.lit(Outcome.CLEARED))
        .otherwise(pl.when(lost).then(pl.lit(Outcome.LOST)).otherwise(pl.lit(Outcome.KEPT)))
    )
    table = table.with_columns(kept=kept, completed=success, outcome=outcome)
    return table.drop("row", "left_out", "result_name", "duration", "keeps_spell")


def thesis_episodes(decisions: pl.DataFrame) -> pl.DataFrame:
    """The thesis's decisions, those of open play that were seen, each with its `episode`: one team's chain of them."""
    unseen_next = (pl.col("ending") == Ending.CONTINUES) & ~IS_SEEN.shift(-1, fill_value=False)
    table = decisions.with_columns(ending=pl.when(unseen_next).then(pl.lit(Ending.GAP)).otherwise("ending"))
    ends = pl.col("ending") != Ending.CONTINUES
    return table.filter(IS_OPEN_PLAY, IS_SEEN).with_columns(
        episode=ends.shift(1, fill_value=False).cum_sum().cast(pl.Int64)
    )

"""Episodes: chains of one team's decisions, cut by the terminal rules of the thesis's section 4.1.2.2."""

from enum import StrEnum
from typing import Any, NamedTuple

import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_VALUED, in_play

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


# The team keeps the ball but the chain cannot be followed: a place's value stands in for the rest.
TRUNCATED = (Ending.GAP, Ending.RESTART_WON, Ending.STOPPAGE, Ending.OWN_GOAL_FOR, Ending.PERIOD_END)
BALL_LOST = (Ending.TURNOVER, Ending.CLEARANCE)

Action = dict[str, Any]


class _Sequel(NamedTuple):
    """What followed a decision, and where, from the acting team's side."""

    ending: Ending
    x: float
    y: float


def controls(action: Action) -> bool:
    """Whether the action shows that its team has the ball, where a tackle or a clearance only touches it."""
    deliberate = action["type"] is not None and action["type"] != "clearance"
    return deliberate or action["restart"] is not None or action["type_name"] == "keeper_claim"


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
        waited = after["seconds"] - actions[later - 1]["seconds"] - (actions[later - 1]["duration"] or 0)
        if not gone and not after["restart"] and waited > STOPPAGE:
            return _Sequel(Ending.STOPPAGE, *place)
        if not ours:
            return _Sequel(loss, *there)
        if after["restart"] and action["type"] != "clearance":
            return _Sequel(Ending.RESTART_WON, *there)
        if gone:
            return _Sequel(loss, *(there if action["type"] == "clearance" else place))
        return _Sequel(Ending.CONTINUES if after["valued"] else Ending.GAP, *there)
    return _Sequel(loss if gone else Ending.PERIOD_END, *place)


def episode_table(actions: pl.DataFrame) -> pl.DataFrame:
    """One row per decision, in order. A row that is not `terminal` is followed by the next step of its episode.

    `next_x`, `next_y` is where the opponent got the ball, or the place whose value stands in for the rest.
    """
    played = in_play(actions).with_columns(valued=IS_VALUED)
    rows = played.select(
        "team_id",
        "period",
        "seconds",
        "duration",
        "type",
        "type_name",
        "result_name",
        "restart",
        "valued",
        "x",
        "y",
        "end_x",
        "end_y",
    ).to_dicts()
    endings = [_what_followed(rows, index) for index, row in enumerate(rows) if row["valued"]]
    followed = pl.DataFrame(
        endings, schema={"ending": pl.String, "next_x": pl.Float64, "next_y": pl.Float64}, orient="row"
    )
    kind, ending = pl.col("type"), pl.col("ending")
    success = pl.col("result_name") == "success"
    # A clearance has no recorded end, so SPADL's stands: where the ball was next played.
    ours, there = pl.col("team_id").shift(-1) == pl.col("team_id"), pl.col("period").shift(-1) == pl.col("period")
    played = played.with_columns(
        pl.when((kind == "clearance") & there)
        .then(pl.when(ours).then(pl.col(axis).shift(-1)).otherwise(size - pl.col(axis).shift(-1)))
        .otherwise(pl.coalesce(f"end_{axis}", axis))
        .alias(f"end_{axis}")
        for axis, size in (("x", pitch.LENGTH), ("y", pitch.WIDTH))
    )
    table = played.filter("valued").hstack(followed)
    return table.with_columns(
        terminal=ending != Ending.CONTINUES,
        episode=(ending != Ending.CONTINUES).shift(1, fill_value=False).cum_sum().cast(pl.Int64),
        # c(s, s′) of Equation 4.1. By Table 4.3 a pass that arrives has kept the ball, whatever its receiver does.
        kept=pl.when(kind.is_in(["shot", "clearance"]))
        .then(False)
        .otherwise((ending != Ending.TURNOVER) | (success & (kind != "carry"))),
        completed=success,
        outcome=pl.when(kind == "shot")
        .then(pl.when(success).then(pl.lit(Outcome.GOAL)).otherwise(pl.lit(Outcome.NO_GOAL)))
        .when(kind == "clearance")
        .then(pl.lit(Outcome.CLEARED))
        .when(ending == Ending.TURNOVER)
        .then(pl.lit(Outcome.LOST))
        .otherwise(pl.lit(Outcome.KEPT)),
    ).drop("left_out", "valued", "result_name", "duration")

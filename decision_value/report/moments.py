"""The moves that pages show, each with what pitch.js needs to draw it."""

import json

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_SEEN
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.presenting.wording import MATCH_TIME
from decision_value.results import Results
from decision_value.store.table_schema import Row
from decision_value.valuing.explanations import aim_is_unclear
from decision_value.valuing.verdicts import Verdict, listed

BEHIND_A_GOAL, SECONDS_BEFORE = 3, 30.0  # moves, and how long before it they may be
MOST_VALUABLE = 2  # of each player's moves, for when he has none with a verdict
_NOBODY: Row = {"teammates": [], "opponents": [], "keeper": None, "visible_area": []}


def _places(xy: Array) -> list[list[float]]:
    return xy[~np.isnan(xy[:, 0])].astype(float).round(1).tolist()


def _players(scene: Scenes) -> Row:
    return {
        "teammates": _places(scene.mates[0]),
        "opponents": _places(scene.outfield_opponents()[0]),
        "keeper": next(iter(_places(scene.keeper)), None),
        "visible_area": _places(pitch.clip(scene.area[0])),
    }


def _drawing(move: Row, players: Row) -> str:
    def place(prefix: str) -> list[float]:
        return [round(move[f"{prefix}{axis}"], 1) for axis in "xy"]

    arrows = [{"kind": "chosen", "to": place("end_" if aim_is_unclear(move) else "aim_")}]
    if move["gap_counts"]:
        arrows.append({"kind": "better", "to": place("best_")})
    drawing = {
        "cropped": True,
        "ball": place(""),
        **players,
        "arrows": arrows,
        "went": None if move["type"] == "take_on" else place("end_"),
    }
    return json.dumps(drawing, separators=(",", ":"))


def behind_goals(moves: pl.DataFrame, goals: pl.DataFrame) -> pl.DataFrame:
    """The last moves of the spell that led to each goal, with its `goal`: that goal's action id."""
    scored = goals.filter(pl.col("kind") != "shoot_out").select(
        "match_id", "team_id", "period", goal="action_id", at="seconds"
    )
    before = moves.join(scored, on=["match_id", "team_id", "period"])
    before = before.filter(pl.col("action_id") <= pl.col("goal"), pl.col("at") - pl.col("seconds") <= SECONDS_BEFORE)
    before = before.sort("match_id", "goal", "move").filter(
        pl.col("spell") == pl.last("spell").over("match_id", "goal")
    )
    return before.group_by("match_id", "goal", maintain_order=True).tail(BEHIND_A_GOAL)


def shown_moves(results: Results, moves: pl.DataFrame, goals: pl.DataFrame) -> pl.DataFrame:
    """Those with a verdict, those behind a goal, and each player's most valuable, with a `drawing`."""
    keys, added = ["match_id", "move"], pl.when(pl.col("type") != "shot").then("value_added")
    valuable = added.rank("ordinal", descending=True).over("competition_id", "season_id", "player_id") <= MOST_VALUABLE
    wanted = pl.concat(
        [moves.filter(pl.col("verdict").is_not_null() | valuable)[keys], behind_goals(moves, goals)[keys]]
    )
    table, drawings = moves.join(wanted, on=keys, how="semi").sort(keys), []
    for (match_id,), own in table.partition_by("match_id", as_dict=True).items():
        is_seen = own.select(IS_SEEN).to_series()
        scenes = results.scenes(match_id).of_actions(own["action_id"]) if is_seen.any() else Scenes.none()
        for row, move in enumerate(own.rows(named=True)):
            drawings.append(_drawing(move, _players(scenes[row : row + 1]) if is_seen[row] else _NOBODY))
    return table.with_columns(clock=MATCH_TIME, drawing=pl.Series(drawings, dtype=pl.String))


def notable(shown: pl.DataFrame, count: int) -> dict[str, list[Row]]:
    return {kind.value: listed(shown, kind, count).rows(named=True) for kind in (Verdict.GOOD, Verdict.MISTAKE)}

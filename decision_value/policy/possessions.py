"""Possessions and their phases (section 4.1), and the reward in goals along them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_DECISION, IS_OPEN_PLAY, IS_SEEN
from decision_value.football.episodes import controls

if TYPE_CHECKING:
    from decision_value.critic.threat import Threat

PHASES = ("transition", "build-up", "established", "attack")
PLAYS = {"lane": ("backward", "forward", "sideways", "shot"), "phase": ("short pass", "long ball", "shot")}
IS_PLAY = pl.col("type").is_in(["pass", "shot"]) & IS_OPEN_PLAY & IS_SEEN  # what the policy chooses among
OPPOSING_ACTIONS = 3  # this many in a row end a possession


@dataclass
class _Possession:
    in_transition: bool
    steps: list[dict[str, Any]] = field(default_factory=list)
    opposing: list[dict[str, Any]] = field(default_factory=list)


def phase_at(x: float, in_transition: bool = False) -> str:
    if in_transition:
        return "transition"
    if x < pitch.LENGTH / 2:
        return "build-up"
    return "established" if x < 2 * pitch.LENGTH / 3 else "attack"


def _follow(actions: list[dict[str, Any]], team_id: int) -> list[dict[str, Any]]:
    """One team's steps. Each team is followed alone, so two touches inside the opponent's possession are a short
    possession too; leaving them out would keep only the passes that turned out well."""
    steps: list[dict[str, Any]] = []
    current, period = None, None
    for action in actions:
        if action["period"] != period:
            current, period = None, action["period"]
        if action["team_id"] == team_id:
            if current is None and controls(action):
                current = _Possession(in_transition=not action["restart"])
            if current:
                current.opposing.clear()
                if action["is_step"]:
                    step = {
                        "action_id": action["action_id"],
                        "possession_id": (current.steps[0] if current.steps else action)["action_id"],
                        "xg": 0.0,
                        "lost_x": None,
                        "lost_y": None,
                    }
                    current.steps.append(step | {"phase": phase_at(action["x"], current.in_transition)})
                    steps.append(current.steps[-1])
                if current.steps:
                    current.steps[-1]["xg"] += action["xg"] or 0.0
                if action["restart"] or (action["type"] == "pass" and action["result_name"] == "success"):
                    current.in_transition = False
        elif current and action["type_name"] != "foul":
            current.opposing.append(action)
        shot = action["type_name"].startswith("shot")
        goal = action["result_name"] == "owngoal" or (shot and action["result_name"] == "success")
        if current and (goal or len(current.opposing) >= OPPOSING_ACTIONS):
            if current.steps and current.opposing:
                current.steps[-1] |= {"lost_x": current.opposing[0]["x"], "lost_y": current.opposing[0]["y"]}
            current = None
    return steps


def possession_steps(actions: pl.DataFrame, threat: "Threat") -> pl.DataFrame:
    """One row per open-play pass or shot with a frame, possession by possession, from the actions in play.

    `reward_goals` is the xG that the team creates before its next step, less, at the end, the xT of the place where
    the opponent takes over.
    """
    rows = actions.select(
        "action_id",
        "period",
        "team_id",
        "type",
        "type_name",
        "result_name",
        "restart",
        "x",
        "y",
        "xg",
        is_step=IS_DECISION & IS_PLAY,
    ).to_dicts()
    schema = {
        "action_id": pl.Int64,
        "possession_id": pl.Int64,
        "xg": pl.Float64,
        "lost_x": pl.Float64,
        "lost_y": pl.Float64,
        "phase": pl.String,
    }
    steps = pl.DataFrame(
        [step for team in sorted(set(actions["team_id"])) for step in _follow(rows, team)], schema=schema
    )
    lost = steps.select("lost_x", "lost_y").to_numpy()
    cost = np.where(np.isnan(lost[:, 0]), 0, threat.at(np.nan_to_num(lost)))
    return steps.select(
        "action_id",
        "possession_id",
        "phase",
        step=pl.int_range(pl.len()).over("possession_id"),
        last=pl.col("possession_id").is_last_distinct(),
        reward_goals=pl.col("xg") - cost,
    ).sort("possession_id", "step")

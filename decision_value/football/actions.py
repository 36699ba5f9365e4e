"""SPADL actions with their events joined back, and the thesis's five decision types (section 4.1.2.1)."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.events import SHOOT_OUT
from decision_value.football.scenes import CONTEXT
from decision_value.pitch import Array

TYPES = ("pass", "carry", "take_on", "clearance", "shot")
PASS, CARRY, TAKE_ON, CLEARANCE, SHOT = range(5)

_TYPE_OF = {"pass": "pass", "cross": "pass", "dribble": "carry", "take_on": "take_on", "clearance": "clearance",
            "shot": "shot"}  # fmt: skip
_SET_PIECES = ["throw_in", "freekick_crossed", "freekick_short", "corner_crossed", "corner_short", "goalkick",
               "shot_penalty", "shot_freekick"]  # fmt: skip
_FROM_EVENTS = ["event_id", "duration", "possession", "player_name", "known_as", "position", "x", "y", "end_x",
                "end_y", "subtype", "height", "body_part", "xg", "obv", "clock", "goals_for", "goals_against",
                "later_xg"]  # fmt: skip


def action_vector(types: Array, destinations: Array) -> Array:
    """(..., 7): the type one-hot, then the destination with the pitch scaled to [−1, 1] (Figure 4.2)."""
    scaled = 2 * pitch.clip(destinations) / pitch.SIZE - 1
    return np.concatenate([np.eye(len(TYPES))[types], scaled], axis=-1).astype(np.float32)


def type_codes(types: pl.Series) -> Array:
    return types.replace_strict({name: code for code, name in enumerate(TYPES)}, return_dtype=pl.Int64).to_numpy()


def own_side(spadl: pl.DataFrame, home_team_id: int) -> pl.DataFrame:
    """SPADL actions turned so that every team attacks x = 105."""
    at_home = pl.col("team_id") == home_team_id
    sizes = {"start_x": pitch.LENGTH, "end_x": pitch.LENGTH, "start_y": pitch.WIDTH, "end_y": pitch.WIDTH}
    return spadl.with_columns(
        pl.when(at_home).then(pl.col(name)).otherwise(size - pl.col(name)) for name, size in sizes.items()
    )


def action_table(spadl: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """One row per SPADL action. `left_out` names why it is no decision, and is null for a decision.

    Places are the event's own, which socceraction would clip to the lines and so bend a pass's direction.
    """
    table = spadl.select(
        "action_id", "team_id", "player_id", "type_name", "result_name",
        event_id="original_event_id", period="period_id", seconds="time_seconds",
    ).join(events.select(_FROM_EVENTS), on="event_id", how="left", maintain_order="left")  # fmt: skip
    restart = pl.col("subtype").is_in(["Kick Off", "Corner"]).fill_null(False)
    table = table.with_columns(
        type=pl.col("type_name").replace_strict(_TYPE_OF, default=None),
        set_piece=pl.col("type_name").is_in(_SET_PIECES) | restart,
    )
    return table.with_columns(
        left_out=pl.when(pl.col("period") >= SHOOT_OUT).then(pl.lit("shoot_out"))
        .when(pl.col("event_id").is_null()).then(pl.lit("synthetic_dribble"))
        .when(pl.col("set_piece")).then(pl.lit("set_piece"))
        .when(pl.col("type").is_null()).then(pl.lit("not_a_decision"))
        .when(pl.col("type").is_in(["pass", "carry"]) & pl.col("end_x").is_null()).then(pl.lit("no_end_location"))
        .when((pl.col("type") == "shot") & pl.col("xg").is_null()).then(pl.lit("no_xg")),
    )  # fmt: skip


def in_play(actions: pl.DataFrame) -> pl.DataFrame:
    """The actions that really happened in the match: no shoot-out, and none that socceraction made up."""
    return actions.filter(pl.col("event_id").is_not_null(), pl.col("period") < SHOOT_OUT)


def context_table(actions: pl.DataFrame) -> pl.DataFrame:
    """`CONTEXT` for each action in play. Of earlier actions it reads only starts, types and heights."""

    def before(name: str, steps: int = 1) -> pl.Expr:
        return pl.col(name).shift(steps).over("period")

    ours, mine = before("team_id") == pl.col("team_id"), before("player_id") == pl.col("player_id")
    spell = pl.struct("period", "team_id").rle_id()
    restarted = pl.when("set_piece").then("seconds").forward_fill().over("period", "team_id")
    dx, dy = pl.col("x") - before("x"), pl.col("y") - before("y")
    reach = (dx**2 + dy**2).sqrt().clip(lower_bound=1)
    return in_play(actions).with_columns(spell=spell).with_columns(
        high_ball=(before("height") == "High Pass") | (before("type_name") == "clearance"),
        header=pl.col("body_part") == "Head",
        after_carry=mine & (before("type_name") == "dribble"),
        after_take_on=mine & (before("type_name") == "take_on"),
        is_keeper=pl.col("position") == "Goalkeeper",
        seconds_held=(pl.col("seconds") - pl.col("seconds").first().over("spell")).clip(0, 30),
        seconds_since_restart=(pl.col("seconds") - restarted).fill_null(30).clip(0, 30),
        progress=pl.col("x") - pl.coalesce(pl.col("x").shift(steps).over("spell") for steps in (2, 1, 0)),
        seconds_since_last=(pl.col("seconds") - before("seconds")).clip(0, 10),
        came_x=pl.when(ours).then(dx / reach),
        came_y=pl.when(ours).then(dy / reach),
    ).select("action_id", pl.col(list(CONTEXT)).cast(pl.Float32).fill_null(0))  # fmt: skip

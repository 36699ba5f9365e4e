"""A match's actions, and the thesis's five types of decision among them (section 4.1.2.1)."""

from enum import StrEnum

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.match import GOAL_DIFFERENCE, MINUTE, SHOOT_OUT
from decision_value.football.scenes import CONTEXT
from decision_value.pitch import Array

TYPES = ("pass", "carry", "take_on", "clearance", "shot")
PASS, CARRY, TAKE_ON, CLEARANCE, SHOT = range(5)
# How a pass or shot is played. "any" is for an action that is only imagined, and is played as players usually do.
MANNERS = ("any", "ground", "low", "high", "header")
ANY, GROUND, LOW, HIGH, HEADER = range(5)


class Restart(StrEnum):
    """How a dead ball was put back into play."""

    KICK_OFF = "kick_off"
    THROW_IN = "throw_in"
    GOAL_KICK = "goal_kick"
    CORNER = "corner"
    FREE_KICK = "free_kick"
    PENALTY = "penalty"


class View(StrEnum):
    """What shows where the other players stood at an action."""

    TRACKING = "tracking"
    FRAME = "360"
    EVENTS = "events"


ACTION_SCHEMA = {
    "action_id": pl.Int64,  # SPADL's; null for a pass that SPADL drops
    "event_id": pl.String,  # the provider's; null for a carry that SPADL made up
    "period": pl.Int64,
    "seconds": pl.Float64,
    "elapsed": pl.Float64,  # seconds of play since the first kick-off
    "duration": pl.Float64,
    "clock": pl.String,
    "possession": pl.Int64,
    "goals_for": pl.Int64,
    "goals_against": pl.Int64,
    "team_id": pl.Int64,
    "player_id": pl.Int64,  # null where the provider did not see who it was
    "provider_team_id": pl.String,
    "provider_player_id": pl.String,
    "player_name": pl.String,
    "known_as": pl.String,
    "position": pl.String,  # one of POSITION_GROUPS
    "position_detail": pl.String,  # the provider's own word, only ever shown
    # What the action is.
    "type_name": pl.String,  # SPADL's
    "result_name": pl.String,
    "type": pl.String,  # one of TYPES, or null
    "restart": pl.String,
    "left_out": pl.String,  # why it is no decision; null for a decision
    "height": pl.String,  # ground, low or high
    "body_part": pl.String,  # foot, head or other
    "contested": pl.Boolean,  # played in a duel in the air, if the provider says
    "won_by_id": pl.Int64,  # the player who was fouled for a penalty, if the provider says
    "receiver_id": pl.Int64,  # of a pass that arrived
    "goal_for": pl.Int64,  # the team that the action scores for
    "x": pl.Float64,
    "y": pl.Float64,
    "end_x": pl.Float64,
    "end_y": pl.Float64,
    "target_x": pl.Float64,  # where the player stood whom a failed pass was meant for, if the provider says
    "target_y": pl.Float64,
    "xg": pl.Float64,
    "obv": pl.Float64,
    "under_pressure": pl.Boolean,  # the provider's own judgement, if it gives one
    "later_xg": pl.Float64,
    # Whether it was seen.
    "view": pl.String,
    "frame": pl.String,  # what the provider found when it checked a decision's frame
}
PASSES = [
    "pass",
    "cross",
    "throw_in",
    "goalkick",
    "corner_crossed",
    "corner_short",
    "freekick_crossed",
    "freekick_short",
]
_TYPE_OF_SPADL = {
    **dict.fromkeys(PASSES, "pass"),
    **dict.fromkeys(["shot", "shot_freekick", "shot_penalty"], "shot"),
    "dribble": "carry",
    "take_on": "take_on",
    "clearance": "clearance",
}
PUT_OUT_FOR_INJURY = "put_out_for_injury"  # a reason to leave a pass out, which also stops play
IS_DECISION = pl.col("left_out").is_null()
IS_SEEN = pl.col("view") != View.EVENTS
IS_OPEN_PLAY = pl.col("restart").is_null()


def _outside(prefix: str, margin: float) -> pl.Expr:
    along = pl.col(f"{prefix}x").is_between(-margin, pitch.LENGTH + margin)
    across = pl.col(f"{prefix}y").is_between(-margin, pitch.WIDTH + margin)
    return (~(along & across)).fill_null(False)


OFF_THE_PITCH = _outside("", 5) | _outside("end_", 20)


def action_vector(types: Array, destinations: Array) -> Array:
    """(..., 7): the type one-hot, then the destination with the pitch scaled to [−1, 1] (Figure 4.2)."""
    scaled = 2 * pitch.clip(destinations) / pitch.SIZE - 1
    return np.concatenate([np.eye(len(TYPES))[types], scaled], axis=-1).astype(np.float32)


def type_codes(types: pl.Series) -> Array:
    return types.replace_strict({name: code for code, name in enumerate(TYPES)}, return_dtype=pl.Int64).to_numpy()


def manner_codes(table: pl.DataFrame) -> Array:
    """Each row's index in `MANNERS`, from its `height` and `body_part`. A shot by foot counts as along the ground."""
    by_foot = pl.when((pl.col("type") == "shot") & pl.col("body_part").is_not_null()).then(pl.lit("ground"))
    manner = pl.when(pl.col("body_part") == "head").then(pl.lit("header")).otherwise(pl.coalesce("height", by_foot))
    codes = {name: code for code, name in enumerate(MANNERS)}
    return table.select(manner.replace_strict(codes, default=ANY, return_dtype=pl.Int64)).to_series().to_numpy()


def places(table: pl.DataFrame, prefix: str = "") -> Array:
    """(N, 2) of a table's `x` and `y`, or with a prefix such as "end_", of `end_x` and `end_y`."""
    return table.select(f"{prefix}x", f"{prefix}y").to_numpy()


def classify(actions: pl.DataFrame) -> pl.DataFrame:
    """Add each action's `type`, and `left_out`, which says why it is no decision. A provider's own reason stands."""
    kind = pl.col("type")
    reasons = {
        "shoot_out": pl.col("period") >= SHOOT_OUT,
        "synthetic_dribble": pl.col("event_id").is_null(),
        "not_a_decision": kind.is_null(),
        "no_end_location": kind.is_in(["pass", "carry"]) & pl.col("end_x").is_null(),
        "off_the_pitch": OFF_THE_PITCH,
    }
    first_reason = pl.coalesce(pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items())
    typed = actions.with_columns(type=pl.col("type_name").replace_strict(_TYPE_OF_SPADL, default=None))
    return typed.with_columns(left_out=pl.coalesce("left_out", first_reason))


def in_play(actions: pl.DataFrame) -> pl.DataFrame:
    """The actions that really happened in the match: no shoot-out, and none that SPADL made up."""
    return actions.filter(pl.col("event_id").is_not_null(), pl.col("period") < SHOOT_OUT)


def before(name: str) -> pl.Expr:
    """That column in the row before, within a period."""
    return pl.when(pl.col("period").shift() == pl.col("period")).then(pl.col(name).shift())


def context_table(actions: pl.DataFrame) -> pl.DataFrame:
    """`CONTEXT` for each action in play. Of earlier actions it reads only starts, types and heights."""
    same_team = before("team_id") == pl.col("team_id")
    same_player = before("player_id") == pl.col("player_id")
    restarted = pl.when(pl.col("restart").is_not_null()).then("seconds").forward_fill().over("period", "team_id")
    dx, dy = pl.col("x") - before("x"), pl.col("y") - before("y")
    reach = (dx**2 + dy**2).sqrt().clip(lower_bound=1)
    played = in_play(actions).with_columns(run=pl.struct("period", "team_id").rle_id())
    is_play = (pl.col("type") != "clearance").fill_null(False)
    holder = pl.when(is_play).then("team_id").backward_fill().over("period")
    played = played.with_columns(holder=holder).with_columns(held=pl.struct("period", "holder").rle_id())
    played = played.with_columns(spell_actions=pl.when(is_play).then(is_play.cum_sum().over("held") - 1))

    def five_plays_ago(name: str) -> pl.Expr:
        plays_before = is_play.cum_sum() - is_play - pl.col("spell_actions").clip(upper_bound=5)
        return pl.col(name).filter(is_play).gather(plays_before)

    context = played.with_columns(
        spell_speed=(pl.col("x") - five_plays_ago("x")) / (pl.col("seconds") - five_plays_ago("seconds")).clip(3),
        high_ball=IS_OPEN_PLAY & ((before("height") == "high") | (before("type_name") == "clearance")),
        after_carry=same_player & (before("type_name") == "dribble"),
        after_take_on=same_player & (before("type_name") == "take_on"),
        is_keeper=pl.col("position") == "goalkeeper",
        seconds_held=(pl.col("seconds") - pl.col("seconds").first().over("run")).clip(0, 30),
        seconds_since_restart=(pl.col("seconds") - restarted).fill_null(30).clip(0, 30),
        progress=pl.col("x")
        - pl.coalesce(
            pl.when(pl.col("run").shift(steps) == pl.col("run")).then(pl.col("x").shift(steps)) for steps in (2, 1, 0)
        ),
        seconds_since_last=(pl.col("seconds") - before("seconds")).clip(0, 10),
        came_x=pl.when(same_team).then(dx / reach),
        came_y=pl.when(same_team).then(dy / reach),
        goal_difference=GOAL_DIFFERENCE,
        minute=MINUTE,
        **{restart.value: pl.col("restart") == restart for restart in Restart},
    )
    return context.select("action_id", pl.col(list(CONTEXT)).cast(pl.Float32).fill_null(0))

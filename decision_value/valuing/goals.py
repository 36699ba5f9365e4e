"""A match's goals, own goals included, and the kicks of any shoot-out."""

import polars as pl

from decision_value.football.match import SHOOT_OUT, Fixture

NEEDED = [
    "action_id",
    "period",
    "clock",
    "seconds",
    "team_id",
    "player_id",
    "known_as",
    "type",
    "restart",
    "result_name",
]


def goal_table(actions: pl.DataFrame, fixture: Fixture) -> pl.DataFrame:
    """`team_id` is the side that each counts for."""
    own_goal, in_shoot_out = pl.col("result_name") == "owngoal", pl.col("period") >= SHOOT_OUT
    shot, went_in = pl.col("type") == "shot", pl.col("result_name") == "success"
    kind = (
        pl.when(in_shoot_out)
        .then(pl.lit("shoot_out"))
        .when(own_goal)
        .then(pl.lit("own_goal"))
        .when(pl.col("restart") == "penalty")
        .then(pl.lit("penalty"))
        .otherwise(pl.lit("goal"))
    )
    other_side = fixture.home_team_id + fixture.away_team_id - pl.col("team_id")
    return actions.filter(own_goal | (shot & (went_in | in_shoot_out))).select(
        "action_id",
        "period",
        "clock",
        "seconds",
        "player_id",
        pl.col("known_as").fill_null("unknown player"),
        team_id=pl.when(own_goal).then(other_side).otherwise("team_id"),
        kind=kind,
        scored=own_goal | went_in,
    )

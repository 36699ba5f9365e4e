"""What each challenge took from the opponent, or gave him, in goals; and each keeper's shots on target."""

import polars as pl

from decision_value import pitch
from decision_value.football.challenges import Challenge
from decision_value.football.episodes import STOPPAGE
from decision_value.valuing.places import in_box

LOSSES = [Challenge.BEATEN, Challenge.DUEL_LOST, Challenge.FOUL]
HEADER_LAG = 0.3  # seconds by which a duel may be recorded after the header that came of it
SAVE_LAG = 5.0  # and a save after its shot
BLOCK_LAG = 2.0  # and a challenge after the shot that it stopped
# The log-odds that a shot on target scores, as a line in those of its xG, from Wyscout's open data.
ON_TARGET_INTERCEPT, ON_TARGET_SLOPE = 0.95, 0.87

_KIND = pl.col("challenge")
# Of a decision, as the side that faces it sees it: where it was aimed, and what taking the ball would have gained.
AREA = (
    pl.when(in_box("aim_"))
    .then(pl.lit("box"))
    .when(pl.col("aim_x") > 2 * pitch.LENGTH / 3)
    .then(pl.lit("near"))
    .when(pl.col("aim_x") > pitch.LENGTH / 3)
    .then(pl.lit("middle"))
    .otherwise(pl.lit("far"))
)
AT_STAKE = (pl.col("dv") - pl.col("value_if_lost").fill_null(0)).clip(0)
_COLUMNS = ["event_id", "period", "seconds", "team_id", "player_id", "challenge", "action_id", "area", "value"]


def _faced(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each decision under the id of the team that faced it, with the `swing` from its DV to the next moment's worth."""
    keeps_it = (pl.col("team_id").shift(-1) == pl.col("team_id")).over("period")
    next_worth = pl.col("state_value").shift(-1).over("period")
    swing = pl.col("dv") - pl.when(keeps_it).then(next_worth).otherwise(-next_worth).fill_null(0)
    faced = decisions.select(
        "period",
        "action_id",
        "move",
        team_id="opponent_id",
        began="seconds",
        ended=pl.col("seconds").shift(-1).over("period").fill_null(float("inf")),
        area=AREA,
        swing=swing,
        taken=pl.when(keeps_it).then(swing.clip(0)).otherwise(AT_STAKE),
        lost=pl.col("outcome") == "lost",
        scored=pl.col("outcome") == "goal",
        is_shot=pl.col("type") == "shot",
    )
    return faced.sort("began", maintain_order=True)


def _outfield(challenges: pl.DataFrame, decisions: pl.DataFrame, on_target: pl.Series) -> pl.DataFrame:
    """The challenges that were made while the opponent had the ball, each set against his last decision."""
    faced = _faced(decisions)
    is_duel = _KIND.is_in([Challenge.DUEL_WON, Challenge.DUEL_LOST])
    rows = challenges.filter(_KIND != Challenge.SAVE).with_columns(at=pl.col("seconds") - is_duel * HEADER_LAG)
    rows = rows.sort("at", maintain_order=True).join_asof(
        faced, left_on="at", right_on="began", by=["period", "team_id"], check_sortedness=False
    )
    since = pl.col("at") - pl.col("began")
    # A shot's worth is taken only by whoever stops it. One that was on target is the keeper's.
    stopped_it = (since <= BLOCK_LAG) & ~pl.col("action_id").is_in(on_target.implode())
    rows = rows.filter(
        pl.col("at") <= pl.col("ended") + 0.01,
        since <= STOPPAGE,
        ~pl.col("scored"),
        ~pl.col("is_shot") | _KIND.is_in(LOSSES) | stopped_it,
    )
    # Pressure counts where the pressed player went on to lose the ball.
    pressed = rows.filter(_KIND == Challenge.PRESSURE).select(*challenges.columns, "move")
    forced = pressed.join(faced.filter("lost"), on=["period", "team_id", "move"], maintain_order="left")
    rows = pl.concat([forced, rows.filter(_KIND != Challenge.PRESSURE)], how="diagonal")
    # Those who won the ball share what it took, and those who were beaten what it gave. Each has one share.
    rows = rows.with_columns(loss=_KIND.is_in(LOSSES))
    rows = rows.unique(["action_id", "player_id", "loss"], keep="last", maintain_order=True)
    whole = pl.when("loss").then(pl.col("swing").clip(upper_bound=0)).otherwise("taken")
    return rows.with_columns(value=whole / pl.len().over("action_id", "loss")).select(_COLUMNS)


def _in_goal(challenges: pl.DataFrame, decisions: pl.DataFrame, line_ups: pl.DataFrame) -> pl.DataFrame:
    """One row per shot on target: its chance of scoring if he saved it, and that less 1 if he did not."""
    saves = challenges.filter(_KIND == Challenge.SAVE).select("period", "seconds", "team_id", saved=True)
    shots = decisions.filter(type="shot").with_columns(team_id="opponent_id", area=AREA)
    shots = shots.sort("seconds").join_asof(
        saves.sort("seconds"),
        on="seconds",
        by=["period", "team_id"],
        strategy="forward",
        tolerance=SAVE_LAG,
        coalesce=False,
        check_sortedness=False,
    )
    scored = pl.col("outcome") == "goal"
    # Of a blocked shot and the rebound, the save belongs to the last.
    shots = shots.filter(scored | (pl.col("saved") & pl.struct("period", "seconds_right").is_last_distinct()))
    keepers = line_ups.filter(position="goalkeeper").select("team_id", "player_id", "start", "end")
    shots = shots.drop("player_id").join(keepers, on="team_id", maintain_order="left")
    shots = shots.filter(pl.col("elapsed").is_between("start", "end")).unique("action_id", maintain_order=True)
    xg = pl.col("xg").fill_null(0).clip(1e-3, 0.999)
    chance = 1 / (1 + (-ON_TARGET_INTERCEPT - ON_TARGET_SLOPE * (xg / (1 - xg)).log()).exp())
    kind = pl.when(scored).then(pl.lit(Challenge.CONCEDED.value)).otherwise(pl.lit(Challenge.SAVE.value))
    return shots.with_columns(challenge=kind, value=chance - scored).select(_COLUMNS)


def value_challenges(challenges: pl.DataFrame, decisions: pl.DataFrame, line_ups: pl.DataFrame) -> pl.DataFrame:
    """One match's challenges with their `value`, and the `action_id` and `area` of the decision that each met."""
    in_goal = _in_goal(challenges, decisions, line_ups)
    both = pl.concat([_outfield(challenges, decisions, in_goal["action_id"]), in_goal])
    return both.sort("period", "seconds", "player_id", "action_id")

"""What came of each decision. Lists and sentences may know this; `dv`, `choice` and `regret` never do."""

import polars as pl

from decision_value.football.actions import Restart
from decision_value.rules import RULES
from decision_value.settings import ModelSettings

_IS_PENALTY = pl.col("restart").eq_missing(Restart.PENALTY)


def with_value_added(decisions: pl.DataFrame, settings: ModelSettings) -> pl.DataFrame:
    """Add `value_added`, what the ball was worth after each action less before it, and `execution`, its part that
    `advantage` is not. A penalty gets `won_by_id`, and `value_won`: what of it is not in his own last action.

    Where a spell ends, the reply counts at what was expected of it: how it really went is not this player's. Nor is a
    penalty that somebody else won, or the rebound from one.
    """
    next_value = pl.col("state_value").shift(-1, fill_value=0).over("episode")
    after = as_it_went = pl.col("reward") + settings.gamma * next_value
    ran_at_them = pl.when(pl.col("type").is_in(["carry", "take_on"])).then("player_id").shift().over("episode")
    table = decisions.with_columns(won_by_id=pl.when(_IS_PENALTY).then(pl.coalesce("won_by_id", ran_at_them)))
    if settings.reward == "goals":
        xg = pl.col("xg").fill_null(0)
        expected = pl.when("kept").then("value_if_kept").otherwise(xg + (1 - xg) * pl.col("value_if_lost"))
        his = pl.col("won_by_id").shift(-1).eq_missing(pl.col("player_id"))
        not_his_penalty = (_IS_PENALTY.shift(-1, fill_value=False) & ~his).over("episode")
        after = pl.coalesce(pl.when(pl.col("terminal") | not_his_penalty | _IS_PENALTY).then(expected), as_it_went)
    table = table.with_columns(after=after, as_it_went=as_it_went)
    uncredited = pl.coalesce((pl.col("as_it_went") - pl.col("after")).shift().over("episode"), "state_value")
    return table.with_columns(
        value_added=pl.col("after") - pl.col("state_value"),
        execution=pl.col("after") - pl.col("state_value") - pl.col("advantage"),
        value_won=pl.when(pl.col("won_by_id").is_not_null()).then(uncredited),
    ).drop("after", "as_it_went")


def _danger(decisions: pl.DataFrame) -> pl.DataFrame:
    """After each spell's last action: the ball's worth as the opponent took it, or his clear chance soon after."""
    replies = decisions.select(reply="spell", then="seconds", chance="xg", worth="state_value", later="action_id")
    pairs = decisions.filter(pl.col("spell").is_last_distinct()).select("action_id", "reply", "seconds")
    pairs = pairs.join(replies, on="reply", maintain_order="left_right").filter(pl.col("later") > pl.col("action_id"))
    punished = (pl.col("then") - pl.col("seconds") <= RULES.punished_within) & (pl.col("chance") >= RULES.clear_chance)
    danger = pl.max_horizontal(pl.first("worth"), pl.col("chance").filter(punished).max())
    return pairs.group_by("action_id").agg(danger=danger)


def with_sequels(decisions: pl.DataFrame) -> pl.DataFrame:
    """Add whether each decision's spell `scored`, the best that it `reached` afterwards, whether it came just
    `before_penalty`, and the `danger` that it left."""
    goal = (pl.col("outcome") == "goal") | (pl.col("ending") == "own_goal_for")
    return decisions.with_columns(
        scored=goal.cum_max(reverse=True).over("spell"),
        before_penalty=_IS_PENALTY.shift(-1, fill_value=False).over("spell"),
        reached=pl.col("state_value").cum_max(reverse=True).shift(-1).over("spell"),
    ).join(_danger(decisions), on="action_id", how="left", maintain_order="left")

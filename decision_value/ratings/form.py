"""One player through a season, and by the state of the match."""

import polars as pl

from decision_value.ratings import aggregation
from decision_value.ratings.impact import impact_table
from decision_value.ratings.impact_weights import Weights
from decision_value.ratings.means import breakdown
from decision_value.ratings.standings import SEASON
from decision_value.ratings.strengths import with_days
from decision_value.store.table_schema import Row

WINDOW = 5  # matches
SHOWN = ("value_added", "advantage", "execution", "choice")
NEEDED = [*aggregation.NEEDED, "value_added", "choice", "period", "seconds", "goal_difference"]
_QUARTERS = ["0–15", "15–30", "30–45", "45–60", "60–75", "75–90", "extra time"]
_SCORES = ["behind", "level", "ahead"]
# Added time belongs to the last quarter-hour of its half.
_QUARTER = (
    pl.when(pl.col("period") > 2).then(6).otherwise(3 * (pl.col("period") - 1) + (pl.col("seconds") // 900).clip(0, 2))
)
SPLITS = {"score": (pl.col("goal_difference").sign() + 1, _SCORES), "quarter-hour": (_QUARTER, _QUARTERS)}
_WHO = [*SEASON, "player_id"]


def split_table(decisions: pl.DataFrame, profiles: pl.DataFrame, player: Row) -> pl.DataFrame:
    """His means over open play in each state of each of `SPLITS`, beside those of his position. All of one season."""
    rows = decisions.join(
        profiles.filter(position=player["position"]), on="player_id", how="semi", maintain_order="left"
    )
    tables = (
        breakdown(rows.with_columns(state=state.cast(pl.Int64)), _WHO, ["state"], SHOWN)
        .filter(player_id=player["player_id"])
        .with_columns(pl.col("state").replace_strict(dict(enumerate(names)), return_dtype=pl.String), by=pl.lit(name))
        for name, (state, names) in SPLITS.items()
    )
    return pl.concat(tables).select("by", "state", pl.exclude("by", "state"))


def trend_table(
    decisions: pl.DataFrame, appearances: pl.DataFrame, weights: Weights, profiles: pl.DataFrame, player: Row
) -> pl.DataFrame:
    """One row for each of his matches: his impact as it then stood, and his means over his last `WINDOW` matches."""
    rows, people, his = with_days(appearances), profiles.select("player_id", "position"), player["player_id"]
    played = rows.filter(player_id=his).with_row_index("nth")
    impacts = pl.concat(
        impact_table(rows.filter(pl.col("day") <= day), weights, people).filter(player_id=his) for day in played["day"]
    )
    windows = played.select("match_id", nth=pl.int_ranges("nth", pl.col("nth") + WINDOW, dtype=pl.UInt32)).explode(
        "nth"
    )
    own = decisions.filter(player_id=his).join(windows, on="match_id", maintain_order="left")
    means = breakdown(own, [*_WHO, "nth"], [], SHOWN).select("nth", "decisions", f"^({'|'.join(SHOWN)})(_low|_high)?$")
    opponents = decisions.select("match_id", "team_id", "opponent").unique()
    table = played.select("nth", "match_id", "team_id", "date", "position", "minutes", "margin")
    table = table.join(opponents, on=["match_id", "team_id"], how="left", maintain_order="left")
    table = table.hstack(impacts.select("^impact(_low|_high)?$"))
    return table.join(means, on="nth", how="left", maintain_order="left").drop("nth")

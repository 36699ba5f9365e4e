"""A scout's shortlist."""

import polars as pl

from decision_value.analysis.standings import SEASON
from decision_value.errors import SettingsError
from decision_value.football.minutes import POSITION_GROUPS

COLUMNS = [
    "rank",
    "player_name",
    "team_name",
    "position",
    "competition",
    "season",
    "minutes",
    "matches",
    "decisions",
    "rating",
    "rating_low",
    "rating_high",
    "advantage",
    "advantage_per_90",
    "dv",
    "excess_regret",
    "execution",
    "shots_per_match",
    "reliability",
    "reliability_low",
    "reliability_high",
    "rank_withheld",
    "in_sample_share",
    "player_id",
    "team_id",
    *SEASON,
    "model_version",
]


def _squashed(position: str) -> str:
    return "".join(filter(str.isalpha, position.lower())).replace("center", "centre").removesuffix("s")


def one_row_each(players: pl.DataFrame) -> pl.DataFrame:
    """A player who moved keeps the combined row alone."""
    return players.filter(pl.col("combined") | ~pl.col("combined").any().over(*SEASON, "player_id", "position"))


def shortlist(players: pl.DataFrame, position: str = "", min_minutes: float = 0) -> pl.DataFrame:
    """Ranked players first, then the others with enough decisions, each group by shrunken rating."""
    table = one_row_each(players).filter(pl.col("minutes").fill_null(0) >= min_minutes)
    if position:
        groups = {_squashed(name): name for name in POSITION_GROUPS}
        if _squashed(position) not in groups:
            raise SettingsError(f"There is no position {position!r}. There are: {', '.join(POSITION_GROUPS)}.")
        table = table.filter(position=groups[_squashed(position)])
    return table.sort(pl.col("rank").is_null(), ~pl.col("enough_decisions"), -pl.col("rating"), "player_id").select(
        COLUMNS
    )

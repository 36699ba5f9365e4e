"""Results and points."""

import polars as pl

SEASON = ["competition_id", "season_id"]


def points_for(lead: pl.Expr) -> pl.Expr:
    return pl.when(lead > 0).then(3).when(lead == 0).then(1).otherwise(0)


def team_results(matches: pl.DataFrame) -> pl.DataFrame:
    """One row per team and match with a known score. A match that went to a shoot-out is a draw."""
    sides = [
        matches.select(
            *SEASON, "match_id", "date", team_id=f"{us}_team_id", lead=pl.col(f"{us}_score") - pl.col(f"{them}_score")
        )
        for us, them in (("home", "away"), ("away", "home"))
    ]
    return pl.concat(sides).drop_nulls("lead").with_columns(points=points_for(pl.col("lead")))

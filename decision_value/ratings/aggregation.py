"""The one way from decisions to a group's figures, for teams, players, zones and every other breakdown."""

from collections.abc import Sequence

import polars as pl

from decision_value import pitch
from decision_value.estimation.heavy_tails import total_with_interval
from decision_value.estimation.intervals import mean_with_interval
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.ratings.standings import SEASON
from decision_value.store.manifests import Split
from decision_value.valuing.verdicts import SURE_OF_AIM

VALUES = ("dv", "advantage", "regret", "excess_regret", "execution")
# A player's excess regret has not repeated between halves of his matches in any real data.
PLAYERS_VALUES = tuple(name for name in VALUES if name != "excess_regret")
NEEDED = [
    *(*SEASON, "competition", "season", "match_id", "date", "split", "episode", "team_id", "team_name"),
    *("opponent_id", "opponent", "player_id", "player_name", "known_as", "position", "type", "restart", "outcome"),
    *("x", "y", "zone", "aim_confidence", "dv", "advantage", "regret", "execution", "net_xg"),
]
_NAMES = {"team_id": ["team_name", "provider_team_id"], "player_id": ["player_name", "known_as", "provider_player_id"]}


def with_values(decisions: pl.DataFrame, counted: pl.Expr = IS_OPEN_PLAY) -> pl.DataFrame:
    """With each of `VALUES` and `turnover`, which are null but for the decisions that are `counted`.

    Regret counts only the decisions whose aim is known with confidence. It grows with what is at stake, so a side
    that reaches the box more often has more of it; `excess_regret` takes off the season's mean regret in that place.
    """
    regret = pl.when(SURE_OF_AIM & counted).then("regret")
    place = pl.col("x") // 7, (pl.col("y") - pitch.WIDTH / 2).abs() // 12
    return decisions.with_columns(
        pl.when(counted).then(pl.col("dv", "advantage", "execution")),
        regret=regret,
        excess_regret=regret - regret.mean().over(*SEASON, *place),
        turnover=pl.when(counted).then(pl.col("outcome") == "lost").cast(pl.Float64),
        restart_advantage=pl.when(~IS_OPEN_PLAY).then("advantage"),
    )


def aggregate(rows: pl.DataFrame, by: list[str], peers: list[str], means: Sequence[str]) -> pl.DataFrame:
    """Per group of rows `with_values`: names, counts, and each mean with its interval, variance and the peers' mean."""
    names = [name for key in by for name in _NAMES.get(key, ()) if name in rows.columns]
    table = rows.group_by(by, maintain_order=True).agg(
        pl.col("competition", "season", *names).drop_nulls().last(),
        decisions=pl.count("dv").cast(pl.Int64),
        matches=pl.col("match_id").n_unique().cast(pl.Int64),
        in_sample_share=(pl.col("split") != Split.HELD_OUT).mean(),
    )
    leagues = rows.group_by(peers).agg(pl.col(means).mean().name.prefix("league_"))
    for name in means:
        table = table.join(mean_with_interval(rows, name, by, peers).drop(f"{name}_spread"), on=by, how="left")
    table = table.join(leagues, on=peers).sort(by)
    return table.with_columns((pl.col(name) - pl.col(f"league_{name}")).alias(f"{name}_vs_league") for name in means)


def aggregate_per_90(
    rows: pl.DataFrame,
    minutes: pl.DataFrame,
    by: list[str],
    peers: list[str],
    means: Sequence[str],
    totals: Sequence[str],
) -> pl.DataFrame:
    """`aggregate`, with each group's minutes, its shots and restarts, and each total per 90 with its interval.

    Regret has no total: one better option would have changed every later moment, so regrets do not add up.
    """
    counts = rows.group_by(by).agg(
        pl.mean("restart_advantage"),
        restarts=(~IS_OPEN_PLAY).sum(),
        shots_per_match=((pl.col("type") == "shot") & IS_OPEN_PLAY).sum() / pl.col("match_id").n_unique(),
    )
    table = aggregate(rows, by, peers, means).join(counts, on=by, maintain_order="left")
    played = minutes.group_by(keys := [key for key in by if key in minutes.columns]).agg(pl.sum("minutes"))
    table = table.join(played, on=keys, how="left", maintain_order="left")
    nineties = pl.when(pl.col("minutes") > 0).then(pl.col("minutes") / 90)
    for name in totals:
        ends = {name: "total", f"{name}_low": "low", f"{name}_high": "high"}
        table = table.join(total_with_interval(rows, name, by, peers), on=by, how="left", maintain_order="left")
        table = table.with_columns(**{end: pl.col(total) / nineties for end, total in ends.items()}).drop(ends.values())
    summed = pl.col("dv", "advantage", "execution") * pl.col("decisions")
    return table.with_columns((summed / nineties).name.suffix("_per_90"))

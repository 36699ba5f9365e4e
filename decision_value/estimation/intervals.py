"""Means with 95% intervals that allow for decisions in one possession, and in one match, being alike."""

import polars as pl

Z = 1.96
PRIOR_EPISODES = 30  # a group with this many episodes takes half of its variance from its peers


def mean_with_interval(decisions: pl.DataFrame, value: str, by: list[str], peers: list[str]) -> pl.DataFrame:
    """Per group: the mean of `value`, `_low`, `_high`, its `_variance`, and the peers' `_spread` per decision.

    The variance has two parts. Within matches it is clustered by episode and blended with the peers', since a few
    quiet touches understate it. Between matches it is pooled over the peers, so one match never looks like a season.
    `peers` is the part of `by` that comparable groups share.
    """
    rows = decisions.select(*dict.fromkeys([*by, "match_id", "episode"]), y=pl.col(value)).drop_nulls("y")
    rows = rows.with_columns(
        own=pl.col("y") - pl.col("y").mean().over(by), peer=pl.col("y") - pl.col("y").mean().over(peers)
    )
    cell = list(dict.fromkeys([*by, "match_id"]))
    episodes = rows.group_by(*cell, "episode", maintain_order=True).agg(
        pl.col("y", "own", "peer").sum(), n=pl.len().cast(pl.Float64)
    )
    matches = episodes.group_by(cell, maintain_order=True).agg(
        pl.col("y", "own", "peer", "n").sum(),
        own2=(pl.col("own") ** 2).sum(),
        peer2=(pl.col("peer") ** 2).sum(),
        episodes=pl.len(),
    )
    groups = matches.group_by(by, maintain_order=True).agg(
        pl.col("y", "n", "own2", "peer2", "episodes").sum(),
        matches=pl.len(),
        concentration=(pl.col("n") ** 2).sum() / pl.col("n").sum() ** 2,
        between=(pl.col("own") ** 2 / pl.col("n")).sum(),
        across=(pl.col("peer") ** 2 / pl.col("n")).sum(),
    )

    def pooled(expression: pl.Expr) -> pl.Expr:
        return expression.sum().over(peers)

    n, clusters, played = pl.col("n"), pl.col("episodes"), pl.col("matches").cast(pl.Float64)
    # A peer group that is itself tiny borrows in turn from everyone.
    everyone = rows["y"].var() or 0.0
    spread = (pooled(pl.col("peer2")) + 5 * pl.lit(everyone)) / (pooled(n) + 4)
    within = (clusters * pl.col("own2") / n + PRIOR_EPISODES * spread) / (clusters - 1 + PRIOR_EPISODES)
    # Where nobody has played twice, the whole difference between groups may be the day's form.
    repeats = pooled(n * (1 - pl.col("concentration")))
    form = (
        pl.when(repeats > 1e-9)
        .then(pooled(pl.col("between") - (played - 1) * within) / repeats)
        .otherwise((pooled(pl.col("across")) - (pooled(played) - 1) * spread) / pooled(n))
        .clip(lower_bound=0)
    )
    mean, variance = pl.col("y") / n, within / n + form * pl.col("concentration")
    columns = {
        "": mean,
        "_low": mean - Z * variance.sqrt(),
        "_high": mean + Z * variance.sqrt(),
        "_variance": variance,
        "_spread": spread,
    }
    return groups.select(*by, **{value + suffix: expression for suffix, expression in columns.items()})

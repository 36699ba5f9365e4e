"""Profiles: one row for each player, or team, and season, with every measure beside those of his peers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap, shrinkage
from decision_value.estimation.halves import across_halves
from decision_value.estimation.heavy_tails import total_with_interval
from decision_value.estimation.intervals import Z, mean_with_interval
from decision_value.football.minutes import UNKNOWN
from decision_value.ratings.contributions import AVERAGE, MEASURES, contributions
from decision_value.ratings.standings import SEASON
from decision_value.store.manifests import Split

SHARE_OF_MINUTES = 0.5  # of a typical team's, that a player needs to be ranked
MOST_MINUTES_NEEDED = 900.0
BORROWED_FROM = ["rating", "gain", "execution"]
POOLED = -1  # the competition and season id of several seasons taken as one


class Subject(NamedTuple):
    """Whose profiles: the id that tells them apart, their names, and what their peers share."""

    key: str
    names: list[str]
    peers: list[str]

    @property
    def who(self) -> list[str]:
        return [*SEASON, self.key]


PLAYERS = Subject("player_id", ["player_name", "known_as"], [*SEASON, "position"])
TEAMS = Subject("team_id", ["team_name"], SEASON)


def _team_minutes(minutes: pl.DataFrame) -> pl.DataFrame:
    """One row per team and match: as long as anyone played."""
    match = [*SEASON, "match_id", "team_id"]
    return minutes.group_by(*match, "player_id").agg(pl.sum("minutes")).group_by(match).agg(pl.max("minutes"))


def _people(rows: pl.DataFrame, minutes: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Each one's names, counts and minutes; and a player's latest club, all his clubs, and his main position."""
    who = subject.who
    table = rows.group_by(who).agg(
        pl.col("competition", "season", *subject.names).last(),
        *([pl.col("team_id", "team_name").last()] if subject is PLAYERS else []),
        matches=pl.col("match_id").n_unique(),
        decisions=pl.col("restart").is_null().sum(),
        choices=pl.col("rating").count(),
        advantage=pl.col("advantage").filter(pl.col("restart").is_null()).mean(),
        in_sample_share=(pl.col("split") != Split.HELD_OUT).mean(),
    )
    own = minutes if subject is PLAYERS else _team_minutes(minutes)
    table = table.join(own.group_by(who).agg(pl.sum("minutes")), on=who, how="left")
    if subject is TEAMS:
        return table.with_columns(minutes_needed=0.0)
    clubs = rows.group_by(who).agg(clubs=pl.col("team_name").unique(maintain_order=True).str.join(", "))
    played = pl.concat([minutes, rows.select(*who, "position", minutes=1e-6)], how="diagonal_relaxed")
    positions = played.group_by(*who, "position").agg(pl.sum("minutes").round(6))
    main = positions.sort(pl.col("position") != UNKNOWN, "minutes", "position").group_by(who).agg(pl.last("position"))
    seasons = _team_minutes(minutes).group_by(*SEASON, "team_id").agg(pl.sum("minutes"))
    needed = (SHARE_OF_MINUTES * pl.median("minutes")).clip(upper_bound=MOST_MINUTES_NEEDED).floor()
    thresholds = seasons.group_by(SEASON).agg(minutes_needed=needed)
    return table.join(clubs, on=who).join(main, on=who).join(thresholds, on=SEASON, how="left")


def _estimates(rows: pl.DataFrame, table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Each measure with its interval. The rating is still the plain mean, with its variance."""
    who, nineties = subject.who, pl.when(pl.col("minutes") > 0).then(pl.col("minutes") / 90)
    for name, measure in MEASURES.items():
        if measure.per_90:
            totals = total_with_interval(rows, name, who, subject.peers)
            ends = {name: "total", f"{name}_low": "low", f"{name}_high": "high"}
            table = table.join(totals, on=who, how="left")
            table = table.with_columns(**{end: pl.col(total) / nineties for end, total in ends.items()})
            table = table.drop(ends.values())
        else:
            means = mean_with_interval(rows, name, who, SEASON).drop(f"{name}_spread")
            table = table.join(means if name == "rating" else means.drop(f"{name}_variance"), on=who, how="left")
    return table.sort(who)


def _elsewhere(table: pl.DataFrame, key: str) -> pl.DataFrame:
    """Each one's mean choice in his other seasons, and its variance."""
    precision = (1 / pl.col("rating_variance").clip(1e-12)).fill_null(0)
    weighted = precision * (pl.col("rating") - AVERAGE).fill_null(0)
    others, has_others = precision.sum().over(key) - precision, pl.col("rating").count().over(key) > 1
    return table.with_columns(
        elsewhere=pl.when(has_others).then((weighted.sum().over(key) - weighted) / others).otherwise(0),
        elsewhere_noise=pl.when(has_others).then(1 / others).otherwise(shrinkage.UNKNOWN),
    )


def _with_evidence(rows: pl.DataFrame, table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Add each one's `means` of `BORROWED_FROM`, and their covariance `per_choice` in his season, as lists."""
    values = rows.drop_nulls("rating").select(*subject.who, pl.col(BORROWED_FROM).fill_null(0))
    values = values.with_columns(pl.col("rating") - AVERAGE)
    means = (
        values.group_by(subject.who)
        .agg(pl.mean(*BORROWED_FROM))
        .select(*subject.who, means=pl.concat_list(BORROWED_FROM))
    )
    products = {f"{a} {b}": pl.cov(a, b, ddof=0) for a in BORROWED_FROM for b in BORROWED_FROM}
    covariances = values.group_by(SEASON).agg(**products).select(*SEASON, per_choice=pl.concat_list(list(products)))
    return table.join(means, on=subject.who, how="left").join(covariances, on=SEASON, how="left")


def _shrunk(season: pl.DataFrame) -> pl.DataFrame:
    """One season's rows, with the rating pulled towards the average as far as the evidence is thin."""
    size = len(BORROWED_FROM)
    per_choice = season["per_choice"][0].to_numpy().reshape(size, size) + 1e-9 * np.eye(size)
    # Choices in one spell or match are alike, which the rating's variance allows for. The others are scaled with it.
    share = np.maximum(season["rating_variance"].to_numpy() / per_choice[0, 0], 1 / season["choices"].to_numpy())
    evidence = shrinkage.Evidence(np.array(season["means"].to_list()), share[:, None, None] * per_choice)
    found = shrinkage.posterior(evidence, season["elsewhere"].to_numpy(), season["elsewhere_noise"].to_numpy())
    rating, margin = AVERAGE + found.mean, Z * np.sqrt(found.variance)
    return season.with_columns(
        rating=rating, rating_low=rating - margin, rating_high=rating + margin, rating_weight=found.weight
    )


def _with_ratings(table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    table = _elsewhere(table, subject.key).with_columns(mean_choice="rating", rating_weight=pl.lit(None, pl.Float64))
    rated = map(_shrunk, table.filter(pl.col("choices") > 0).partition_by(SEASON))
    working = "elsewhere", "elsewhere_noise", "rating_variance", "means", "per_choice"
    return pl.concat([table.filter(choices=0), *rated]).drop(working)


def _reliabilities(rows: pl.DataFrame, table: pl.DataFrame, minutes: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """One row per season: how far each measure repeats between random halves of the matches of those with enough."""
    match = [*subject.who, "match_id"]
    own = (minutes if subject is PLAYERS else _team_minutes(minutes)).group_by(match).agg(pl.sum("minutes"))
    played = rows.group_by(*dict.fromkeys([*match, *subject.peers])).agg(
        *(pl.sum(name).alias(f"{name}_sum") for name in MEASURES),
        *(pl.count(name).alias(f"{name}_count") for name in MEASURES),
        decisions=pl.len(),
    )
    played = played.join(table.filter("enough_minutes"), on=subject.who, how="semi").join(own, on=match, how="left")
    played = played.with_columns(pl.col("minutes").alias(f"{name}_count") for name in MEASURES if MEASURES[name].per_90)
    found = []
    for season in table.select(SEASON).unique().rows(named=True):
        row, part = dict(season), played.filter(**season)
        for name in MEASURES:
            value, low, high = bootstrap.summarise(
                across_halves(part, [subject.key], [subject.peers], name, name, 1)[0]
            )
            row |= {f"{name}_reliability": value, f"{name}_repeats": low is not None and low > 0}
            if name == "rating":
                row |= {"reliability_low": low, "reliability_high": high}
        found.append(row)
    figures = pl.selectors.contains("reliability")
    return pl.DataFrame(found).with_columns(figures.cast(pl.Float64))


def _rank_ranges(peers: pl.DataFrame) -> pl.DataFrame:
    deviation = (peers["rating_high"] - peers["rating"]).to_numpy() / Z
    best, worst = shrinkage.rank_ranges(peers["rating"].to_numpy(), deviation)
    return peers.with_columns(
        rank_low=pl.min_horizontal(pl.Series(best), "rank"), rank_high=pl.max_horizontal(pl.Series(worst), "rank")
    )


def _ranked(table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Percentiles, and the one order: by rating, among the peers with enough minutes."""
    peers, enough = subject.peers, pl.col("enough_minutes")

    def percentile(name: str) -> pl.Expr:
        counted = pl.when(enough).then(name)
        return (100 * (counted.rank() - 0.5) / counted.count()).over(peers).alias(f"{name}_percentile")

    withheld = (
        pl.when(~enough)
        .then(pl.format("under {} minutes", pl.col("minutes_needed").fill_null(0).cast(pl.Int64)))
        .when(~pl.col("rating_repeats"))
        .then(pl.lit("the rating is not shown to repeat this season"))
    )
    table = table.with_columns(*map(percentile, MEASURES), rank_withheld=withheld)
    table = table.sort(*peers, ~enough, -pl.col("rating"), subject.key, nulls_last=True)
    is_ranked = pl.col("rank_withheld").is_null()
    table = table.with_columns(rank=pl.when(is_ranked).then(is_ranked.cum_sum().over(peers)).cast(pl.Int64))
    ranges = [_rank_ranges(part) for part in table.filter(is_ranked).partition_by(peers)]
    unranked = table.filter(~is_ranked).with_columns(rank_low="rank", rank_high="rank")
    return pl.concat([*ranges, unranked]).sort(*peers, ~enough, -pl.col("rating"), subject.key, nulls_last=True)


def _as_one_season(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.lit(POOLED, pl.Int64).alias(name) for name in SEASON)


def unshrunk_profiles(
    decisions: pl.DataFrame, minutes: pl.DataFrame, subject: Subject, pooled: bool = False
) -> pl.DataFrame:
    """What each season says by itself, from whole matches' decisions in order, for the sides that have `minutes`.

    `pooled` takes all their seasons as one, with each moment still judged within its own.
    """
    rows = contributions(decisions, by_position=subject is PLAYERS)
    rows = rows.join(minutes, on=["match_id", "team_id"], how="semi", maintain_order="left")
    if pooled:
        label = ", ".join(
            f"{name} {season}"
            for name, season in rows.select("competition", "season").unique(maintain_order=True).rows()
        )
        rows = _as_one_season(rows).with_columns(competition=pl.lit("Pooled:"), season=pl.lit(label))
        minutes = _as_one_season(minutes)
    table = _people(rows, minutes, subject)
    enough = (pl.col("minutes") >= pl.col("minutes_needed")).fill_null(False) & (pl.col("choices") > 0)
    table = table.with_columns(enough_minutes=enough)
    if subject is PLAYERS:  # from here on, a player's peers are those of his main position
        rows = rows.drop("position").join(table.select(*subject.who, "position"), on=subject.who, maintain_order="left")
    table = _with_evidence(rows, _estimates(rows, table, subject), subject)
    return table.join(_reliabilities(rows, table, minutes, subject), on=SEASON).sort(subject.who)


def ranked_profiles(unshrunk: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Every season's `unshrunk_profiles`, with ratings that borrow from each other, percentiles and ranks."""
    return _ranked(_with_ratings(unshrunk, subject), subject)


def profile_table(
    decisions: pl.DataFrame, minutes: pl.DataFrame, subject: Subject = PLAYERS, pooled: bool = False
) -> pl.DataFrame:
    return ranked_profiles(unshrunk_profiles(decisions, minutes, subject, pooled), subject)

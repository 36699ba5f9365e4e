"""Profiles: one row for each player, or team, and season, with every measure beside those of his peers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap, shrinkage
from decision_value.estimation.halves import across_halves
from decision_value.estimation.intervals import Z
from decision_value.football.minutes import UNKNOWN
from decision_value.ratings import impact
from decision_value.ratings.aggregation import PLAYERS_VALUES, VALUES, aggregate_per_90
from decision_value.ratings.appearances import with_defending
from decision_value.ratings.contributions import AVERAGE, CHOICES, MEASURES, contributions
from decision_value.ratings.impact_weights import Weights
from decision_value.ratings.levels import pooled_impacts, unshrunk_rates
from decision_value.ratings.roles import with_roles
from decision_value.ratings.standings import SEASON
from decision_value.store.table_schema import Row

SHARE_OF_MINUTES = 0.5  # of a typical team's, that a player needs to be ranked
MOST_MINUTES_NEEDED = 900.0
BORROWED_FROM = ["rating", "gain", "security"]
_TOTALS = [name for name, measure in MEASURES.items() if measure.per_90]
_MEANS = [name for name in MEASURES if name not in ("impact", *_TOTALS)]


class Subject(NamedTuple):
    """Whose profiles: the id that tells them apart, what their peers share, and the means that they have."""

    key: str
    peers: list[str]
    values: tuple[str, ...]

    @property
    def who(self) -> list[str]:
        return [*SEASON, self.key]


PLAYERS = Subject("player_id", [*SEASON, "position"], PLAYERS_VALUES)
TEAMS = Subject("team_id", SEASON, VALUES)


class Played(NamedTuple):
    """Whole matches' decisions in order, and the minutes and appearances of the sides that are to be rated."""

    decisions: pl.DataFrame
    minutes: pl.DataFrame
    appearances: pl.DataFrame


def _team_minutes(minutes: pl.DataFrame) -> pl.DataFrame:
    """One row per team and match: as long as anyone played."""
    match = [*SEASON, "match_id", "team_id"]
    return minutes.group_by(*match, "player_id").agg(pl.sum("minutes")).group_by(match).agg(pl.max("minutes"))


def _people(rows: pl.DataFrame, played: Played) -> pl.DataFrame:
    """Each player's latest club, all his clubs, his main position, his age, and the minutes that a rank needs."""
    who, minutes = PLAYERS.who, played.minutes
    clubs = rows.group_by(who).agg(
        pl.last("team_id", "team_name", "provider_team_id"),
        clubs=pl.col("team_name").unique(maintain_order=True).str.join(", "),
    )
    held = pl.concat([minutes, rows.select(*who, "position", minutes=1e-6)], how="diagonal_relaxed")
    positions = held.group_by(*who, "position").agg(pl.sum("minutes").round(6))
    main = positions.sort(pl.col("position") != UNKNOWN, "minutes", "position").group_by(who).agg(pl.last("position"))
    born = pl.col("born").drop_nulls().last()
    ages = played.appearances.group_by(who).agg(born, age=(pl.max("date") - born).dt.total_days() / 365.25)
    seasons = _team_minutes(minutes).group_by(*SEASON, "team_id").agg(pl.sum("minutes"))
    needed = (SHARE_OF_MINUTES * pl.median("minutes")).clip(upper_bound=MOST_MINUTES_NEEDED).floor()
    thresholds = seasons.group_by(SEASON).agg(minutes_needed=needed)
    return clubs.join(main, on=who).join(ages, on=who, how="left").join(thresholds, on=SEASON, how="left")


def _defending(appearances: pl.DataFrame) -> pl.DataFrame:
    """What each appearance contributes off the ball, as rows to stand below the decisions."""
    stopping = pl.col("shot_stopping")
    return with_defending(appearances).select(
        *(*SEASON, "match_id", "team_id", "player_id"),
        defending_per_90=pl.col("challenging") + stopping,
        shot_stopping_per_90=stopping,
    )


def _estimates(rows: pl.DataFrame, minutes: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Each measure but impact, with its interval. The rating is still the plain mean, with its variance."""
    by, means = list(dict.fromkeys([*subject.who, *subject.peers])), list(dict.fromkeys([*subject.values, *_MEANS]))
    table = aggregate_per_90(rows, minutes.select(*subject.who, "minutes"), by, subject.peers, means, _TOTALS)
    choices = rows.group_by(subject.who).agg(choices=pl.count("rating"))
    has_saves = pl.col("shot_stopping_per_90").abs().sum() > 0
    in_goal = has_saves & (pl.col("position") == "goalkeeper") if subject is PLAYERS else has_saves
    table = table.with_columns(pl.when(in_goal).then(pl.col("^shot_stopping_per_90.*$")))
    unused = pl.selectors.ends_with("_variance") - pl.selectors.by_name("rating_variance")
    return table.drop(unused).join(choices, on=subject.who, maintain_order="left")


def _elsewhere(table: pl.DataFrame, key: str) -> pl.DataFrame:
    """Each one's mean choice in his other seasons, and its variance.

    Both are rounded, well within their noise, so that a small correction in one season leaves the others as they are.
    """
    precision = (1 / pl.col("rating_variance").clip(1e-12)).fill_null(0)
    weighted = precision * (pl.col("rating") - AVERAGE).fill_null(0)
    others, has_others = precision.sum().over(key) - precision, pl.col("rating").count().over(key) > 1
    return table.with_columns(
        elsewhere=pl.when(has_others).then((weighted.sum().over(key) - weighted) / others).otherwise(0).round(3),
        elsewhere_noise=pl.when(has_others).then((1 / others).round_sig_figs(2)).otherwise(shrinkage.UNKNOWN),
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


def _reliability(name: str, value: float | None, low: float | None) -> list[pl.Expr]:
    return [
        pl.lit(value, pl.Float64).alias(f"{name}_reliability"),
        pl.lit(low is not None and low > 0).alias(f"{name}_repeats"),
    ]


def _with_reliabilities(
    table: pl.DataFrame, rows: pl.DataFrame, minutes: pl.DataFrame, subject: Subject
) -> pl.DataFrame:
    """Add how far each measure but impact repeats between random halves of the matches of those with enough."""
    match, names = [*subject.who, "match_id"], [*_MEANS, *_TOTALS]
    played = rows.group_by(*dict.fromkeys([*match, *subject.peers])).agg(
        pl.col(names).sum().name.suffix("_sum"), pl.col(names).count().name.suffix("_count"), decisions=pl.len()
    )
    regulars = table.filter("enough_minutes").select(*subject.who, club="team_id")
    played, cluster = played.join(regulars, on=subject.who), "club" if subject is PLAYERS else ""
    played = played.join(minutes.group_by(match).agg(pl.sum("minutes")), on=match, how="left")
    played = played.with_columns(pl.col("minutes").alias(f"{name}_count") for name in _TOTALS)
    for name in names:
        # Keepers' defending is mostly shot-stopping, whose noise would drown everyone else's.
        apart = pl.col("position") == "goalkeeper" if subject is PLAYERS and name == "defending_per_90" else False
        parts = []
        for part in table.with_columns(apart=apart).partition_by("apart", include_key=False):
            own = played.join(part.drop_nulls(name), on=subject.who, how="semi")
            value, low, _ = bootstrap.summarise(
                across_halves(own, [subject.key], [subject.peers], name, name, 1, cluster).draws
            )
            parts.append(part.with_columns(_reliability(name, value, low)))
        table = pl.concat(parts)
    return table


def _rank_ranges(peers: pl.DataFrame) -> pl.DataFrame:
    deviation = (peers["impact_high"] - peers["impact"]).to_numpy() / Z
    best, worst = shrinkage.rank_ranges(peers["impact"].to_numpy(), deviation)
    return peers.with_columns(
        rank_low=pl.min_horizontal(pl.Series(best), "rank"), rank_high=pl.max_horizontal(pl.Series(worst), "rank")
    )


def _ranked(table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Percentiles, and the one order: by impact, among the peers with enough minutes."""
    peers, enough = subject.peers, pl.col("enough_minutes")

    def percentile(name: str) -> pl.Expr:
        may_be_style = subject is PLAYERS and name in CHOICES
        counted = pl.when(enough & ~pl.col("rating_is_style") if may_be_style else enough).then(name)
        return (100 * (counted.rank() - 0.5) / counted.count()).over(peers).alias(f"{name}_percentile")

    withheld = (
        pl.when(~enough)
        .then(pl.format("under {} minutes", pl.col("minutes_needed").fill_null(0).cast(pl.Int64)))
        .when(~pl.col("impact_repeats") | pl.col("impact").is_null())
        .then(pl.lit("impact is not shown to repeat this season"))
    )
    order = [*peers, ~enough, -pl.col("impact"), subject.key]
    table = table.with_columns(*map(percentile, MEASURES), rank_withheld=withheld).sort(order, nulls_last=True)
    is_ranked = pl.col("rank_withheld").is_null()
    table = table.with_columns(rank=pl.when(is_ranked).then(is_ranked.cum_sum().over(peers)).cast(pl.Int64))
    ranges = [_rank_ranges(part) for part in table.filter(is_ranked).partition_by(peers)]
    unranked = table.filter(~is_ranked).with_columns(rank_low="rank", rank_high="rank")
    return pl.concat([*ranges, unranked]).sort(order, nulls_last=True)


def measures(played: Played, subject: Subject, as_one: Row | None = None) -> pl.DataFrame:
    """What one season says by itself of all but impact.

    Several seasons can be taken `as_one`, with these ids and names. Each moment is still judged within its own.
    """
    rows = contributions(played.decisions, by_position=subject is PLAYERS)
    rows = rows.join(played.minutes, on=["match_id", "team_id"], how="semi", maintain_order="left")
    defending = _defending(played.appearances).join(rows, on=subject.who, how="semi", maintain_order="left")
    if as_one:
        labels = {name: pl.lit(value, rows.schema[name]) for name, value in as_one.items()}
        rows, defending = rows.with_columns(**labels), defending.with_columns(**labels)
        played = Played(*(table.with_columns(**labels) for table in played))
    every = pl.concat([rows, defending], how="diagonal")
    if subject is PLAYERS:  # from here on, a player's peers are those of his main position
        minutes, people = played.minutes, _people(rows, played)
        main = people.select(*subject.who, "position")
        every = every.drop("position").join(main, on=subject.who, maintain_order="left")
        people = people.drop("position")
    else:
        minutes, people = (
            _team_minutes(played.minutes),
            rows.select(TEAMS.who).unique().with_columns(minutes_needed=0.0),
        )
    table = _estimates(every, minutes, subject).join(people, on=subject.who, maintain_order="left")
    enough = (pl.col("minutes") >= pl.col("minutes_needed")).fill_null(False) & (pl.col("choices") > 0)
    table = _with_reliabilities(table.with_columns(enough_minutes=enough), every, minutes, subject)
    table = _with_evidence(every, table, subject).sort(subject.who)
    return with_roles(table, rows, played.appearances) if subject is PLAYERS else table


def unshrunk_profiles(played: Played, weights: Weights, subject: Subject) -> pl.DataFrame:
    """One season's `measures`, with impact."""
    table, about = measures(played, subject), [subject.key, *subject.peers[len(SEASON) :]]
    impacts = impact.impact_table(played.appearances, weights, table.select(about))
    if subject is PLAYERS:
        impacts = impacts.join(unshrunk_rates(played.appearances, weights), on="player_id")
    regulars = table.filter("enough_minutes").select(*dict.fromkeys([*about, "team_id"]))
    value, low, high = impact.reliability(played.appearances, weights, regulars)
    return table.join(impacts, on=subject.key, how="left", maintain_order="left").with_columns(
        *_reliability("impact", value, low),
        reliability_low=pl.lit(low, pl.Float64),
        reliability_high=pl.lit(high, pl.Float64),
    )


def ranked_profiles(unshrunk: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    """Every season's `unshrunk_profiles`, with ratings that borrow from each other, percentiles and ranks."""
    return _ranked(_with_ratings(unshrunk, subject), subject)


def pooled_profiles(played: Played, profiles: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """One row per player of linked seasons, from their `profiles` and `levels`. Its ids are negative."""
    names = ", ".join(
        f"{competition} {season}" for competition, season in levels.select("competition", "season").rows()
    )
    ids = {"competition_id": -1, "season_id": -levels["group"][0]}
    table = measures(played, PLAYERS, ids | {"competition": "Pooled:", "season": names})
    return ranked_profiles(table.join(pooled_impacts(profiles, levels), on="player_id", how="left"), PLAYERS)

"""How strong each season is beside the others, from the players who played in more than one."""

import numpy as np
import polars as pl
import scipy

from decision_value.estimation.intervals import Z
from decision_value.ratings.appearances import NINETIES
from decision_value.ratings.contributions import IMPACT_PARTS
from decision_value.ratings.impact_weights import Weights, sums_table, variances
from decision_value.ratings.standings import SEASON
from decision_value.store.table_schema import Row

LEAST_MINUTES = 90  # in each of two seasons, for a player to link them
FEWEST_LINKS = 3  # players
# Variances, in goals per 90 squared: of a player's own change between seasons, and of what one team does for all of
# its players' sums. The second is why a squad that moves together is a thinner link than its size suggests.
DRIFT, SURROUNDINGS = 0.05**2, 0.04**2
# Of a level, as a share of it. The sums show only part of what a player does: about 2/3 of a simulated gap.
MODEL_ERROR = 0.25
COMPARABLE = 0.5  # goals per 90 by which two seasons' levels may differ


def unshrunk_rates(appearances: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    """Each of a season's players' weighted sums per 90, as `unshrunk`, with its variance.

    Value added counts in full. In impact it shares its weight with the sums that go with it in a strong team, but
    those say little of one player who changes league.
    """
    in_full = weights.values_in_goals * max(1 - weights.goals["value_added"], 0)
    rows = sums_table(appearances).with_columns(total=weights.total + in_full * pl.col("value_added"))
    overall = variances(rows, pl.col("total")).noise
    noises = {key: variances(peers, pl.col("total")).noise for (key,), peers in rows.group_by("position")}
    # That of a position with few appearances may come out near zero by chance.
    noise = pl.col("position").replace_strict(noises, return_dtype=pl.Float64).clip(overall / 4)
    return rows.group_by("player_id").agg(
        unshrunk=pl.sum("total") / NINETIES.sum(), unshrunk_variance=(noise * NINETIES).sum() / NINETIES.sum() ** 2
    )


def _levels(links: pl.DataFrame, seasons: pl.Series) -> pl.DataFrame:
    """Weighted least squares of `unshrunk` = his ability − the season's level. The first season is the reference."""
    player, team = (
        links.select(pl.struct(key).rank("dense") - 1).to_series().to_numpy() for key in ("player_id", ["n", "team_id"])
    )
    variance = links["unshrunk_variance"].to_numpy() + DRIFT
    design = -(links["n"].to_numpy()[:, None] == seasons.to_numpy()[1:]).astype(float)
    totals = np.zeros((len(links), design.shape[1]))
    np.add.at(totals, player, design / variance[:, None])
    design -= totals[player] / np.bincount(player, 1 / variance)[player, None]
    gains = np.linalg.solve(design.T @ (design / variance[:, None]), design.T / variance)
    by_team = np.array([np.bincount(team, gain) for gain in gains])
    level = 11 * gains @ links["unshrunk"].to_numpy()
    sampling = 11**2 * (gains**2 @ variance + SURROUNDINGS * (by_team**2).sum(axis=1))
    margin = Z * np.sqrt(sampling + (MODEL_ERROR * level) ** 2)
    ends = {"level": level, "level_low": level - margin, "level_high": level + margin}
    return pl.DataFrame({"n": seasons} | {name: np.append(0.0, values) for name, values in ends.items()})


def level_table(profiles: pl.DataFrame) -> pl.DataFrame:
    """One row per season: its `group` of linked seasons, and its average team's lead over that of the group's largest.

    `profiles` have `unshrunk_rates`, since shrinking would pull every gap towards zero. A season that nothing links
    has no level.
    """
    seasons = profiles.group_by(SEASON).agg(pl.last("competition", "season"), pl.sum("minutes").round())
    seasons = seasons.sort(-pl.col("minutes"), *SEASON).with_row_index("n").drop("minutes")
    rows = profiles.filter(pl.col("minutes") >= LEAST_MINUTES).drop_nulls("unshrunk")
    rows = rows.join(seasons.select(*SEASON, "n"), on=SEASON).sort("n", "player_id")
    shared = rows.select("n", "player_id").join(rows.select("player_id", other="n"), on="player_id")
    linked = np.zeros((len(seasons), len(seasons)))
    np.add.at(linked, tuple(shared.select("n", "other").to_numpy().T), 1)
    seasons = seasons.with_columns(group=scipy.sparse.csgraph.connected_components(linked >= FEWEST_LINKS)[1] + 1)
    links = rows.join(seasons.select("n", "group"), on="n", maintain_order="left")
    links = links.filter(pl.len().over("group", "player_id") > 1)
    unlinked = pl.DataFrame(schema={"n": pl.UInt32} | dict.fromkeys(["level", "level_low", "level_high"], pl.Float64))
    found = [_levels(part, part["n"].unique().sort()) for part in links.partition_by("group")]
    counts = links.group_by("n").agg(linking_players=pl.len())
    table = seasons.join(pl.concat([unlinked, *found]), on="n", how="left").join(counts, on="n", how="left")
    return table.with_columns(pl.col("linking_players").fill_null(0)).sort("group", "n").drop("n")


def _gap_to(own: Row) -> tuple[pl.Expr, pl.Expr]:
    """Over `levels`: each season's lead over this one, and the 95% margin of that."""
    margin = ((pl.col("level_high") - pl.col("level")) ** 2 + (own["level_high"] - own["level"]) ** 2).sqrt()
    return pl.col("level") - own["level"], margin


def comparable_with(levels: pl.DataFrame, season: dict[str, int]) -> pl.DataFrame:
    """The seasons that are linked with this one, and not clearly of another level."""
    own = levels.filter(**season).row(0, named=True)
    if own["level"] is None:
        return levels.filter(**season)
    lead, margin = _gap_to(own)
    return levels.filter(lead.abs() - margin <= COMPARABLE, group=own["group"])


def pooled_impacts(profiles: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """One row per player of linked seasons: his impacts with their seasons' levels, weighed by his minutes.

    It is over an average player of the first of `levels`, and the level is counted in `impact_rest`.
    """
    lead, doubt = _gap_to(levels.row(0, named=True))
    is_first = pl.int_range(pl.len()) == 0
    steps = levels.select(*SEASON, step=lead / 11, step_margin=pl.when(is_first).then(0).otherwise(doubt / 11))
    rows = profiles.drop_nulls("impact").join(steps, on=SEASON, maintain_order="left")
    share = pl.col("minutes") / pl.sum("minutes")
    # What no sum shows of a player is the same in each of his seasons, so his margins are averaged, not combined.
    own_margin = share.dot(pl.col("impact_high") - pl.col("impact"))
    table = (
        rows.with_columns(pl.col("impact_rest") + pl.col("step"))
        .group_by("player_id")
        .agg(
            *(share.dot(name).alias(name) for name in IMPACT_PARTS),
            margin=(own_margin**2 + share.dot("step_margin") ** 2).sqrt(),
        )
    )
    impact = pl.sum_horizontal(*IMPACT_PARTS)
    measured = rows.drop_nulls("impact_reliability").select(share.dot("impact_reliability").filter(pl.len() > 0))
    return table.with_columns(
        impact=impact,
        impact_low=impact - pl.col("margin"),
        impact_high=impact + pl.col("margin"),
        impact_reliability=pl.lit(next(iter(measured.to_series()), None), pl.Float64),
        impact_repeats=rows["impact_repeats"].any(),
    ).drop("margin")

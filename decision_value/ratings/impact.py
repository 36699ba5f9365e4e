"""Impact: a player's goals per 90 over the average in his position, and a team's over the season's average team."""

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap
from decision_value.estimation.halves import SPLITS, Halving, correlate_halves
from decision_value.estimation.intervals import Z
from decision_value.pitch import Array
from decision_value.ratings.contributions import IMPACT_PARTS
from decision_value.ratings.impact_weights import Weights
from decision_value.ratings.plus_minus import PlusMinus


def _against_peers(fit: PlusMinus, appearances: pl.DataFrame, people: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """Those of `people` who appear, and what each holds beyond his peers. Players count by minutes, and teams alike."""
    key, minutes = people.columns[0], pl.col("minutes")
    rows = appearances.join(people, on=key, how="semi", maintain_order="left")
    whole = minutes.sum().over(key)
    found, held = fit.line_ups(rows, [key], minutes / whole * (1 if key == "player_id" else 11))
    if key == "team_id":
        return found, held - held.mean(axis=0)
    about = found.join(people.select(key, "position"), on=key, maintain_order="left").join(
        fit.players, on=key, maintain_order="left"
    )
    positions, nineties = about["position"].to_numpy(), about["nineties"].to_numpy()
    for position in np.unique(positions):
        peers = positions == position
        held[peers] -= np.average(held[peers], axis=0, weights=nineties[peers])
    return found, held


def impact_table(appearances: pl.DataFrame, weights: Weights, people: pl.DataFrame) -> pl.DataFrame:
    """Impact with its interval and parts. `people` has `player_id` and his main `position`, or only `team_id`."""
    fit = PlusMinus(appearances, weights)
    table, held = _against_peers(fit, appearances, people)
    impact, margin, parts = fit.mean(held), Z * np.sqrt(fit.variance(held)), held @ fit.parts
    table = table.with_columns(
        impact=impact,
        impact_low=impact - margin,
        impact_high=impact + margin,
        **dict(zip(IMPACT_PARTS, [*parts.T, impact - parts.sum(axis=1)], strict=True)),
    )
    return table.with_columns(home_advantage=fit.home) if "team_id" in table.columns else table


def _halving(appearances: pl.DataFrame, weights: Weights, people: pl.DataFrame, first: Array) -> Halving:
    key, halves = people.columns[0], []
    in_first = pl.col("match_id").is_in(first.tolist())
    for half in (appearances.filter(in_first), appearances.filter(~in_first)):
        fit = PlusMinus(half, weights)
        found, held = _against_peers(fit, half, people)
        own = people.join(found.with_columns(impact=fit.mean(held)), on=key, how="left", maintain_order="left")
        halves.append(own["impact"].to_numpy())
    impacts = np.column_stack(halves)
    return Halving(impacts, impacts, np.isfinite(impacts).all(axis=1))


def reliability(
    appearances: pl.DataFrame, weights: Weights, people: pl.DataFrame
) -> tuple[float | None, float | None, float | None]:
    """Pearson's r, with its interval, between the impacts of `people` from random halves of the season's matches.

    Players need their `team_id` too.
    """
    matches, random = appearances["match_id"].unique().sort().to_numpy(), np.random.default_rng(0)
    if len(matches) < 2 or people.is_empty():
        return None, None, None
    halvings = (_halving(appearances, weights, people, random.permutation(matches)[::2]) for _ in range(SPLITS))
    if "position" not in people.columns:
        return bootstrap.summarise(correlate_halves(halvings, [np.zeros(len(people), dtype=np.int64)]).draws)
    positions = people["position"].rank("dense").cast(pl.Int64).to_numpy()
    return bootstrap.summarise(correlate_halves(halvings, [positions], people["team_id"].to_numpy()).draws)

"""Random halves of each player's or team's matches: whether a measure repeats, and what it foretells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from decision_value.estimation import bootstrap
from decision_value.pitch import Array

SPLITS = 20  # random halvings, whose correlations are averaged
FEWEST_CLUSTERS = 8  # to be resampled
FEWEST = 6  # players or teams with enough in both halves


class Halved(NamedTuple):
    """Bootstrap draws of a correlation, and how many players or teams it rests on."""

    draws: Array
    units: int


UNDEFINED = Halved(np.array([np.nan]), 0)


def _codes(table: pl.DataFrame, columns: list[str]) -> Array:
    if not columns:
        return np.zeros(len(table), dtype=np.int64)
    return table.select(pl.struct(columns).rank("dense") - 1).to_series().to_numpy().astype(np.int64)


def _centred(values: Array, groups: list[Array]) -> Array:
    """Less each group's mean. Groupings that cross are taken out in turn until nothing is left of either."""
    for _ in range(1 if len(groups) == 1 else 10):
        for group in groups:
            values = values - (np.bincount(group, values) / np.maximum(np.bincount(group), 1))[group]
    return values


class Halving(NamedTuple):
    """(N, 2) two measures in each half, and (N,) who has enough in both."""

    first: Array
    second: Array
    enough: Array


def correlate_halves(halvings: Iterable[Halving], groups: list[Array], clusters: Array | None = None) -> Halved:
    """Pearson's r between the first measure in one half and the second in the other, each against its groups' means.

    `clusters` numbers those who share their luck, as team-mates do. They are resampled together or, where there are
    too few clusters for that, only compared with each other.
    """
    pairs, counts, units = [], [], np.arange(len(groups[0]))
    if clusters is not None:
        codes = np.unique(clusters, return_inverse=True)[1]
        units, groups = (codes, groups) if codes.max() + 1 >= FEWEST_CLUSTERS else (units, [*groups, codes])
    for first, second, enough in halvings:
        kept = enough & np.isfinite(first + second).all(axis=1)
        for group in groups:
            kept &= np.bincount(group, kept)[group] > 1
        if kept.sum() >= FEWEST:
            own = [group[kept] for group in groups]
            x, y = (np.concatenate([_centred(part, own) for part in m[kept].T]) for m in (first, second[:, ::-1]))
            pairs.append(bootstrap.moments(x, y, np.tile(units[kept], 2), units.max() + 1))
            counts.append(kept.sum())
    if len(pairs) <= SPLITS // 2:
        return UNDEFINED
    draws = bootstrap.correlations(np.stack(pairs), bootstrap.resample(int(units.max()) + 1))
    return Halved(draws.mean(axis=0), round(np.mean(counts)))


def across_halves(
    played: pl.DataFrame,
    who: list[str],
    within: list[list[str]],
    first: str,
    second: str,
    least: float,
    cluster: str = "",
) -> Halved:
    """Pearson's r between `first` in one half of each one's matches and `second` in the other.

    `played` has one row for each of `who` and match: `decisions`, and for a measure its `_sum` and its `_count`.
    Only those with `least` decisions in both halves count, each against the mean of his groups `within`. `cluster`
    names a column for the `clusters` of `correlate_halves`.
    """
    played = played.sort(*who, "match_id")
    if played.is_empty():
        return UNDEFINED
    unit, random = _codes(played, who), np.random.default_rng(0)
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    groups = [_codes(played, columns)[starts] for columns in within]
    names = {"decisions", *(f"{measure}_{part}" for measure in (first, second) for part in ("sum", "count"))}
    columns = {name: played[name].fill_null(0).to_numpy() for name in names}

    def totals(column: str, half: Array) -> Array:
        return np.bincount(2 * unit + half, columns[column], 2 * len(starts)).reshape(-1, 2)

    def halving() -> Halving:
        half = np.empty(len(unit), dtype=np.int64)
        half[np.argsort(unit + random.random(len(unit)))] = np.arange(len(unit)) % 2
        x, y = (bootstrap.ratio(totals(f"{m}_sum", half), totals(f"{m}_count", half)) for m in (first, second))
        return Halving(x, y, (totals("decisions", half) >= max(least, 1)).all(axis=1))

    return correlate_halves(
        (halving() for _ in range(SPLITS)), groups, played[cluster].to_numpy()[starts] if cluster else None
    )


def per_match(decisions: pl.DataFrame, who: list[str], **measures: pl.Expr) -> pl.DataFrame:
    """What `across_halves` reads, for measures that are means over decisions."""
    return decisions.group_by(*who, "match_id").agg(
        *(measure.sum().alias(f"{name}_sum") for name, measure in measures.items()),
        *(measure.count().alias(f"{name}_count") for name, measure in measures.items()),
        decisions=pl.len(),
    )

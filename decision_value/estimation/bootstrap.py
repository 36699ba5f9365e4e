"""Statistics over resampled units. Each takes (draws, units) weights, whose first row is the data as it is."""

from functools import lru_cache

import numpy as np
import polars as pl
import scipy

from decision_value.pitch import Array

DRAWS = 1000
FEW_MATCHES = 8  # with fewer, episodes are resampled and not matches


@lru_cache(maxsize=4)
def resample(units: int) -> Array:
    """Seeded, so that two models scored on the same units are paired. Callers share the result."""
    draws = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), DRAWS)
    return np.vstack([np.ones(units), draws])


def units_of(table: pl.DataFrame) -> tuple[Array, Array]:
    """Each row's unit, and the weights that resample those units."""
    keys = ["match_id"] if table["match_id"].n_unique() >= FEW_MATCHES else ["match_id", "episode"]
    unit = table.select(pl.struct(keys).rank("dense") - 1).to_series().to_numpy().astype(np.int64)
    return unit, resample(int(unit.max()) + 1)


def sums(values: Array, unit: Array, weights: Array) -> Array:
    return weights @ np.bincount(unit, values, weights.shape[1])


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where the statistic is undefined."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=np.abs(bottom) > 1e-30)


def mean(values: Array, unit: Array, weights: Array) -> Array:
    return ratio(sums(values, unit, weights), sums(np.ones(len(values)), unit, weights))


def moments(x: Array, y: Array, unit: Array, units: int) -> Array:
    """(6, units) each unit's count and sums, from which `correlations` works."""
    x, y = x - x.mean(), y - y.mean()
    return np.stack([np.bincount(unit, values, units) for values in (None, x, y, x * y, x * x, y * y)])


def correlations(pairs: Array, weights: Array) -> Array:
    """(N, draws) Pearson's r, from the (N, 6, units) `moments` of N pairs. One product serves them all."""
    count, *summed = (pairs.reshape(-1, pairs.shape[-1]) @ weights.T).reshape(len(pairs), 6, -1).swapaxes(0, 1)
    mx, my, xy, xx, yy = (ratio(total, count) for total in summed)
    return ratio(xy - mx * my, np.sqrt(np.maximum((xx - mx**2) * (yy - my**2), 0)))


def correlation(x: Array, y: Array, unit: Array, weights: Array) -> Array:
    return correlations(moments(x, y, unit, weights.shape[1])[None], weights)[0]


def rank_correlation(x: Array, y: Array) -> Array:
    """Spearman's, over resampled rows."""
    rows = np.vstack([np.arange(len(x)), np.random.default_rng(0).integers(len(x), size=(DRAWS, len(x)))])
    a, b = (scipy.stats.rankdata(values[rows], axis=1) - (len(x) + 1) / 2 for values in (x, y))
    return ratio((a * b).sum(axis=1), np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1)))


def summarise(draws: Array) -> tuple[float | None, float | None, float | None]:
    """The value and its 95% percentile interval; None where undefined."""
    if not np.isfinite(draws[0]):
        return None, None, None
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return float(draws[0]), float(min(low, draws[0])), float(max(high, draws[0]))

"""Empirical Bayes for the rating: a player's own choices, his other measures, and his other seasons."""

from typing import NamedTuple

import numpy as np

from decision_value.pitch import Array

UNKNOWN = 1e6  # the variance of something that was not observed
FEWEST_SHARED = 20  # players seen in two seasons, below which one season says nothing of another
MOST_PERSISTENCE = 0.85
RANK_DRAWS = 1000


class Evidence(NamedTuple):
    """N players' means of M measures about their peers', the first being the one rated, and each mean's noise."""

    means: Array  # (N, M)
    noise: Array  # (N, M, M) covariances


class Posterior(NamedTuple):
    """(N,) each player's true first measure, its variance, and the share of it that the evidence settles."""

    mean: Array
    variance: Array
    weight: Array


def true_covariance(evidence: Evidence) -> Array:
    """(M, M) how players really differ: the covariance of their means, less its noise.

    It is never taken as less than its own standard error, since zero would claim to know every player exactly.
    """
    means, noise = evidence
    weights = 1 / (noise[:, 0, 0] + np.median(noise[:, 0, 0]))
    weights /= weights.sum()
    typical = np.einsum("n,nij->ij", weights, noise)
    found = np.einsum("n,ni,nj->ij", weights, means, means) - typical
    # In units of the noise, so that the floor means the same in every direction.
    root = np.linalg.cholesky(typical)
    values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, found).T))
    floor = np.sqrt(2 * (weights**2).sum())
    return root @ (vectors * np.maximum(values, floor)) @ vectors.T @ root.T


def posterior(evidence: Evidence, elsewhere: Array, elsewhere_noise: Array) -> Posterior:
    """`elsewhere` is (N,), the first measure in each player's other seasons, with noise `UNKNOWN` if he has none."""
    means, noise = evidence
    true, shared = true_covariance(evidence), elsewhere_noise < UNKNOWN
    persistence = 0.0
    if shared.sum() >= FEWEST_SHARED:
        weights = 1 / ((true[0, 0] + noise[shared, 0, 0]) * (true[0, 0] + elsewhere_noise[shared]))
        carried = np.average(means[shared, 0] * elsewhere[shared], weights=weights)
        persistence = float(np.clip(carried / true[0, 0], 0, MOST_PERSISTENCE))
    prior = np.block([[true, persistence * true[:, :1]], [persistence * true[:1], true[:1, :1]]])
    observed = prior + np.pad(noise, ((0, 0), (0, 1), (0, 1)))
    observed[:, -1, -1] += elsewhere_noise
    gains = np.linalg.solve(observed, np.broadcast_to(prior[0, :, None], (*observed.shape[:2], 1)))[..., 0]
    settled = gains @ prior[0]
    mean = (gains * np.column_stack([means, elsewhere])).sum(axis=1)
    return Posterior(mean, true[0, 0] - settled, settled / true[0, 0])


def rank_ranges(mean: Array, deviation: Array) -> tuple[Array, Array]:
    """The best and the worst rank of each, at 95%, among these."""
    draws = np.random.default_rng(0).normal(mean, deviation, (RANK_DRAWS, len(mean)))
    best, worst = np.quantile((-draws).argsort(axis=1).argsort(axis=1) + 1, [0.025, 0.975], axis=0, method="nearest")
    return best, worst

"""The paper's four reward functions (section 4.1), and EPO (Equation 1).

The paper leaves its normalisation open. Here every reward lies in [−1, 1], and EPO is a hundredth of their
discounted sum, so it lies in (−1, 1) for any possession of up to 100 steps.
"""

import warnings

import numpy as np
import scipy

from decision_value import pitch
from decision_value.pitch import Array

EPO_SCALE = 0.01
CLUSTERS = 3
_DIAGONAL = float(np.hypot(pitch.LENGTH, pitch.WIDTH))
_HALF = pitch.LENGTH / 2


def pressure_centroids(opponents: Array, velocities: Array) -> Array:
    """(at most 3, 2) centres of one scene's opponents, clustered by place and velocity. Unknown velocity is zero."""
    points = np.column_stack([opponents, np.nan_to_num(velocities)])[~np.isnan(opponents[:, 0])].astype(float)
    if len(points) <= CLUSTERS:
        return points[:, :2]
    # Starting from three lines, front to back, needs no random numbers.
    lines = np.array([line.mean(axis=0) for line in np.array_split(points[points[:, 0].argsort()], CLUSTERS)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an emptied cluster keeps its centre, which is what is wanted
        return scipy.cluster.vq.kmeans2(points, lines, minit="matrix")[0][:, :2]


def retained_reward(phase: str, places: Array, success: Array, xg: Array, centroids: Array, leading: bool) -> Array:
    """r1 to r4 for a ball kept at (..., 2) places, given the success and xG surfaces there."""
    if phase == "transition":  # the mean distance from the clusters, over the pitch's diagonal
        distances = pitch.length_of(places[..., None, :] - centroids) / _DIAGONAL
        return success * (distances.mean(axis=-1) if len(centroids) else 1.0)
    if phase == "build-up" and not leading:  # 1 + d in place of the paper's d, which is zero on the halfway line
        return success / (1 + np.maximum(_HALF - places[..., 0], 0) / _HALF)
    return success * xg if phase == "attack" else success

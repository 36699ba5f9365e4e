"""VAEP on stored matches."""

import numpy as np
import polars as pl
import scipy

from decision_value import deferred
from decision_value.pipeline.steps.matches import spadl_actions
from decision_value.pipeline.workspace import Workspace
from decision_value.pitch import Array

MAX_MATCHES = 400  # the features of more would not fit in a laptop's memory


def _examples(match: Workspace) -> tuple[Array, "scipy.sparse.csr_matrix"]:
    """A match's labels and features. Most features are zero, and dense ones would take four times the memory."""
    actions, features = deferred.vaep.features(match.table(spadl_actions))
    return deferred.vaep.labels(actions), scipy.sparse.csr_matrix(features)


def fit_on(work: Workspace, matches: list[Workspace]) -> list[str]:
    """The scoring and the conceding classifier, as text."""
    labels, features = zip(*work.map(_examples, matches[-MAX_MATCHES:]), strict=True)
    return deferred.vaep.fit(scipy.sparse.vstack(features), np.concatenate(labels))


def rate(match: Workspace, models: list[str], decisions: pl.DataFrame) -> Array:
    """The VAEP of each of the match's decisions."""
    return deferred.vaep.rate(match.table(spadl_actions), models, decisions)

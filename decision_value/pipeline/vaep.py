"""VAEP on stored matches. Its imports are slow, so they wait until it is used."""

import numpy as np
import polars as pl

from decision_value.pipeline.steps.matches import spadl_actions
from decision_value.pipeline.workspace import Workspace
from decision_value.pitch import Array

MAX_MATCHES = 400  # the features of more would not fit in a laptop's memory


def _features(match: Workspace) -> tuple[pl.DataFrame, Array]:
    from decision_value.analysis import vaep

    return vaep.features(match.table(spadl_actions))


def fit_on(work: Workspace, matches: list[Workspace]) -> list[str]:
    """The scoring and the conceding classifier, as text."""
    from decision_value.analysis import vaep

    actions, features = zip(*work.map(_features, matches[-MAX_MATCHES:]), strict=True)
    return vaep.fit(np.concatenate(features), np.concatenate([vaep.labels(table) for table in actions]))


def rate(match: Workspace, models: list[str], decisions: pl.DataFrame) -> Array:
    """The VAEP of each of the match's decisions."""
    from decision_value.analysis import vaep

    return vaep.rate(match.table(spadl_actions), models, decisions)

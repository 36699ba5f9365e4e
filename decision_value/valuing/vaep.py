"""VAEP's labels and classifiers (Decroos et al. 2019), kept as LightGBM text."""

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from decision_value.boosting import lightgbm
from decision_value.football.match import SHOOT_OUT
from decision_value.football.spadl import vaep_features, vaep_values
from decision_value.pitch import Array

HORIZON = 10  # actions
_PARAMETERS = {
    "objective": "binary",
    "max_depth": 3,
    "num_leaves": 8,
    "learning_rate": 0.1,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def labels(actions: pl.DataFrame) -> Array:
    """(N, 2): whether the acting team scores, and concedes, within ten actions. Own goals count."""
    goal = pl.col("type_name").str.starts_with("shot") & (pl.col("result_name") == "success")
    own_goal = pl.col("result_name") == "owngoal"

    def soon(by_us: pl.Expr, by_them: pl.Expr) -> pl.Expr:
        steps = (
            pl.when(pl.col("team_id").shift(-k) == pl.col("team_id")).then(by_us.shift(-k)).otherwise(by_them.shift(-k))
            for k in range(HORIZON)
        )
        return pl.any_horizontal(later.over("period_id").fill_null(False) for later in steps)

    return actions.select(scores=soon(goal, own_goal), concedes=soon(own_goal, goal)).to_numpy()


def fit(features: csr_matrix, targets: Array) -> list[str]:
    """The scoring and the conceding classifier."""
    return [
        lightgbm.train(_PARAMETERS, lightgbm.Dataset(features, target.astype(np.float32)), 100).model_to_string()
        for target in targets.T
    ]


def features(spadl: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """A match's actions before any shoot-out, and their features."""
    actions = spadl.filter(pl.col("period_id") < SHOOT_OUT)
    return actions, vaep_features(actions)


def rate(spadl: pl.DataFrame, models: list[str], decisions: pl.DataFrame) -> Array:
    """The VAEP of each of a match's decisions."""
    actions, inputs = features(spadl)
    chances = [np.asarray(lightgbm.Booster(model_str=model).predict(inputs, num_threads=1)) for model in models]
    values = actions.select("action_id", vaep=vaep_values(actions, *chances))
    return (
        decisions.select("action_id")
        .join(values, on="action_id", how="left", maintain_order="left")["vaep"]
        .fill_null(0)
        .to_numpy()
    )

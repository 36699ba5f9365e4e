"""VAEP's labels and classifiers (Decroos et al. 2019), kept as LightGBM text."""

import lightgbm
import numpy as np
import polars as pl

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


def fit(features: Array, targets: Array) -> list[str]:
    """The scoring and the conceding classifier."""
    return [
        lightgbm.train(_PARAMETERS, lightgbm.Dataset(features, target.astype(np.float32)), 100).model_to_string()
        for target in targets.T
    ]


def predict(models: list[str], features: Array) -> list[Array]:
    return [np.asarray(lightgbm.Booster(model_str=model).predict(features, num_threads=1)) for model in models]

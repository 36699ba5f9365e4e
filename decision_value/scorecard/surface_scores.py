"""How well the policy network predicts held-out passes and shots."""

import numpy as np
import polars as pl
import scipy

from decision_value.estimation import bootstrap
from decision_value.ratings.standings import SEASON
from decision_value.scorecard import measures
from decision_value.scorecard.measures import UNDEFINED, Draws
from decision_value.scorecard.scoring import SCORE_SCHEMA

_BINS = 500  # quantiles of the score that stand in for its ranks when resampling


def _log_loss(chance: str) -> pl.Expr:
    clipped = pl.col(chance).cast(pl.Float64).clip(1e-7, 1 - 1e-7)
    return -pl.when("completed").then(clipped).otherwise(1 - clipped).log()


def _auc(rows: pl.DataFrame, column: str) -> Draws:
    if not len(rows):
        return UNDEFINED
    unit, weights = bootstrap.units_of(rows)
    ranks = ((scipy.stats.rankdata(rows[column].to_numpy()) - 1) * _BINS // len(rows)).astype(int)
    completed = rows["completed"].to_numpy()
    won, lost = (
        weights @ np.bincount(unit[part] * _BINS + ranks[part], minlength=weights.shape[1] * _BINS).reshape(-1, _BINS)
        for part in (completed, ~completed)
    )
    in_order = (won * (lost.cumsum(axis=1) - lost / 2)).sum(axis=1)
    return bootstrap.ratio(in_order, won.sum(axis=1) * lost.sum(axis=1)), len(rows)


def surface_score_table(plays: pl.DataFrame) -> pl.DataFrame:
    """One row per season and metric, from held-out passes and shots."""
    rows = []
    for season, part in plays.partition_by(SEASON, as_dict=True).items():
        passes, shots = part.filter(type="pass"), part.filter(type="shot")
        seen = passes.filter("by_foot", "in_view")
        means = {
            "selection_log_loss": (passes, -pl.col("selection_log_prob")),
            "selection_log_loss_foot_in_view": (seen, -pl.col("selection_log_prob")),
            "receiver_accuracy_foot_in_view": (seen, pl.col("receiver_predicted")),
            "success_log_loss": (passes, _log_loss("success_probability")),
            "xg_log_loss": (shots, _log_loss("model_xg")),
            "statsbomb_xg_log_loss": (shots, _log_loss("xg")),
            "xg_log_loss_gap": (shots, _log_loss("model_xg") - _log_loss("xg")),
        }
        draws = {name: measures.mean_of(table.with_columns(y=value), "y") for name, (table, value) in means.items()}
        aucs = {
            "success_auc": "success_probability",
            "success_auc_at_aim": "success_at_aim",
            "success_auc_by_direction": "success_by_direction",
        }
        draws |= {name: _auc(passes, column) for name, column in aucs.items()}
        rows += [
            (*season, "policy network", name, *bootstrap.summarise(values), n) for name, (values, n) in draws.items()
        ]
    return pl.DataFrame(rows, schema=SCORE_SCHEMA, orient="row").drop_nulls("value")

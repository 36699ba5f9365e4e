"""Table 1's baselines on the cell channels: naive, logistic regression and gradient boosting."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression

from decision_value import pitch
from decision_value.boosting import lightgbm
from decision_value.pitch import Array
from decision_value.policy.behaviour import Plays
from decision_value.policy.cells import cell_channels
from decision_value.policy.channels import State, all_cells
from decision_value.policy.network import CoarseInputs, PolicyNetwork
from decision_value.policy.surfaces import selection_surface

SELECTION_PASSES, NEGATIVES = 6000, 30  # at most a fifth of the passes, each against this many other cells
SCORED_SURFACES = 300  # trees need about 50 ms for one whole surface
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 31,
    "min_data_in_leaf": 40,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def _rows(state: State, places: torch.Tensor) -> Array:
    chunks = torch.arange(len(places)).split(512)
    return (
        torch.cat([cell_channels(state.rows(rows), places[rows]) for rows in chunks])
        .transpose(1, 2)
        .flatten(0, 1)
        .numpy()
    )


def _fit(features: Array, labels: Array) -> dict[str, Any]:
    linear = LogisticRegression(max_iter=500, tol=1e-3).fit(features.astype(float), labels)
    return {
        "rate": float(labels.mean()),
        "logistic": [*linear.coef_[0].tolist(), float(linear.intercept_[0])],
        "boosting": lightgbm.train(_BOOSTING, lightgbm.Dataset(features, labels), 150).model_to_string(),
    }


def fit_baselines(passes: Plays, velocities: bool) -> dict[str, Any]:
    """Selection is learned by telling each true end cell from cells drawn evenly over the pitch."""
    state, ends, random = State.of(passes.scenes, velocities), passes.end_cells()[:, None], np.random.default_rng(0)
    rows = torch.tensor(random.permutation(len(ends))[: min(SELECTION_PASSES, len(ends) // 5 + 1)])
    others = all_cells(state)[0][torch.tensor(random.integers(pitch.CELLS, size=(len(rows), NEGATIVES)))]
    chosen = np.tile(np.arange(NEGATIVES + 1) == 0, len(rows)).astype(float)
    return {
        "success": _fit(_rows(state, ends), passes.column(pl.col("completed")).numpy()),
        "selection": _fit(_rows(state.rows(rows), torch.cat([ends[rows], others], dim=1)), chosen),
    }


def _scorers(
    fitted: dict[str, Any], network: PolicyNetwork, surface: str
) -> dict[str, tuple[Callable[[State, torch.Tensor], Array], int]]:
    """Each model's logits at (N, K, 2) places, and its number of parameters (for trees, of leaves)."""
    weights, trees = np.array(fitted["logistic"]), lightgbm.Booster(model_str=fitted["boosting"])

    def ours(state: State, places: torch.Tensor) -> Array:
        if surface == "selection":  # only ever asked for whole
            return selection_surface(network, state, network.encode(state.view, CoarseInputs.of(state))).numpy()
        return network.succeed(cell_channels(state, places)).numpy()

    parts = [network.succeed] if surface == "success" else [network.select, network.coarse, network.receivers]
    naive = np.log(fitted["rate"] / (1 - fitted["rate"]))
    leaves = sum(tree["num_leaves"] for tree in trees.dump_model()["tree_info"])
    return {
        "naive": (lambda state, places: np.full(places.shape[:2], naive), int(surface == "success")),
        "logistic regression": (lambda *at: _rows(*at) @ weights[:-1] + weights[-1], len(weights)),
        "gradient boosting": (lambda *at: np.asarray(trees.predict(_rows(*at), raw_score=True)), leaves),
        "policy network": (ours, sum(p.numel() for part in parts for p in part.parameters())),
    }


@torch.no_grad()
def compare(fitted: dict[str, Any], network: PolicyNetwork, passes: Plays) -> pl.DataFrame:
    """Table 1: each model's log-loss on the same passes, its time for a whole surface, and its size."""
    state, ends = State.of(passes.scenes, network.velocities), passes.end_cells()
    completed, cells = passes.column(pl.col("completed")).numpy(), (ends[:, 0].long() * pitch.WIDTH + ends[:, 1].long())
    rows = []
    for surface in ("selection", "success"):
        count = min(SCORED_SURFACES, len(ends) // 40 + 1) if surface == "selection" else 5  # success's are only timed
        sample = np.random.default_rng(0).permutation(len(ends))[:count]
        scenes = [state.rows(slice(row, row + 1)) for row in sample]
        for model, (logits, parameters) in _scorers(fitted[surface], network, surface).items():
            started = time.perf_counter()
            whole = np.stack([logits(scene, all_cells(scene)).ravel() for scene in scenes])
            milliseconds = 1000 * (time.perf_counter() - started) / len(scenes)
            if surface == "selection":
                losses = -log_softmax(whole, axis=1)[np.arange(len(sample)), cells[sample]]
            else:
                chance = expit(logits(state, ends[:, None]).ravel().astype(float)).clip(1e-9, 1 - 1e-9)
                losses = -np.log(np.where(completed, chance, 1 - chance))
            rows.append((surface, model, float(losses.mean()), len(losses), milliseconds, parameters))
    return pl.DataFrame(rows, ["surface", "model", "log_loss", "n", "ms_per_surface", "parameters"], orient="row")

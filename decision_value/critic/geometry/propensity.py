"""How often players choose each of their options: a softmax over the open ones, learned from what they did."""

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.critic.geometry.encoder import ACTION_SIZE, STATE_SIZE, GeometryEncoder, side_by_side
from decision_value.critic.geometry.examples import Examples
from decision_value.critic.options import nearest_option, options
from decision_value.football.actions import HEADER
from decision_value.training.batches import random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.layers import mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

MOST_CHOICES, RIVALS = 30_000, 7  # choices to learn from, each against this many other options drawn evenly
SAME_OPTION = 8.0  # metres within which a choice counts as the nearest option


class PropensityModel(nn.Module):
    """Scores an option in its scene. The softmax of the open options' scores is their propensity."""

    def __init__(self) -> None:
        super().__init__()
        self.score = mlp(STATE_SIZE + ACTION_SIZE, 64, 1)

    def forward(self, state_row: Tensor, features: Tensor) -> Tensor:
        """(N, K) scores, from (N, ...) states and their options' (N, K, ACTION_SIZE) features."""
        return self.score(side_by_side(state_row[:, None], features))[..., 0]


@torch.no_grad()
def _choice_sets(
    encoder: GeometryEncoder, examples: Examples, rows: np.ndarray, random: np.random.Generator
) -> list[Tensor]:
    """States, the features of the option chosen and then of its rivals, and which of those are really open."""
    scenes, chosen = examples.scenes[rows], examples.actions.rows(rows)
    offered, is_open = options(scenes, headed=chosen.manners[:, 0] == HEADER)
    nearest, gap = nearest_option(chosen, offered, is_open)
    draw = np.where(is_open, random.random(is_open.shape), 2.0)
    draw[np.arange(len(rows)), nearest] = -1
    columns, found = draw.argsort(axis=1)[:, : 1 + RIVALS], gap <= SAME_OPTION
    view = encoder.view(scenes[found])
    features = encoder.describe(view, offered.columns(columns).rows(found).tensors(view.ball.device)).features
    really_open = torch.tensor(np.take_along_axis(is_open, columns, axis=1)[found], device=features.device)
    return [encoder.state(view), features, really_open]


def fit_propensities(
    model: PropensityModel,
    encoder: GeometryEncoder,
    train: Examples,
    validation: Examples,
    real_choice: list[np.ndarray],
    plan: TrainingPlan,
) -> None:
    """Fit on the decisions that were seen and that `real_choice` marks, in the training and the validation matches."""
    random = np.random.default_rng(plan.seed)

    def contests(examples: Examples, marked: np.ndarray, most: int) -> list[Tensor]:
        rows = random.permutation(np.flatnonzero(marked & examples.scenes.seen))[:most]
        parts = [
            _choice_sets(encoder, examples, rows[start : start + 2048], random) for start in range(0, len(rows), 2048)
        ]
        return [torch.cat(part) for part in zip(*parts, strict=True)]

    def loss(network: PropensityModel, state: Tensor, features: Tensor, is_open: Tensor) -> Tensor:
        return -network(state, features).masked_fill(~is_open, -1e9).log_softmax(-1)[:, 0].mean()

    data, held = contests(train, real_choice[0], MOST_CHOICES), contests(validation, real_choice[1], MOST_CHOICES // 8)
    if not (data and len(data[0])):  # no training match has a frame
        return

    def validate(network: PropensityModel) -> Metrics:
        return {"validation_error": loss(network, *(held if held and len(held[0]) else data)).item()}

    def batch_loss(network: PropensityModel, rows: Tensor) -> Tensor:
        return loss(network, *(part[rows] for part in data))

    fit_supervised(
        model, random_rows(len(data[0]), 128), batch_loss, validate, plan, learning_rate=5e-3, weight_decay=0.2
    )

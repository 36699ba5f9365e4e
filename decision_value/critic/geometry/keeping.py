"""The supervised half of the encoder: scales for the features, and the chance of keeping the ball."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.critic.geometry.encoder import STATE_SIZE, GeometryEncoder
from decision_value.critic.geometry.examples import Examples, chunks
from decision_value.critic.geometry.losses import with_and_without_an_opponent
from decision_value.football.actions import SHOT
from decision_value.training.batches import balanced_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

EXTRA_OPPONENT_WEIGHT, EXTRA_OPPONENT_BATCH = 0.3, 48


def _inputs(encoder: GeometryEncoder, examples: Examples) -> Tensor:
    """(N, ...) each decision's state and action features, side by side."""
    view, actions = examples.tensors(encoder)
    parts = [
        torch.cat(
            [
                encoder.state(view.rows(rows))[:, :STATE_SIZE],
                encoder.describe(view.rows(rows), actions.rows(rows))[0][:, 0],
            ],
            -1,
        )
        for rows in chunks(len(examples.kept), view.ball.device)
    ]
    return torch.cat(parts)


@torch.no_grad()
def _standardised_inputs(encoder: GeometryEncoder, examples: Examples) -> Tensor:
    """Fit the encoder's scales to these examples, and return their scaled inputs."""
    state, action = _inputs(encoder, examples).tensor_split([STATE_SIZE], dim=-1)
    encoder.scale_state.fit(state)
    encoder.scale_action.fit(action)
    return torch.cat([encoder.scale_state(state), encoder.scale_action(action)], dim=-1)


def fit_keeping(encoder: GeometryEncoder, train: Examples, validation: Examples, plan: TrainingPlan) -> None:
    """Shots are left out, since their chance is the xG model's."""
    inputs = _standardised_inputs(encoder, train)
    with torch.no_grad():
        held = _inputs(encoder, validation)
        pairs = with_and_without_an_opponent(encoder, *train.tensors(encoder))
    free, crowded = (
        torch.cat([state[:, :STATE_SIZE], action[:, : inputs.shape[1] - STATE_SIZE]], -1) for state, action in pairs
    )

    def tensor(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=inputs.device)

    kept, weights = tensor(train.kept[:, None]), tensor(train.resample * (train.actions.types != SHOT))
    held_kept, held_counts = tensor(validation.kept), tensor(validation.actions.types[:, 0] != SHOT)

    def loss(keeps: nn.Module, rows: Tensor) -> Tensor:
        rows, odd = rows.to(inputs.device), torch.randint(len(free), (EXTRA_OPPONENT_BATCH,)).to(inputs.device)
        logits = keeps(torch.cat([inputs[rows], free[odd], crowded[odd]]))[..., 0]
        logged, without, with_one_more = logits.split([len(rows), len(odd), len(odd)])
        fit = log_loss(logged, kept[rows].expand_as(logged), weights[rows])
        return fit + EXTRA_OPPONENT_WEIGHT * (with_one_more - without).relu().mean()

    def validate(keeps: nn.Module) -> Metrics:
        return {"validation_error": log_loss(keeps(held)[..., 0].mean(-1), held_kept, held_counts).item()}

    batches = balanced_rows(train.scenes.seen, 384)
    fit_supervised(encoder.keeps, batches, loss, validate, plan, learning_rate=4e-3, weight_decay=0.3)

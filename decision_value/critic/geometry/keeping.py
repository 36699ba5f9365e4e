"""The supervised half of the encoder: the chance of keeping the ball."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.critic.geometry.encoder import EncodedAction, side_by_side
from decision_value.critic.geometry.losses import with_and_without_an_opponent
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.football.actions import SHOT
from decision_value.training.batches import balanced_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

EXTRA_OPPONENT_WEIGHT, EXTRA_OPPONENT_BATCH = 0.3, 48
VALIDATION_ROWS = 40_000


def _is_no_shot(buffer: GeometryBuffer) -> Tensor:
    return torch.tensor(buffer.examples.actions.types != SHOT, dtype=torch.float32, device=buffer.device)


def fit_keeping(train: GeometryBuffer, validation: GeometryBuffer, plan: TrainingPlan) -> None:
    """Shots are left out, since their chance is the xG model's."""
    with torch.no_grad():
        pairs = with_and_without_an_opponent(train)
    free, crowded = (side_by_side(state, EncodedAction.of(action).features) for state, action in pairs)
    weights, count = train.resample * _is_no_shot(train), len(validation.kept)
    held = torch.arange(0, count, count // VALIDATION_ROWS + 1, device=train.device)
    held_features, held_counts = validation.features(held), _is_no_shot(validation)[held, 0]

    def loss(keeps: nn.Module, rows: Tensor) -> Tensor:
        rows, odd = rows.to(train.device), torch.randint(len(free), (EXTRA_OPPONENT_BATCH,)).to(train.device)
        logits = keeps(torch.cat([train.features(rows), free[odd], crowded[odd]]))[..., 0]
        logged, without, with_one_more = logits.split([len(rows), len(odd), len(odd)])
        fit = log_loss(logged, train.kept[rows, None].expand_as(logged), weights[rows])
        return fit + EXTRA_OPPONENT_WEIGHT * (with_one_more - without).relu().mean()

    def validate(keeps: nn.Module) -> Metrics:
        logits = keeps(held_features)[..., 0].mean(-1)
        return {"validation_error": log_loss(logits, validation.kept[held], held_counts).item()}

    batches = balanced_rows(train.examples.seen, 384)
    fit_supervised(train.encoder.keeps, batches, loss, validate, plan, learning_rate=4e-3, weight_decay=0.3)

"""The supervised half of the encoder: the chance of keeping the ball."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.critic.geometry.edits import Edited, spoilt_passes, with_and_without_an_opponent
from decision_value.critic.geometry.encoder import GeometryEncoder, Keeping, side_by_side
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.football.actions import SHOT
from decision_value.training.batches import balanced_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

EXTRA_OPPONENT_WEIGHT, SPOILT_WEIGHT, EDITED_BATCH = 0.3, 0.03, 48
SPOILT = -0.7  # log-odds of pitch control below which an edit has spoilt a pass
VALIDATION_ROWS = 40_000


def _is_no_shot(buffer: GeometryBuffer) -> Tensor:
    return torch.tensor(buffer.examples.actions.types != SHOT, dtype=torch.float32, device=buffer.device)


@torch.no_grad()
def _keep_inputs(encoder: GeometryEncoder, edited: Edited) -> tuple[Tensor, Tensor]:
    view, actions = edited
    described = encoder.describe(view, actions)
    return side_by_side(encoder.state(view), described.features[:, 0]), described.control[:, 0]


def fit_keeping(train: GeometryBuffer, validation: GeometryBuffer, plan: TrainingPlan) -> None:
    """Real actions teach their outcomes. Edited ones teach that one more opponent never helps, and that a spoilt pass
    is as safe as pitch control says. Shots are left out, since their chance is the xG model's."""
    edits = [*with_and_without_an_opponent(train), *spoilt_passes(train)]
    edited = [_keep_inputs(train.encoder, edit) for edit in edits]
    weights, count = train.resample * _is_no_shot(train), len(validation.kept)
    held = torch.arange(0, count, count // VALIDATION_ROWS + 1, device=train.device)
    held_inputs, held_counts = validation.keep_inputs(held), _is_no_shot(validation)[held, 0]

    def loss(keeps: Keeping, rows: Tensor) -> Tensor:
        rows, odd = rows.to(train.device), torch.randint(len(edited[0][0]), (EDITED_BATCH,)).to(train.device)
        batches = [train.keep_inputs(rows), *((features[odd], control[odd]) for features, control in edited)]
        features, control = map(torch.cat, zip(*batches, strict=True))
        sizes = [len(rows), len(odd), len(odd), 2 * len(odd)]
        logged, without, with_one_more, spoilt = keeps(features, control).split(sizes)
        fit = log_loss(logged, train.kept[rows, None].expand_as(logged), weights[rows])
        by_control = control[-len(spoilt) :, None].expand_as(spoilt)
        off_control = log_loss(spoilt, by_control.sigmoid(), (by_control < SPOILT).float())
        return fit + EXTRA_OPPONENT_WEIGHT * (with_one_more - without).relu().mean() + SPOILT_WEIGHT * off_control

    def validate(keeps: Keeping) -> Metrics:
        return {"validation_error": log_loss(keeps(*held_inputs).mean(-1), validation.kept[held], held_counts).item()}

    batches = balanced_rows(train.examples.seen, 384)
    fit_supervised(train.encoder.keeps, batches, loss, validate, plan, learning_rate=4e-3, weight_decay=0.3)

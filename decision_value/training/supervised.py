"""Fitting a network to known answers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.training.batches import Batches, random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import Losses, TrainingPlan, train


def fit_supervised(
    network: nn.Module,
    batches: Batches,
    loss: Callable[[Any, Any], Tensor],
    validate: Callable[[Any], Metrics],
    plan: TrainingPlan,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.05,
) -> list[Metrics]:
    """`train` with AdamW and a cosine learning rate. `loss` takes the network and a batch."""
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, plan.max_steps)

    def epoch(random: np.random.Generator, steps: range) -> Iterator[Losses]:
        for batch in batches(random, len(steps)):
            optimiser.zero_grad()
            value = loss(network, batch)
            value.backward()
            optimiser.step()
            scheduler.step()
            yield {"loss": value}

    return train(network, {"optimiser": optimiser, "scheduler": scheduler}, epoch, validate, plan)


def fit_chance(
    network: nn.Module,
    features: Tensor,
    targets: Tensor,
    training: Tensor,
    validation: Tensor,
    plan: TrainingPlan,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.3,
) -> list[Metrics]:
    """Fit a network's logit to chances or outcomes on the `training` rows, stopping on the `validation` rows."""
    if not training.any():
        return []
    rows, held = training.nonzero()[:, 0], validation if validation.any() else training

    def loss(model: nn.Module, drawn: Tensor) -> Tensor:
        batch = rows[drawn]
        return log_loss(model(features[batch])[:, 0], targets[batch])

    def validate(model: nn.Module) -> Metrics:
        return {"validation_error": log_loss(model(features[held])[:, 0], targets[held]).item()}

    return fit_supervised(network, random_rows(len(rows), 512), loss, validate, plan, learning_rate, weight_decay)

"""Fitting a network to known answers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.learning.batches import Batches, random_rows
from decision_value.learning.checkpoints import Metrics
from decision_value.learning.loop import Schedule, train


def fit_supervised(
    network: nn.Module,
    batches: Batches,
    loss: Callable[[Any, Any], Tensor],
    validate: Callable[[Any], Metrics],
    schedule: Schedule,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.05,
) -> list[Metrics]:
    """`train` with AdamW on a cosine schedule. `loss` takes the network and a batch."""
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)

    def epoch(random: np.random.Generator, steps: range) -> Iterator[Metrics]:
        for step, batch in zip(steps, batches(random, len(steps)), strict=True):
            optimiser.param_groups[0]["lr"] = learning_rate * (1 + math.cos(math.pi * step / schedule.max_steps)) / 2
            optimiser.zero_grad()
            value = loss(network, batch)
            value.backward()
            optimiser.step()
            yield {"loss": value.item()}

    return train(network, {"optimiser": optimiser}, epoch, validate, schedule)


def fit_chance(
    network: nn.Module,
    features: Tensor,
    targets: Tensor,
    training: Tensor,
    validation: Tensor,
    schedule: Schedule,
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

    return fit_supervised(network, random_rows(len(rows), 512), loss, validate, schedule, learning_rate, weight_decay)

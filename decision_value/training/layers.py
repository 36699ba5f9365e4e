"""Layers that several networks share."""

import torch
from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int | None = None) -> nn.Sequential:
    """Two hidden layers, and a linear one to `outputs` if that is given."""
    layers = [nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU()]
    return nn.Sequential(*layers, *([] if outputs is None else [nn.Linear(hidden, outputs)]))


class Standardise(nn.Module):
    """Shifts and scales features by statistics that are stored with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, features: Tensor) -> None:
        flat = features.reshape(-1, features.shape[-1])
        if len(flat) > 1:
            self.mean.copy_(flat.mean(0))
            # A feature that never varied in training is ignored, since its weights never learned anything.
            self.scale.copy_(torch.where(flat.std(0) > 1e-6, 1 / flat.std(0), 0))

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) * self.scale).clamp(-12, 12)

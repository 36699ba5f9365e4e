"""Layers that several networks share."""

import torch
from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int | None = None) -> nn.Sequential:
    """Two hidden layers, and a linear one to `outputs` if that is given."""
    layers = [nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU()]
    return nn.Sequential(*layers, *([] if outputs is None else [nn.Linear(hidden, outputs)]))


class _MembersLinear(nn.Module):
    """A linear layer for each member of an ensemble, from (members, N, inputs) to (members, N, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class EnsembleMlp(nn.Module):
    """Several networks like `mlp`'s that share no weight, run as one: (..., inputs) to (..., members, outputs)."""

    def __init__(self, members: int, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.members, self.first = members, nn.Linear(inputs, members * hidden)
        self.rest = nn.Sequential(
            nn.SiLU(), _MembersLinear(members, hidden, hidden), nn.SiLU(), _MembersLinear(members, hidden, outputs)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.first(inputs.flatten(0, -2)).unflatten(1, (self.members, -1)).transpose(0, 1)
        return self.rest(hidden).transpose(0, 1).unflatten(0, inputs.shape[:-1])


class Standardise(nn.Module):
    """Shifts and scales features by statistics that are stored with the weights."""

    mean: Tensor
    scale: Tensor
    limit: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("limit", torch.tensor(torch.inf))  # until it is fitted, it changes nothing

    def fit(self, features: Tensor) -> None:
        flat = features.reshape(-1, features.shape[-1])
        if len(flat) > 1:
            self.limit.fill_(12)
            self.mean.copy_(flat.mean(0))
            # A feature that never varied in training is ignored, since its weights never learned anything.
            self.scale.copy_(torch.where(flat.std(0) > 1e-6, 1 / flat.std(0), 0))

    def was_always_zero(self, index: int) -> bool:
        """Whether that feature was 0 in all that this was fitted to."""
        return bool(self.scale[index] == 0 and self.mean[index] == 0)

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) * self.scale).clamp(-self.limit, self.limit)

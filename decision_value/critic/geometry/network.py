"""The body of the geometry critic's Q and V."""

import torch
from torch import Tensor, nn

from decision_value.critic.geometry.encoder import TERMS, GeometryEncoder
from decision_value.training.layers import mlp


class GeometryBody(nn.Module):
    """The encoder's terms, each times a learned correction. Weight decay pulls the corrections towards none."""

    leeway: Tensor

    def __init__(self, hidden: int, with_action: bool, goals: bool) -> None:
        super().__init__()
        self.size = TERMS + 1
        # Bounds on the corrections keep values sane for actions that nobody played. A shot is worth about its xG.
        self.register_buffer("leeway", torch.tensor([1.5, 2, 10, 0.1] if with_action else [3.0, 3, 10, 3]))
        self.free = 0.05 if goals else 1.0  # the size of a last term that is tied to nothing
        self.layers = mlp(GeometryEncoder.STATE + with_action * GeometryEncoder.ACTION, hidden, self.size)

    def forward(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        features = state if action is None else torch.cat([state, action], dim=-1)
        corrections = self.layers(features)
        factors = 1 + self.leeway * (corrections[..., :-1] / self.leeway).tanh()
        return torch.cat([features[..., -TERMS:] * factors, self.free * corrections[..., -1:]], dim=-1)

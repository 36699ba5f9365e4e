"""The networks behind Q(s, a) and V(s)."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from decision_value.learning.encoder import TERMS, GeometryEncoder
from decision_value.learning.layers import mlp
from decision_value.settings import ModelSettings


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


def mixes_precision(images: Tensor) -> bool:
    """Whether to convolve in bfloat16. Weights, the action's part and the values stay in float32."""
    return images.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)


class RasterBody(nn.Module):
    """The DQN-style CNN of Figure 4.8. The action vector joins after the convolutions."""

    def __init__(self, with_action: bool) -> None:
        super().__init__()
        self.size = 512
        self.convolutions = nn.Sequential(
            nn.ZeroPad2d((0, 0, 0, 3)),  # unpadded, these strides never reach the last 5 m of the pitch
            nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(), nn.Conv2d(64, 64, 3, 1), nn.ReLU(),
            nn.Flatten(),
        )  # fmt: skip
        # One dense layer over both, in two parts, so that a scene's many options share the image's part.
        self.of_image = nn.Linear(64 * 10 * 5, self.size)
        self.of_action = nn.Linear(7, self.size, bias=False) if with_action else None

    def forward(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        """(N, 4, 105, 68) uint8 images, or (N, 1, 4, 105, 68) with (N, K, 7) actions."""
        with torch.autocast(state.device.type, torch.bfloat16) if mixes_precision(state) else nullcontext():
            seen = self.of_image(self.convolutions(state.flatten(0, -4) / 255))
        seen = seen.float().unflatten(0, state.shape[:-3])
        return (seen if self.of_action is None else seen + self.of_action(action)).relu()


def make_body(settings: ModelSettings, with_action: bool, hidden: int | None = None) -> GeometryBody | RasterBody:
    if settings.encoder == "cnn":
        return RasterBody(with_action)
    return GeometryBody(hidden or settings.hidden, with_action, settings.reward == "goals")


def critic_count(settings: ModelSettings) -> int:
    """IQL's target is the least of its critics. With an expectile of 0.5 that would bias an expectation low."""
    return 1 if settings.algorithm == "iql" and settings.expectile == 0.5 else 2


class Head(nn.Module):
    def __init__(self, body: nn.Module, last: nn.Linear) -> None:
        super().__init__()
        self.body, self.last = body, last

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.last(self.body(*inputs))[..., 0]


class ValueNetworks(nn.Module):
    """The critics and the value function. They work in rewards divided by `unit`, and answer in rewards."""

    unit: Tensor

    def __init__(self, critics: list[Head], value: Head, unit: float = 1.0) -> None:
        super().__init__()
        self.critics, self.value = nn.ModuleList(critics), value
        self.register_buffer("unit", torch.tensor(unit))

    @classmethod
    def blank(cls, settings: ModelSettings) -> "ValueNetworks":
        return cls([blank_head(settings, True) for _ in range(critic_count(settings))], blank_head(settings, False))

    def q(self, state: Tensor, action: Tensor) -> Tensor:
        return torch.stack([critic(state, action) for critic in self.critics]).mean(0) * self.unit

    def v(self, state: Tensor) -> Tensor:
        return self.value(state) * self.unit


def blank_head(settings: ModelSettings, with_action: bool) -> Head:
    body = make_body(settings, with_action)
    return Head(body, nn.Linear(body.size, 1))

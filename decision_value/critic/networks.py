"""Q(s, a) and V(s), each a body of either kind under one linear layer."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from decision_value.critic.replay_buffer import State
from decision_value.settings import ModelSettings

# Makes a body for states, or for states and actions. Its `size` is the width of its output.
MakeBody = Callable[[bool], nn.Module]


def critic_count(settings: ModelSettings) -> int:
    """IQL's target is the least of its critics. With an expectile of 0.5 that would bias an expectation low."""
    return 1 if settings.has_iql_losses and settings.expectile == 0.5 else 2


class Head(nn.Module):
    """One Q or V function."""

    def __init__(self, body: nn.Module, last: nn.Linear | None = None) -> None:
        super().__init__()
        self.body, self.last = body, last or nn.Linear(body.size, 1)  # type: ignore[arg-type]

    def forward(self, *inputs: State | Tensor) -> Tensor:
        return self.last(self.body(*inputs))[..., 0]


class ValueNetworks(nn.Module):
    """The Q functions and the value function. They work in rewards divided by `unit`, and answer in rewards."""

    unit: Tensor

    def __init__(self, critics: list[Head], value: Head, unit: float = 1.0) -> None:
        super().__init__()
        self.critics, self.value = nn.ModuleList(critics), value
        self.register_buffer("unit", torch.tensor(unit))

    @classmethod
    def blank(cls, settings: ModelSettings, make_body: MakeBody) -> Self:
        return cls([Head(make_body(True)) for _ in range(critic_count(settings))], Head(make_body(False)))

    def q(self, state: State, action: Tensor) -> Tensor:
        return torch.stack([critic(state, action) for critic in self.critics]).mean(0) * self.unit

    def v(self, state: State) -> Tensor:
        return self.value(state) * self.unit

"""Setting a trained critic's values to the level of the returns that were counted.

Weight decay holds each value near its rough one, and bootstrapping hands any shortfall back along the spell, so
values come out a little low everywhere. One number for Q and one for V, in log-odds, take that out.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.critic.geometry.network import Levelled
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.networks import ValueNetworks

SAMPLE = 30_000  # decisions on which the mean value is measured
REACH = 0.3  # the furthest that a level moves, in log-odds


def _set_level(bodies: list[Levelled], mean_value: Callable[[], Tensor], wanted: float) -> None:
    def at(level: float) -> float:
        for body in bodies:
            body.level.fill_(level)
        return mean_value().item()

    levels = [-REACH, 0.0, REACH]
    at(float(np.interp(wanted, [at(level) for level in levels], levels)))


def _bodies(network: nn.Module) -> list[Levelled]:
    return [module for module in network.modules() if isinstance(module, Levelled)]


@torch.no_grad()
def level(networks: ValueNetworks, buffers: list[GeometryBuffer], device: str) -> None:
    """Make the means of Q and V over these buffers' decisions the mean of their returns."""
    returns = np.concatenate([buffer.transitions.returns for buffer in buffers])
    every = len(returns) // SAMPLE + 1
    samples = [(buffer, torch.arange(0, len(buffer.transitions), every, device=device)) for buffer in buffers]
    states = torch.cat([buffer.state(rows) for buffer, rows in samples])
    actions = torch.cat([buffer.logged_action(rows) for buffer, rows in samples])
    _set_level(_bodies(networks.critics), lambda: networks.q(states, actions).mean(), returns.mean())
    _set_level(_bodies(networks.value), lambda: networks.v(states).mean(), returns.mean())

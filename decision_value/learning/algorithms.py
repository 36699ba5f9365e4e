"""d3rlpy's algorithms over our networks: IQL by default, and the four others of Table 4.8."""

import io
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.learning.banks import Bank
from decision_value.learning.networks import Head, critic_count, make_body
from decision_value.pitch import Array
from decision_value.settings import ModelSettings

with redirect_stderr(io.StringIO()):  # gym prints a notice when imported
    import d3rlpy

CONFIGS = {
    "iql": d3rlpy.algos.IQLConfig,
    "cql": d3rlpy.algos.CQLConfig,
    "td3_bc": d3rlpy.algos.TD3PlusBCConfig,
    "awac": d3rlpy.algos.AWACConfig,
    "crr": d3rlpy.algos.CRRConfig,
}
ACTOR_HIDDEN = 32  # DV comes from the critic, so the actor is kept small
WEIGHT_DECAY = 0.3


class _Lookup(nn.Module):
    """An encoder whose observation is a row of the bank."""

    def __init__(self, body: nn.Module, bank: Bank, logged_only: bool) -> None:
        super().__init__()
        self.body, self.bank, self.logged_only = body, bank, logged_only

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        rows = observation[:, 0].long()
        if action is None:
            return self.body(self.bank.state(rows))
        features = self.bank.logged_action(rows) if self.logged_only else self.bank.action(rows, action)
        return self.body(self.bank.state(rows), features)


@dataclass
class _Factory(d3rlpy.models.EncoderFactory):
    """d3rlpy tries each encoder out before it moves it, so they are made on the bank's device."""

    settings: ModelSettings
    bank: Bank
    device: str
    hidden: int | None = None

    def create(self, observation_shape: Any) -> Any:
        return _Lookup(make_body(self.settings, False, self.hidden).to(self.device), self.bank, logged_only=False)

    def create_with_action(self, observation_shape: Any, action_size: int, discrete_action: bool = False) -> Any:
        body = make_body(self.settings, True).to(self.device)
        return _Lookup(body, self.bank, logged_only=self.settings.algorithm == "iql")  # IQL asks about no others

    @staticmethod
    def get_type() -> str:
        return "decision_value"


@dataclass
class _FusedAdamW(d3rlpy.optimizers.OptimizerFactory):
    weight_decay: float = 0.0

    def create_optimizer(self, named_modules: Any, lr: float) -> torch.optim.Optimizer:
        parameters = [p for _, module in named_modules for p in module.parameters(recurse=False)]
        # Biases and the output layer carry the level of the values, which decay would pull towards zero.
        decayed = [p for p in parameters if p.ndim == 2 and len(p) > 1]
        free = [p for p in parameters if p.ndim != 2 or len(p) == 1]
        groups = [{"params": decayed, "weight_decay": self.weight_decay}, {"params": free, "weight_decay": 0.0}]
        return torch.optim.AdamW(groups, lr, fused=True)

    @staticmethod
    def get_type() -> str:
        return "fused_adam_w"


def create_algorithm(settings: ModelSettings, bank: Bank, device: str) -> Any:
    factory = _Factory(settings, bank, device)
    options: dict[str, Any] = {
        "batch_size": settings.batch_size,
        "gamma": settings.gamma,
        "n_critics": critic_count(settings),
        "actor_learning_rate": settings.actor_learning_rate,
        "critic_learning_rate": settings.critic_learning_rate,
        "actor_encoder_factory": replace(factory, hidden=ACTOR_HIDDEN),
        "critic_encoder_factory": factory,
    }
    if settings.encoder == "geometry":
        options |= {
            "critic_optim_factory": _FusedAdamW(weight_decay=WEIGHT_DECAY),
            "actor_optim_factory": _FusedAdamW(),
        }
        options |= {"tau": 0.02}
    if settings.algorithm == "iql":
        options |= {"expectile": settings.expectile, "value_encoder_factory": factory}
    elif settings.algorithm in ("cql", "crr"):  # each sampled action needs its own geometry
        options["n_action_samples"] = 4
    algorithm = CONFIGS[settings.algorithm](**options).create(device="cpu:0" if device == "cpu" else device)
    algorithm.create_impl((1,), 7)
    return algorithm


def head_of(function: Any) -> Head:
    """A d3rlpy Q or value function as a `Head` that shares its weights."""
    parts = {type(child): child for child in function.children()}
    return Head(parts[_Lookup].body, parts[nn.Linear])


def mini_batch(bank: Bank, rows: Array, unit: float, device: str) -> Any:
    """Made here because d3rlpy would turn row numbers into float32, which is exact only up to 2²⁴."""
    data, after = bank.transitions, bank.transitions.next_rows(rows)
    ones = np.ones((len(rows), 1), dtype=np.float32)
    parts = {
        "observations": rows[:, None],
        "actions": data.actions[rows],
        "rewards": data.rewards[rows, None] / np.float32(unit),
        "next_observations": after[:, None],
        "next_actions": data.actions[after],
        "returns_to_go": 0 * ones,
        "terminals": data.terminal[rows, None],
        "intervals": ones,
    }
    tensors: dict[str, Any] = {name: torch.as_tensor(part, device=device) for name, part in parts.items()}
    return d3rlpy.torch_utility.TorchMiniBatch(**tensors, device=device)

"""Offline reinforcement learning with d3rlpy: IQL by default, and the four other algorithms of Table 4.8."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.errors import TrainingError
from decision_value.learning.banks import Bank, GeometryBank
from decision_value.learning.checkpoints import Metrics, Part
from decision_value.learning.loop import Schedule, train
from decision_value.learning.networks import Head, ValueNetworks, blank_head, critic_count, make_body
from decision_value.learning.priors import prior_penalty
from decision_value.learning.supervised import fit_supervised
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
    settings: ModelSettings
    bank: Bank
    hidden: int | None = None

    def create(self, observation_shape: Any) -> Any:
        return _Lookup(make_body(self.settings, False, self.hidden), self.bank, logged_only=False)

    def create_with_action(self, observation_shape: Any, action_size: int, discrete_action: bool = False) -> Any:
        # IQL evaluates Q on logged actions only.
        return _Lookup(make_body(self.settings, True), self.bank, logged_only=self.settings.algorithm == "iql")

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


def _create(settings: ModelSettings, bank: Bank, device: str) -> Any:
    factory = _Factory(settings, bank)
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
        # Launching the CNN's kernels one by one takes longer than running them.
        options["compile_graph"] = settings.encoder == "cnn" and device != "cpu"
    elif settings.algorithm in ("cql", "crr"):  # each sampled action needs its own geometry
        options["n_action_samples"] = 4
    algorithm = CONFIGS[settings.algorithm](**options).create(device="cpu:0" if device == "cpu" else device)
    algorithm.create_impl((1,), 7)
    return algorithm


def _head(function: Any) -> Head:
    """A d3rlpy Q or value function as a `Head` that shares its weights."""
    parts = {type(child): child for child in function.children()}
    return Head(parts[_Lookup].body, parts[nn.Linear])


def _batch(bank: Bank, rows: Array, unit: float, device: str) -> Any:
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


def _chunks(bank: Bank, device: str) -> tuple[Tensor, ...]:
    return torch.arange(len(bank.transitions.rewards), device=device).split(512)


def validation_errors(networks: ValueNetworks, bank: Bank, gamma: float, device: str) -> Metrics:
    """Mean squared error of Q against realised returns, and against the next logged step (the TD error)."""
    to_return, to_next = [], []
    for part in bank.sweep():
        data = part.transitions
        values = [networks.q(part.state(rows), part.logged_action(rows)) for rows in _chunks(part, device)]
        q = torch.cat(values).cpu().numpy()
        to_return.append(q - data.returns)
        to_next.append(q - data.rewards - gamma * (1 - data.terminal) * q[data.next_rows(np.arange(len(q)))])
    errors = {"validation_error": to_return, "td_error": to_next}
    return {name: float(np.mean(np.concatenate(parts).astype(float) ** 2)) for name, parts in errors.items()}


def fit_values(
    settings: ModelSettings, bank: Bank, validation: Bank, schedule: Schedule, device: str
) -> tuple[ValueNetworks, list[Metrics]]:
    """Train Q and V on `bank`, and keep the weights whose Q best predicts the returns in `validation`."""
    torch.manual_seed(settings.seed)
    algorithm = _create(settings, bank, device)
    modules = algorithm.impl.modules
    iql = settings.algorithm == "iql"
    unit = max(float(bank.transitions.returns.std()), 1e-3) if settings.encoder == "geometry" else 1.0
    value = _head(modules.value_func) if iql else blank_head(settings, False)
    networks = ValueNetworks([_head(critic) for critic in modules.q_funcs], value, unit).to(device)
    if settings.encoder == "geometry":  # start from the plain sum of the encoder's terms
        for head in (*networks.critics, networks.value):
            nn.init.ones_(head.last.weight)
            nn.init.zeros_(head.last.bias)
        modules.targ_q_funcs.load_state_dict(modules.q_funcs.state_dict())
    parts: dict[str, Part] = {
        name: getattr(part, "optim", part) for name, part in vars(modules).items() if part is not None
    }

    if isinstance(bank, GeometryBank) and settings.reward == "goals":
        penalty = prior_penalty(bank, networks)
        modules.critic_optim.optim.register_step_pre_hook(lambda *_: penalty().backward())

    def update(batch: Any, step: int, with_actor: bool) -> Metrics:
        if not with_actor:
            losses = algorithm.impl.update_critic(batch)
            algorithm.impl.update_critic_target()
            return losses
        try:
            return algorithm.impl.update(batch, step)
        except ValueError:
            if all(weights.isfinite().all() for weights in modules.policy.parameters()):
                raise
            raise TrainingError(f"Training diverged at step {step}. Lower the learning rates.") from None

    def epoch(random: np.random.Generator, steps: range) -> Iterator[Metrics]:
        for index, rows in enumerate(bank.batches(random, len(steps), settings.batch_size)):
            with_actor = not iql or index % settings.actor_interval == 0
            yield update(_batch(bank, rows.numpy(), unit, device), steps[index], with_actor)

    curves = train(
        networks, parts, epoch, lambda model: validation_errors(model, validation, settings.gamma, device), schedule
    )
    if not iql or settings.expectile == 0.5:
        _refit_value(networks, bank, settings, min(max(schedule.max_steps // 2, 1), 4000), device)
    return networks, curves


def _refit_value(networks: ValueNetworks, bank: Bank, settings: ModelSettings, steps: int, device: str) -> None:
    """Regress V on the finished Q of logged actions, so that advantage averages zero in every kind of situation."""

    def loss(value: Head, rows: Tensor) -> Tensor:
        rows = rows.to(device)
        with torch.no_grad():
            target = networks.q(bank.state(rows), bank.logged_action(rows)) / networks.unit
        return nn.functional.mse_loss(value(bank.state(rows)), target)

    batches, schedule = partial(bank.batches, size=settings.batch_size), Schedule(steps, steps, 1, settings.seed)
    rate = settings.critic_learning_rate * 2
    fit_supervised(networks.value, batches, loss, lambda _: {"validation_error": 0.0}, schedule, rate, 0.01)

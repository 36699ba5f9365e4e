"""Offline reinforcement learning: training Q and V on a bank of transitions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.errors import TrainingError
from decision_value.learning.algorithms import create_algorithm, head_of, mini_batch
from decision_value.learning.banks import Bank, GeometryBank
from decision_value.learning.checkpoints import Metrics, Part
from decision_value.learning.loop import Schedule, train
from decision_value.learning.networks import Head, ValueNetworks, blank_head
from decision_value.learning.priors import prior_penalty
from decision_value.learning.supervised import fit_supervised
from decision_value.settings import ModelSettings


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
    algorithm = create_algorithm(settings, bank, device)
    modules = algorithm.impl.modules
    iql = settings.algorithm == "iql"
    unit = max(float(bank.transitions.returns.std()), 1e-3) if settings.encoder == "geometry" else 1.0
    value = head_of(modules.value_func) if iql else blank_head(settings, False)
    networks = ValueNetworks([head_of(critic) for critic in modules.q_funcs], value, unit).to(device)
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
            yield update(mini_batch(bank, rows.numpy(), unit, device), steps[index], with_actor)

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

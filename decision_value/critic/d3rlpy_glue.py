"""Offline reinforcement learning by d3rlpy, over our networks: IQL by default, and the four others of Table 4.8."""

import copy
import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.critic.networks import Head, MakeBody, ValueNetworks, critic_count
from decision_value.critic.replay_buffer import END, ReplayBuffer
from decision_value.errors import TrainingError
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics, Part
from decision_value.training.loop import Losses, TrainingPlan, train

with redirect_stderr(io.StringIO()):  # gym prints a notice when imported
    import d3rlpy

CONFIGS = {
    "iql": d3rlpy.algos.IQLConfig,
    "cql": d3rlpy.algos.CQLConfig,
    "td3_bc": d3rlpy.algos.TD3PlusBCConfig,
    "awac": d3rlpy.algos.AWACConfig,
    "crr": d3rlpy.algos.CRRConfig,
}
ACTION_SIZE = 7
MOST_STEPS_AHEAD = 8
# Further losses of the critic, by name, from a batch's rows and their targets in the reward's units.
NamedLosses = Callable[[Tensor, Tensor], Losses]


class _Lookup(nn.Module):
    """A d3rlpy encoder whose observation is a row of the replay buffer."""

    def __init__(self, body: nn.Module, buffer: ReplayBuffer, logged_only: bool) -> None:
        super().__init__()
        self.body, self.buffer, self.logged_only = body, buffer, logged_only

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        rows = observation[:, 0].long()
        if action is None:
            return self.body(self.buffer.state(rows))
        features = self.buffer.logged_action(rows) if self.logged_only else self.buffer.action(rows, action)
        return self.body(self.buffer.state(rows), features)


@dataclass
class _EncoderFactory(d3rlpy.models.EncoderFactory):
    """d3rlpy tries each encoder out before it moves it, so they are made on the buffer's device."""

    make_body: MakeBody
    buffer: ReplayBuffer
    device: str
    logged_only: bool = False  # whether the algorithm never asks about an action that was not played

    def create(self, observation_shape: Any) -> Any:
        return _Lookup(self.make_body(False).to(self.device), self.buffer, self.logged_only)

    def create_with_action(self, observation_shape: Any, action_size: int, discrete_action: bool = False) -> Any:
        return _Lookup(self.make_body(True).to(self.device), self.buffer, self.logged_only)

    @staticmethod
    def get_type() -> str:
        return "decision_value"


@dataclass
class _FusedAdamW(d3rlpy.optimizers.OptimizerFactory):
    weight_decay: float = 0.0

    def create_optimizer(self, named_modules: Any, lr: float) -> torch.optim.Optimizer:
        parameters = [p for _, module in named_modules for p in module.parameters(recurse=False)]
        # Biases carry the level of the values, which decay would pull towards zero.
        decayed = [p for p in parameters if p.ndim > 1 and p.shape[-2] > 1]
        free = [p for p in parameters if p.ndim == 1 or p.shape[-2] == 1]
        groups = [{"params": decayed, "weight_decay": self.weight_decay}, {"params": free, "weight_decay": 0.0}]
        return torch.optim.AdamW(groups, lr, fused=True)

    @staticmethod
    def get_type() -> str:
        return "fused_adam_w"


def _head_of(function: Any) -> Head:
    """A d3rlpy Q or value function as a `Head` that shares its weights."""
    parts = {type(child): child for child in function.children()}
    return Head(parts[_Lookup].body, parts[nn.Linear])


def mini_batch(buffer: ReplayBuffer, rows: Array, steps: Array, gamma: float, unit: float, device: str) -> Any:
    """Transitions of `steps` decisions each.

    Made here because d3rlpy would turn row numbers into float32, which is exact only up to 2²⁴.
    """
    data = buffer.transitions
    after, rewards = data.ahead(rows, steps, gamma)
    terminal, after = after == END, np.where(after == END, rows, after)
    columns = {
        "rewards": rewards / unit,
        "returns_to_go": np.zeros_like(rewards),
        "terminals": terminal,
        "intervals": steps,
    }
    parts = {
        "observations": rows[:, None],
        "actions": data.actions[rows],
        "next_observations": after[:, None],
        "next_actions": data.actions[after],
        **{name: column[:, None].astype(np.float32) for name, column in columns.items()},
    }
    tensors: dict[str, Any] = {name: torch.as_tensor(part, device=device) for name, part in parts.items()}
    return d3rlpy.torch_utility.TorchMiniBatch(**tensors, device=device)


def validation_errors(networks: ValueNetworks, buffer: ReplayBuffer, gamma: float, device: str) -> Metrics:
    """Mean squared error of Q against realised returns, and against the next logged step (the TD error)."""
    to_return, to_next = [], []
    for part in buffer.sweep():
        data = part.transitions
        chunks = torch.arange(len(data), device=device).split(512)
        q = torch.cat([networks.q(part.state(rows), part.logged_action(rows)) for rows in chunks]).cpu().numpy()
        to_return.append(q - data.returns)
        after, rewards = data.ahead(np.arange(len(q)), np.ones(len(q), dtype=int), gamma)
        to_next.append(q - rewards - gamma * np.where(after == END, 0, q[after]))
    errors = {"validation_error": to_return, "td_error": to_next}
    return {name: float(np.mean(np.concatenate(parts).astype(float) ** 2)) for name, parts in errors.items()}


class OfflineLearner:
    """One d3rlpy algorithm on one replay buffer. `networks` share their weights with its Q and value functions.

    Rewards are divided by `unit`. Without `weight_decay` and `target_update_rate`, d3rlpy's own defaults hold. With a
    `trace`, targets look a random number of steps ahead, and so average to the λ-return.
    """

    def __init__(
        self,
        settings: ModelSettings,
        buffer: ReplayBuffer,
        device: str,
        make_body: MakeBody,
        make_actor_body: MakeBody,
        unit: float = 1.0,
        weight_decay: float | None = None,
        target_update_rate: float | None = None,
        trace: float = 0.0,
    ) -> None:
        self.settings, self.buffer, self.device, self.unit = settings, buffer, device, unit
        self.trace, self.is_iql = trace, settings.algorithm == "iql"
        self.shares_value = self.is_iql and settings.expectile == 0.5  # only then is the algorithm's own V a mean
        factory = _EncoderFactory(make_body, buffer, device, logged_only=self.is_iql)
        options: dict[str, Any] = {
            "batch_size": settings.batch_size,
            "gamma": settings.gamma,
            "n_critics": critic_count(settings),
            "actor_learning_rate": settings.actor_learning_rate,
            "critic_learning_rate": settings.critic_learning_rate,
            "actor_encoder_factory": _EncoderFactory(make_actor_body, buffer, device),
            "critic_encoder_factory": factory,
        }
        if weight_decay is not None:
            options["critic_optim_factory"] = _FusedAdamW(weight_decay=weight_decay)
            options["actor_optim_factory"] = _FusedAdamW()
        if target_update_rate is not None:
            options["tau"] = target_update_rate
        if self.is_iql:
            own = make_body if self.shares_value else lambda _: copy.deepcopy(make_body(False))
            options |= {"expectile": settings.expectile, "value_encoder_factory": _EncoderFactory(own, buffer, device)}
        elif settings.algorithm in ("cql", "crr"):  # each sampled action needs its own geometry
            options["n_action_samples"] = 4
        torch.manual_seed(settings.seed)
        algorithm = CONFIGS[settings.algorithm](**options).create(device="cpu:0" if device == "cpu" else device)
        algorithm.create_impl((1,), ACTION_SIZE)
        self.config, self.impl = algorithm.config, algorithm.impl
        modules = self.impl.modules
        value = _head_of(modules.value_func) if self.shares_value else Head(make_body(False))
        self.networks = ValueNetworks([_head_of(critic) for critic in modules.q_funcs], value, unit).to(device)
        if not self.shares_value:
            modules.critic_optim.optim.add_param_group({"params": list(value.parameters()), "weight_decay": 0.0})

    def _mean_value_loss(self, rows: Tensor) -> Tensor:
        """Our V against the Q of logged actions, so that advantage averages zero in every kind of moment."""
        state = self.buffer.state(rows)
        with torch.no_grad():
            target = self.networks.q(state, self.buffer.logged_action(rows))
        return ((self.networks.v(state) - target) / self.unit).square().mean()

    def _update_critic(self, batch: Any, named_losses: NamedLosses | None) -> Losses:
        """The algorithm's own critic loss, and ours beside it, in one step."""
        optimiser = self.impl.modules.critic_optim
        next_value = self.impl.compute_target(batch)
        losses = vars(self.impl.compute_critic_loss(batch, next_value))
        target = batch.rewards + self.settings.gamma**batch.intervals * next_value * (1 - batch.terminals)
        further = named_losses(batch.observations[:, 0], self.unit * target[:, 0]) if named_losses else {}
        if not self.shares_value:
            further["mean_value_loss"] = self._mean_value_loss(batch.observations[:, 0])
        optimiser.zero_grad()
        (losses["critic_loss"] + sum(further.values())).backward()
        optimiser.step()
        return losses | further

    def _update_actor(self, batch: Any, step: int) -> Losses:
        try:
            return {name: torch.tensor(loss) for name, loss in self.impl.update_actor(batch).items()}
        except ValueError:
            if all(weights.isfinite().all() for weights in self.impl.modules.policy.parameters()):
                raise
            raise TrainingError(f"Training diverged at step {step}. Lower the learning rates.") from None

    def _update(self, batch: Any, step: int, step_in_epoch: int, named_losses: NamedLosses | None) -> Losses:
        """One update, with the actor and the target networks on the algorithm's own schedule."""
        algorithm = self.settings.algorithm
        intervals = {"iql": self.settings.actor_interval, "td3_bc": getattr(self.config, "update_actor_interval", 1)}
        actors_turn = step_in_epoch % intervals.get(algorithm, 1) == 0
        metrics = self._update_critic(batch, named_losses)
        if actors_turn:
            metrics |= self._update_actor(batch, step)
        if algorithm == "crr":
            if step % self.config.target_update_interval == 0:
                self.impl.sync_critic_target()
                self.impl.sync_actor_target()
        elif algorithm == "td3_bc":
            if actors_turn:
                self.impl.update_critic_target()
                self.impl.update_actor_target()
        else:
            self.impl.update_critic_target()
        return metrics

    def fit(
        self, validation: ReplayBuffer, plan: TrainingPlan, named_losses: NamedLosses | None = None
    ) -> list[Metrics]:
        """Train `networks`, and keep the weights whose Q best predicts the returns in `validation`."""
        modules = self.impl.modules
        modules.targ_q_funcs.load_state_dict(modules.q_funcs.state_dict())
        parts: dict[str, Part] = {
            name: getattr(part, "optim", part) for name, part in vars(modules).items() if part is not None
        }

        def epoch(random: np.random.Generator, steps: range) -> Iterator[Losses]:
            for index, rows in enumerate(self.buffer.batches(random, len(steps), self.settings.batch_size)):
                ahead = np.minimum(random.geometric(1 - self.trace, len(rows)), MOST_STEPS_AHEAD)
                batch = mini_batch(self.buffer, rows.numpy(), ahead, self.settings.gamma, self.unit, self.device)
                yield self._update(batch, steps[index], index, named_losses)

        validate = partial(validation_errors, buffer=validation, gamma=self.settings.gamma, device=self.device)
        return train(self.networks, parts, epoch, validate, plan)

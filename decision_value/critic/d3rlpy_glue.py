"""Offline reinforcement learning by d3rlpy, over our networks: IQL by default, and the four others of Table 4.8."""

import copy
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.critic.networks import Head, MakeBody, ValueNetworks, critic_count
from decision_value.critic.replay_buffer import END, ReplayBuffer, Transitions
from decision_value.errors import TrainingError
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics, Part
from decision_value.training.loop import Losses, TrainingPlan, train

with redirect_stderr(io.StringIO()):  # gym prints a notice when imported
    import d3rlpy

CONFIGS = {
    "iql": d3rlpy.algos.IQLConfig,
    "regression": d3rlpy.algos.IQLConfig,  # on transitions that never lead on
    "cql": d3rlpy.algos.CQLConfig,
    "td3_bc": d3rlpy.algos.TD3PlusBCConfig,
    "awac": d3rlpy.algos.AWACConfig,
    "crr": d3rlpy.algos.CRRConfig,
}
T = TypeVar("T")
ACTION_SIZE = 7
MOST_STEPS_AHEAD = 8
# Further losses of the critic, by name, from a batch's rows and their targets in the reward's units.
NamedLosses = Callable[[Tensor, Tensor], Losses]


class _Actions:
    """Turns action vectors into what a body reads, once for all the critics that ask about the same ones."""

    def __init__(self, buffer: ReplayBuffer, logged_only: bool) -> None:
        self.buffer = buffer
        self.logged_only = logged_only  # whether the algorithm never asks about an action that was not played
        self.played: Tensor | None = None  # in the present batch
        self._latest: tuple[Tensor, Tensor] | None = None

    def read(self, rows: Tensor, vectors: Tensor) -> Tensor:
        if self.logged_only or vectors is self.played:
            return self.buffer.logged_action(rows)
        if self._latest is None or vectors is not self._latest[0]:
            self._latest = vectors, self.buffer.action(rows, vectors)
        return self._latest[1]


class _Lookup(nn.Module):
    """A d3rlpy encoder whose observation is a row of the replay buffer."""

    latest: Tensor  # its last answer

    def __init__(self, body: nn.Module, actions: _Actions) -> None:
        super().__init__()
        self.body, self.actions = body, actions
        self.is_target = False  # then its weights stay as they are until the next batch
        self._asked: Tensor | None = None

    def forward(self, observation: Tensor, action: Tensor | None = None) -> Tensor:
        if self.is_target and self.actions.logged_only and observation is self._asked:
            return self.latest
        rows, self._asked = observation[:, 0].long(), observation
        state = self.actions.buffer.state(rows)
        self.latest = self.body(state) if action is None else self.body(state, self.actions.read(rows, action))
        return self.latest


@dataclass
class _EncoderFactory(d3rlpy.models.EncoderFactory):
    """d3rlpy tries each encoder out before it moves it, so they are made on the buffer's device."""

    make_body: MakeBody
    actions: _Actions
    device: str

    def create(self, observation_shape: Any) -> Any:
        return _Lookup(self.make_body(False).to(self.device), self.actions)

    def create_with_action(self, observation_shape: Any, action_size: int, discrete_action: bool = False) -> Any:
        return _Lookup(self.make_body(True).to(self.device), self.actions)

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


def d3rlpy_device(device: str) -> str:
    return "cpu:0" if device == "cpu" else device


def _child(function: nn.Module, kind: type[T]) -> T:
    """A d3rlpy Q or value function has two: its encoder, and a linear layer."""
    return next(child for child in function.children() if isinstance(child, kind))


def _head_of(function: nn.Module) -> Head:
    """The function as a `Head` that shares its weights."""
    return Head(_child(function, _Lookup).body, _child(function, nn.Linear))


def mini_batch(data: Transitions, rows: Array, steps: Array, gamma: float, unit: float, device: str) -> Any:
    """Transitions of `steps` decisions each.

    Made here because d3rlpy would turn row numbers into float32, which is exact only up to 2²⁴.
    """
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


@contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """Each check of an actor's output reads from the device. IQL never samples it, and an epoch's end finds any NaN."""
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(True)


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

    Rewards are divided by `unit`. The defaults of `weight_decay` and `target_update_rate` are d3rlpy's. With a `trace`,
    targets look a random number of steps ahead, and so average to the λ-return. `wide_bodies` give features and not the
    value itself, so our V can be one more linear layer on those of IQL's.
    """

    def __init__(
        self,
        settings: ModelSettings,
        buffer: ReplayBuffer,
        device: str,
        make_body: MakeBody,
        make_actor_body: MakeBody,
        unit: float = 1.0,
        weight_decay: float = 0.0,
        target_update_rate: float = 0.005,
        trace: float = 0.0,
        wide_bodies: bool = False,
    ) -> None:
        self.settings, self.buffer, self.device, self.unit = settings, buffer, device, unit
        self.trace, self.is_iql = trace, settings.has_iql_losses
        self.shares_value = self.is_iql and settings.expectile == 0.5  # only then is the algorithm's own V a mean
        self.shares_body = self.is_iql and wide_bodies
        self._actions = _Actions(buffer, logged_only=self.is_iql)
        factory = partial(_EncoderFactory, actions=self._actions, device=device)
        options: dict[str, Any] = {
            "batch_size": settings.batch_size,
            "gamma": settings.gamma,
            "n_critics": critic_count(settings),
            "actor_learning_rate": settings.actor_learning_rate,
            "critic_learning_rate": settings.critic_learning_rate,
            "actor_encoder_factory": factory(make_actor_body),
            "critic_encoder_factory": factory(make_body),
            "critic_optim_factory": _FusedAdamW(weight_decay=weight_decay),
            "actor_optim_factory": _FusedAdamW(),
            "tau": target_update_rate,
        }
        if self.is_iql:
            own = make_body if self.shares_value else lambda _: copy.deepcopy(make_body(False))
            options |= {"expectile": settings.expectile, "value_encoder_factory": factory(own)}
        elif settings.algorithm in ("cql", "crr"):  # each sampled action needs its own geometry
            options["n_action_samples"] = 4
        torch.manual_seed(settings.seed)
        algorithm = CONFIGS[settings.algorithm](**options).create(device=d3rlpy_device(device))
        algorithm.create_impl((1,), ACTION_SIZE)
        self.config, self.impl = algorithm.config, algorithm.impl
        modules = self.impl.modules
        for target in modules.targ_q_funcs.requires_grad_(False):
            _child(target, _Lookup).is_target = True
        if settings.algorithm == "awac":  # it inherits SAC's entropy bonus, which would count as goals
            nn.init.constant_(next(modules.log_temp.parameters()), -torch.inf)
        if self.shares_value:
            value = _head_of(modules.value_func)
        else:
            value = Head(_head_of(modules.value_func).body if self.shares_body else make_body(False))
        self.networks = ValueNetworks([_head_of(critic) for critic in modules.q_funcs], value, unit).to(device)
        if not self.shares_value:
            added = list((value.last if self.shares_body else value).parameters())
            modules.critic_optim.optim.add_param_group({"params": added, "weight_decay": 0.0})

    def _mean_value_loss(self, rows: Tensor) -> Tensor:
        """Our V against the Q of logged actions, so that advantage averages zero in every kind of moment."""
        if self.shares_body:  # IQL's own loss has just put these very rows through every body
            modules = self.impl.modules
            values = [_child(q, nn.Linear)(_child(q, _Lookup).latest) for q in modules.q_funcs]
            ours = self.networks.value.last(_child(modules.value_func, _Lookup).latest.detach())
            return (ours - torch.stack(values).mean(0).detach()).square().mean()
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
            losses = vars(self.impl.compute_actor_grad(batch))
        except ValueError:
            if all(weights.isfinite().all() for weights in self.impl.modules.policy.parameters()):
                raise
            raise TrainingError(f"Training diverged at step {step}. Lower the learning rates.") from None
        self.impl.modules.actor_optim.step()
        return losses

    def update(self, batch: Any, step: int, step_in_epoch: int, named_losses: NamedLosses | None = None) -> Losses:
        """One update, with the actor and the target networks on the algorithm's own schedule."""
        algorithm, self._actions.played = self.settings.algorithm, batch.actions
        interval = self.settings.actor_interval if self.is_iql else getattr(self.config, "update_actor_interval", 1)
        actors_turn = step_in_epoch % interval == 0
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
                data = self.buffer.transitions
                data = data.unlinked() if self.settings.algorithm == "regression" else data
                batch = mini_batch(data, rows.numpy(), ahead, self.settings.gamma, self.unit, self.device)
                yield self.update(batch, steps[index], index, named_losses)

        validate = partial(validation_errors, buffer=validation, gamma=self.settings.gamma, device=self.device)
        with _unchecked_distributions() if self.is_iql else nullcontext():
            return train(self.networks, parts, epoch, validate, plan)

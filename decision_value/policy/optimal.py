"""The optimal policy: off-policy policy gradient from the behavioural one (Equation 2)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.critic.rewards import discounted_returns
from decision_value.critic.threat import Threat
from decision_value.pitch import Array
from decision_value.policy.logged import (
    Logged,
    log_ratios,
    possession_weights,
    scale_within,
    tilted,
)
from decision_value.policy.surfaces import SHOOT, Choices
from decision_value.training.batches import random_rows
from decision_value.training.checkpoints import Metrics
from decision_value.training.layers import Standardise, mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_supervised

REWARDS = ("goals", "phases")
MAX_TILT = 1.5  # no choice's log-chance is pushed further than this
TRACE = 0.5  # λ of the generalised advantage estimate
TARGET_ROUNDS = 2  # of fitting the optimal policy's Q, each on targets from the last
_FEATURES, HIDDEN = 17, 24


def choice_features(choices: Choices, threat: Threat) -> Tensor:
    """(N, 33, _FEATURES), the frozen trunk's account of each choice."""
    ball, aim = torch.tensor(choices.ball)[:, None], torch.tensor(choices.aim).float()
    success, xg = torch.tensor(choices.success).float(), torch.tensor(choices.xg).float()
    shot = (torch.arange(SHOOT + 1) == SHOOT).float()
    length, middle = (aim - ball).norm(dim=-1), pitch.WIDTH / 2
    gain, cost = success * threat(aim), (1 - success) * (1 - shot) * threat.against(aim)
    features = [
        shot,
        shot * xg,
        success,
        gain,
        cost,
        (gain + 1e-6).sqrt(),
        success * xg,
        aim[..., 0],
        (aim[..., 1] - middle).abs(),
        length,
        (aim - ball)[..., 0] / (length + 1),
        ball[..., 0],
        (ball[..., 1] - middle).abs(),
        threat(ball).sqrt(),
        xg[:, SHOOT:],
        (torch.tensor(choices.chance).float() * success).sum(1, keepdim=True),
        gain - cost + shot * xg - threat(ball),
    ]
    return torch.stack([feature.expand_as(length) for feature in features], dim=-1)


class HeadOutputs(NamedTuple):
    """The heads' outputs for N steps' 33 choices. A tilt is added to a choice's log-chance."""

    tilt: Array  # the league's
    trunk: Array  # (N, 33, HIDDEN), the layer before it
    q: Array  # (N, 33, rewards), under the behavioural policy
    optimal_q: Array  # the same under the league's optimal policy

    def rows(self, rows: Array) -> Self:
        return type(self)(*(part[rows] for part in self))

    def values(self, reward: str) -> Array:
        return self.q[..., REWARDS.index(reward)]

    def optimal_values(self, reward: str) -> Array:
        return self.optimal_q[..., REWARDS.index(reward)]

    def team_tilt(self, head: Array) -> Array:
        """A team's head is weights on the trunk, then a scale."""
        return head[-1] * np.clip(self.tilt + self.trunk @ head[:-1].astype(self.trunk.dtype), -MAX_TILT, MAX_TILT)


class PolicyHeads(nn.Module):
    """Small heads on the frozen trunk: the optimal policy's tilt, and Q of it and of real play in both rewards."""

    units: Tensor
    scale: Tensor
    price: Tensor

    def __init__(self, threat: Threat) -> None:
        super().__init__()
        self.threat, self.standardise = threat, Standardise(_FEATURES)
        self.q, self.hidden, self.out = mlp(_FEATURES, 32, len(REWARDS)), mlp(_FEATURES, HIDDEN), nn.Linear(HIDDEN, 1)
        self.optimal_q = mlp(_FEATURES, 32, len(REWARDS))
        self.register_buffer("units", torch.ones(len(REWARDS)))
        self.register_buffer("scale", torch.tensor(1.0))  # shrinks the tilt onto the divergence limit
        self.register_buffer("price", torch.tensor(1.0))  # of a nat of divergence, in standardised advantage
        nn.init.zeros_(self.out.weight)

    def features(self, choices: Choices) -> Tensor:
        return self.standardise(choice_features(choices, self.threat))

    def forward(self, trunk: Tensor) -> Tensor:
        return self.scale * MAX_TILT * (self.out(trunk)[..., 0] / MAX_TILT).tanh()

    def _chunks(self, choices: Choices) -> Iterator[Tensor]:
        return (self.features(choices[start : start + 2048]) for start in range(0, len(choices), 2048))

    @torch.no_grad()
    def tilt(self, choices: Choices) -> Array:
        """(N, 33) for the league."""
        return torch.cat([self(self.hidden(features)) for features in self._chunks(choices)]).double().numpy()

    @torch.no_grad()
    def outputs(self, choices: Choices) -> HeadOutputs:
        parts = [
            (self.hidden(features), self.q(features), self.optimal_q(features)) for features in self._chunks(choices)
        ]
        trunk, *values = map(torch.cat, zip(*parts, strict=True))
        return HeadOutputs(
            self(trunk).double().numpy(), trunk.numpy(), *((q * self.units).double().numpy() for q in values)
        )


def advantages(heads: PolicyHeads, outputs: HeadOutputs, logged: Logged, reward: str) -> Array:
    """Equation 2's return, less a baseline and smoothed along the possession, in standard deviations of the return."""
    value, last = (logged.choices.chance * outputs.values(reward)).sum(axis=1), logged.column("last")
    surprise = logged.column(f"reward_{reward}") + logged.gamma * np.where(last, 0, np.roll(value, -1)) - value
    return discounted_returns(surprise, last, logged.gamma * TRACE) / float(heads.units[REWARDS.index(reward)])


def _fit_q(
    heads: PolicyHeads, q: nn.Module, data: tuple[Logged, Logged], targets: list[Array], plan: TrainingPlan
) -> None:
    """Regress `q` of the logged choices on (N, rewards) targets, of the training and then the validation steps."""

    def examples(logged: Logged, target: Array) -> tuple[Tensor, Tensor]:
        taken = torch.arange(len(logged.steps)), torch.tensor(logged.column("choice"))
        return heads.features(logged.choices)[taken], torch.tensor(target).float() / heads.units

    (features, returns), held = map(examples, data, targets)

    def loss(network: nn.Module, rows: Tensor) -> Tensor:
        return nn.functional.mse_loss(network(features[rows]), returns[rows])

    def validate(network: nn.Module) -> Metrics:
        return {"validation_error": nn.functional.mse_loss(network(held[0]), held[1]).item()}

    fit_supervised(q, random_rows(len(returns), 512), loss, validate, plan)


def retrace_targets(logged: Logged, tilt: Array, q: Array, reward: str) -> Array:
    """Returns of the tilted policy from each logged choice, by Retrace (Munos et al. 2016).

    The behavioural policy's chances only say how far a logged possession is followed, so wrong ones slow the fit and
    do not bias it.
    """
    value = (tilted(logged.choices.chance, tilt) * q).sum(axis=1)
    trace = np.minimum(np.exp(logged.taken(log_ratios(logged.choices.chance, tilt))), 1)
    targets, taken = logged.column(f"reward_{reward}").copy(), logged.taken(q)
    for row in np.flatnonzero(~logged.column("last"))[::-1]:
        targets[row] += logged.gamma * (value[row + 1] + trace[row + 1] * (targets[row + 1] - taken[row + 1]))
    return targets


def fit_target_q(
    heads: PolicyHeads, train: Logged, validation: Logged, tilt_of: Callable[[Logged], Array], plan: TrainingPlan
) -> None:
    """Fit `optimal_q` to the policy that `tilt_of` gives, starting from the behavioural policy's Q."""

    def targets(logged: Logged) -> Array:
        outputs, tilt = heads.outputs(logged.choices), tilt_of(logged)
        return np.column_stack([retrace_targets(logged, tilt, outputs.optimal_values(name), name) for name in REWARDS])

    heads.optimal_q.load_state_dict(heads.q.state_dict())
    for _ in range(TARGET_ROUNDS):
        shorter = replace(plan, max_steps=max(plan.max_steps // 2, 1))
        _fit_q(heads, heads.optimal_q, (train, validation), [targets(train), targets(validation)], shorter)


def fit_league(
    train: Logged, validation: Logged, threat: Threat, reward: str, max_kl: float, plan: TrainingPlan
) -> PolicyHeads:
    """Climb Equation 2's gradient, paying a price for divergence that is raised or lowered to hold it at `max_kl`."""
    torch.manual_seed(plan.seed)
    heads = PolicyHeads(threat)
    heads.standardise.fit(choice_features(train.choices[:: len(train.steps) // 5000 + 1], threat))
    returns = [np.column_stack([logged.returns(reward) for reward in REWARDS]) for logged in (train, validation)]
    heads.units.copy_(torch.tensor(returns[0]).std(0).clamp(min=1e-4))
    _fit_q(heads, heads.q, (train, validation), returns, plan)
    features, choice = heads.features(train.choices), torch.tensor(train.column("choice"))
    log_behaviour = torch.tensor(train.choices.chance).clamp(min=1e-12).log()
    advantage = torch.tensor(advantages(heads, heads.outputs(train.choices), train, reward)).float()
    weights = torch.ones(len(choice))
    optimiser = torch.optim.AdamW([*heads.hidden.parameters(), *heads.out.parameters()], 3e-3, weight_decay=0.3)
    random, steps = np.random.default_rng(plan.seed), max(plan.max_steps // 4, 1)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    heads.price.fill_(0.3)
    for step, rows in enumerate(random_rows(len(choice), 512)(random, steps)):
        if step % 100 == 99:
            weights = torch.tensor(possession_weights(train, heads.tilt(train.choices))).float()
        log_policy = (log_behaviour[rows] + heads(heads.hidden(features[rows]))).log_softmax(-1)
        gain = (weights[rows] * advantage[rows] * log_policy[torch.arange(len(rows)), choice[rows]]).mean()
        kl = (log_policy.exp() * (log_policy - log_behaviour[rows])).sum(-1).mean()
        optimiser.zero_grad()
        (heads.price.item() * kl - gain).backward()
        optimiser.step()
        scheduler.step()
        heads.price.mul_(np.exp(0.02 * np.clip(kl.item() / max_kl - 1, -1, 1))).clamp_(min=0.02)
    heads.scale.fill_(scale_within(train.choices.chance, heads.tilt(train.choices), max_kl))
    fit_target_q(heads, train, validation, lambda logged: heads.tilt(logged.choices), plan)
    return heads

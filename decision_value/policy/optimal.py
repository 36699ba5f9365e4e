"""The optimal policy: off-policy policy gradient from the behavioural one (Equation 2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import scipy
import torch
from torch import Tensor, nn

from decision_value import pitch
from decision_value.learning.batches import random_rows
from decision_value.learning.checkpoints import Metrics
from decision_value.learning.layers import Standardise, mlp
from decision_value.learning.loop import Schedule
from decision_value.learning.rewards import discounted_returns
from decision_value.learning.supervised import fit_supervised
from decision_value.learning.threat import Threat
from decision_value.pitch import Array
from decision_value.policy.phase_rewards import GAMMA
from decision_value.policy.surfaces import SHOOT, Choices

REWARDS = ("goals", "phases")
WEIGHT_CLIP = 5.0  # on the product of a possession's importance weights
MAX_TILT = 1.5  # no choice's log-chance is pushed further than this
TRACE = 0.5  # λ of the generalised advantage estimate
TEAM_PRIOR = 4000  # passes and shots, about nine matches, at which a team's own evidence counts for half
TEAM_FOLDS = 3
_FEATURES, HIDDEN = 17, 24


@dataclass(frozen=True)
class Logged:
    """Steps in possession order, and the choices that were open at each."""

    steps: pl.DataFrame
    choices: Choices

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.steps.filter(rows), self.choices[rows])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(pl.concat([part.steps for part in parts]), Choices.join([part.choices for part in parts]))

    def column(self, name: str) -> Array:
        return self.steps[name].to_numpy()

    def taken(self, per_choice: Array) -> Array:
        """The entry of the logged choice in each row."""
        return per_choice[np.arange(len(per_choice)), self.column("choice")]

    @property
    def possession(self) -> Array:
        return np.cumsum(self.column("step") == 0) - 1

    def returns(self, reward: str) -> Array:
        return discounted_returns(self.column(f"reward_{reward}"), self.column("last"), GAMMA)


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


def tilted(behaviour: Array, tilt: Array) -> Array:
    """The behavioural policy times exp(tilt), renormalised."""
    weights = behaviour * np.exp(tilt)
    return weights / weights.sum(axis=-1, keepdims=True)


def log_ratios(behaviour: Array, tilt: Array) -> Array:
    """log π / π_b for every choice."""
    return tilt - np.log((behaviour * np.exp(tilt)).sum(axis=-1, keepdims=True) / behaviour.sum(axis=-1, keepdims=True))


def divergence(behaviour: Array, tilt: Array) -> float:
    """Mean KL(π ‖ π_b), in nats."""
    return float((tilted(behaviour, tilt) * log_ratios(behaviour, tilt)).sum(axis=-1).mean())


def scale_within(behaviour: Array, tilt: Array, limit: float) -> float:
    if divergence(behaviour, tilt) <= limit:
        return 1.0
    return float(scipy.optimize.brentq(lambda scale: divergence(behaviour, scale * tilt) - limit, 0, 1, xtol=1e-4))


class Outlook(NamedTuple):
    """What the heads make of N steps' 33 choices."""

    tilt: Array  # the league's
    trunk: Array  # (N, 33, HIDDEN), the layer before it
    q: Array  # (N, 33, rewards), under the behavioural policy

    def rows(self, rows: Array) -> Self:
        return type(self)(*(part[rows] for part in self))

    def values(self, reward: str) -> Array:
        return self.q[..., REWARDS.index(reward)]

    def team_tilt(self, head: Array) -> Array:
        """A team's head is weights on the trunk, then a scale."""
        return head[-1] * np.clip(self.tilt + self.trunk @ head[:-1], -MAX_TILT, MAX_TILT)


class PolicyHeads(nn.Module):
    """Small heads on the frozen trunk: Q of the behavioural policy in both rewards, and the optimal policy's tilt."""

    units: Tensor
    scale: Tensor
    price: Tensor

    def __init__(self, threat: Threat) -> None:
        super().__init__()
        self.threat, self.standardise = threat, Standardise(_FEATURES)
        self.q, self.hidden, self.out = mlp(_FEATURES, 32, len(REWARDS)), mlp(_FEATURES, HIDDEN), nn.Linear(HIDDEN, 1)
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
    def outlook(self, choices: Choices) -> Outlook:
        parts = [(self.hidden(features), self.q(features) * self.units) for features in self._chunks(choices)]
        trunk, q = map(torch.cat, zip(*parts, strict=True))
        return Outlook(self(trunk).double().numpy(), trunk.numpy(), q.double().numpy())


def advantages(heads: PolicyHeads, outlook: Outlook, logged: Logged, reward: str) -> Array:
    """Equation 2's return, less a baseline and smoothed along the possession, in standard deviations of the return."""
    value, last = (logged.choices.chance * outlook.values(reward)).sum(axis=1), logged.column("last")
    surprise = logged.column(f"reward_{reward}") + GAMMA * np.where(last, 0, np.roll(value, -1)) - value
    return discounted_returns(surprise, last, GAMMA * TRACE) / float(heads.units[REWARDS.index(reward)])


def possession_weights(logged: Logged, tilt: Array) -> Array:
    """Equation 2's product of importance weights over each step's possession, clipped."""
    log_products = np.bincount(logged.possession, logged.taken(log_ratios(logged.choices.chance, tilt)))
    return np.exp(np.clip(log_products, -np.log(WEIGHT_CLIP), np.log(WEIGHT_CLIP)))[logged.possession]


def _fit_q(heads: PolicyHeads, train: Logged, validation: Logged, schedule: Schedule) -> None:
    def examples(logged: Logged) -> tuple[Tensor, Tensor]:
        features = heads.features(logged.choices)[
            torch.arange(len(logged.steps)), torch.tensor(logged.column("choice"))
        ]
        return features, torch.tensor(np.column_stack([logged.returns(reward) for reward in REWARDS])).float()

    (features, returns), held = examples(train), examples(validation)
    heads.units.copy_(returns.std(0).clamp(min=1e-4))

    def loss(q: nn.Module, rows: Tensor) -> Tensor:
        return nn.functional.mse_loss(q(features[rows]), returns[rows] / heads.units)

    def validate(q: nn.Module) -> Metrics:
        return {"validation_error": nn.functional.mse_loss(q(held[0]), held[1] / heads.units).item()}

    fit_supervised(heads.q, random_rows(len(returns), 512), loss, validate, schedule)


def fit_league(
    train: Logged, validation: Logged, threat: Threat, reward: str, max_kl: float, schedule: Schedule
) -> PolicyHeads:
    """Climb Equation 2's gradient, paying a price for divergence that is raised or lowered to hold it at `max_kl`."""
    torch.manual_seed(schedule.seed)
    heads = PolicyHeads(threat)
    heads.standardise.fit(choice_features(train.choices[:: len(train.steps) // 5000 + 1], threat))
    _fit_q(heads, train, validation, schedule)
    features, choice = heads.features(train.choices), torch.tensor(train.column("choice"))
    log_behaviour = torch.tensor(train.choices.chance).clamp(min=1e-12).log()
    advantage = torch.tensor(advantages(heads, heads.outlook(train.choices), train, reward)).float()
    weights = torch.ones(len(choice))
    optimiser = torch.optim.AdamW([*heads.hidden.parameters(), *heads.out.parameters()], 3e-3, weight_decay=0.3)
    random, steps = np.random.default_rng(schedule.seed), max(schedule.max_steps // 4, 1)
    heads.price.fill_(0.3)
    for step, rows in enumerate(random_rows(len(choice), 512)(random, steps)):
        if step % 100 == 99:
            weights = torch.tensor(possession_weights(train, heads.tilt(train.choices))).float()
        log_policy = (log_behaviour[rows] + heads(heads.hidden(features[rows]))).log_softmax(-1)
        gain = (weights[rows] * advantage[rows] * log_policy[torch.arange(len(rows)), choice[rows]]).mean()
        kl = (log_policy.exp() * (log_policy - log_behaviour[rows])).sum(-1).mean()
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        optimiser.zero_grad()
        (heads.price.item() * kl - gain).backward()
        optimiser.step()
        heads.price.mul_(np.exp(0.02 * np.clip(kl.item() / max_kl - 1, -1, 1))).clamp_(min=0.02)
    heads.scale.fill_(scale_within(train.choices.chance, heads.tilt(train.choices), max_kl))
    return heads


def fit_team(heads: PolicyHeads, outlook: Outlook, logged: Logged, reward: str, max_kl: float) -> Array:
    """A team's head: one natural-gradient step from the league's policy, shortened where its steps are few."""
    behaviour, tilt, trunk = logged.choices.chance, outlook.tilt, outlook.trunk
    policy, price = tilted(behaviour, tilt), float(heads.price)
    centred = trunk - (policy[..., None] * trunk).sum(axis=1, keepdims=True)
    flat, weighted = centred.reshape(-1, HIDDEN), (policy[..., None] * centred).reshape(-1, HIDDEN)
    gains = possession_weights(logged, tilt) * advantages(heads, outlook, logged, reward)
    gradient = gains @ logged.taken(centred) / price
    gradient -= log_ratios(behaviour, tilt).reshape(-1) @ weighted
    fisher = weighted.T @ flat
    pull = TEAM_PRIOR / len(policy) * (fisher + (np.trace(fisher) / HIDDEN + 1e-9) * np.eye(HIDDEN))
    head = np.append(np.linalg.solve(fisher + pull, gradient), 1.0)
    head[-1] = scale_within(behaviour, outlook.team_tilt(head), max_kl)
    return head


def cross_fitted_tilt(heads: PolicyHeads, outlook: Outlook, logged: Logged, reward: str, max_kl: float) -> Array:
    """One team's tilt at each of its steps, from a head that never saw that step's match."""
    fold = np.unique(logged.column("match_id"), return_inverse=True)[1] % TEAM_FOLDS
    tilt = outlook.tilt.copy()
    for held in (fold == index for index in np.unique(fold)):
        if not held.all():
            head = fit_team(heads, outlook.rows(~held), logged[~held], reward, max_kl)
            tilt[held] = outlook.rows(held).team_tilt(head)
    return tilt

"""The bodies of the geometry critic's Q and V."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from decision_value.critic.geometry.encoder import ACTION_SIZE, MEMBERS, STATE_SIZE, EncodedAction, EncodedState
from decision_value.training.layers import EnsembleMlp, mlp

LEEWAY = 3.0  # how far, in log-odds, a network may depart from a rough value; it keeps unplayed actions' values sane
SECOND_BALL = 0.2  # roughly the share of a place's worth that is left when the ball is lost there
GOAL = 1.0


def _corrected(rough: Tensor, correction: Tensor) -> Tensor:
    """A rough value in goals, scaled by a bounded factor. It stays between 0 and 1."""
    return (torch.logit(rough) + LEEWAY * (correction / LEEWAY).tanh()).sigmoid()


class Levelled(nn.Module):
    """A body whose values in goals are set to the right level after training; see `levelling`."""

    size = 1
    level: Tensor

    def __init__(self, in_goals: bool, unit: float) -> None:
        super().__init__()
        self.in_goals, self.unit = in_goals, unit
        self.register_buffer("level", torch.zeros(()))

    def made(self, rough: Tensor, correction: Tensor) -> Tensor:
        return _corrected(rough, correction + self.level)

    def conceded(self, rough: Tensor, correction: Tensor) -> Tensor:
        return _corrected(rough, correction - self.level)


class Parts(NamedTuple):
    """The parts of a value, with the ensemble's members in the last axis."""

    keep: Tensor
    if_kept: Tensor
    if_lost: Tensor

    def mean(self) -> "Parts":
        return Parts(*(part.mean(-1) for part in self))

    def value(self) -> Tensor:
        return self.keep * self.if_kept + (1 - self.keep) * self.if_lost


class ActionBody(Levelled):
    """Q(s, a) = keep × value if kept + (1 − keep) × value if lost, over `unit`.

    In goals, each value is what the team goes on to make less what the opponent's reply does.
    """

    def __init__(self, hidden: int, in_goals: bool, unit: float) -> None:
        super().__init__(in_goals, unit)
        self.layers = EnsembleMlp(MEMBERS, STATE_SIZE + ACTION_SIZE, hidden, 4)

    def parts(self, state_row: Tensor, action_row: Tensor) -> Parts:
        state, action = EncodedState.of(state_row), EncodedAction.of(action_row)
        inputs = torch.cat([state.features.expand(*action.features.shape[:-1], -1), action.features], dim=-1)
        made_if_kept, conceded_if_kept, made_if_lost, conceded_if_lost = self.layers(inputs).unbind(-1)
        threat, danger, is_shot, offside = (part[..., None] for part in action[2:])
        if self.in_goals:
            if_kept = self.made(threat, made_if_kept) - self.conceded(state.danger[..., None], conceded_if_kept)
            second_ball = self.made(SECOND_BALL * threat.clamp(max=0.15), made_if_lost) * (1 - offside)
            if_lost = second_ball - self.conceded(danger, conceded_if_lost)
        else:
            if_kept, if_lost = made_if_kept, made_if_lost
        return Parts(action.keep, if_kept + is_shot * (GOAL - if_kept), if_lost)

    def forward(self, state_row: Tensor, action_row: Tensor) -> Tensor:
        return self.parts(state_row, action_row).mean().value()[..., None] / self.unit


class StateBody(Levelled):
    """V(s) over `unit`, in the same form."""

    def __init__(self, hidden: int, in_goals: bool, unit: float) -> None:
        super().__init__(in_goals, unit)
        self.layers = mlp(STATE_SIZE, hidden, 2)

    def forward(self, state_row: Tensor) -> Tensor:
        state = EncodedState.of(state_row)
        made, conceded = self.layers(state.features).unbind(-1)
        value = self.made(state.threat, made) - self.conceded(state.danger, conceded) if self.in_goals else made
        return value[..., None] / self.unit


class ActorBody(nn.Module):
    """What d3rlpy's actor reads. DV comes from the critic, so it is kept small."""

    size = 32

    def __init__(self) -> None:
        super().__init__()
        self.layers = mlp(STATE_SIZE, self.size)

    def forward(self, state_row: Tensor) -> Tensor:
        return self.layers(EncodedState.of(state_row).features)

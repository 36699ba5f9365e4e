"""The bodies of the geometry critic's Q and V."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from decision_value.critic.geometry.encoder import (
    ACTION_SIZE,
    MEMBERS,
    STATE_SIZE,
    EncodedAction,
    EncodedState,
    side_by_side,
)
from decision_value.training.layers import EnsembleMlp, mlp

LEEWAY = 3.0  # how far, in log-odds, a network may depart from a rough value; it keeps unplayed actions' values sane
SECOND_BALL = 0.2  # roughly the share of a place's worth that is left when the ball is lost there
GOAL = 1.0


class Levelled(nn.Module):
    """A body whose values in goals are set to the right level after training; see `levelling`."""

    size = 1
    level: Tensor

    def __init__(self, in_goals: bool, unit: float) -> None:
        super().__init__()
        self.in_goals, self.unit = in_goals, unit
        self.register_buffer("level", torch.zeros(()))

    def corrected(self, rough: Tensor, corrections: Tensor) -> Tensor:
        """Rough values in goals, each scaled by a bounded factor, so that it stays between 0 and 1.

        The last axis holds pairs: what the team makes, and what it concedes.
        """
        levels = torch.stack([self.level, -self.level] * (rough.shape[-1] // 2))
        return (torch.logit(rough) + LEEWAY * ((corrections + levels) / LEEWAY).tanh()).sigmoid()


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

    latest: Parts  # of the last pass that was made for training

    def __init__(self, hidden: int, in_goals: bool, unit: float) -> None:
        super().__init__(in_goals, unit)
        self.layers = EnsembleMlp(MEMBERS, STATE_SIZE + ACTION_SIZE, hidden, 4)

    def parts(self, state_row: Tensor, action_row: Tensor) -> Parts:
        action = EncodedAction.of(action_row)
        outputs = self.layers(side_by_side(state_row, action.features)).contiguous()
        if self.in_goals:
            danger_if_kept = EncodedState.of(state_row).danger.expand_as(action.threat)
            second_ball = SECOND_BALL * action.threat.clamp(max=0.15)
            rough = torch.stack([action.threat, danger_if_kept, second_ball, action.danger], dim=-1)
            made, conceded, made_if_lost, conceded_if_lost = self.corrected(rough[..., None, :], outputs).unbind(-1)
            if_kept, if_lost = made - conceded, made_if_lost * (1 - action.offside[..., None]) - conceded_if_lost
        else:
            if_kept, _, if_lost, _ = outputs.unbind(-1)
        return Parts(action.keep, if_kept + action.is_shot[..., None] * (GOAL - if_kept), if_lost)

    def forward(self, state_row: Tensor, action_row: Tensor) -> Tensor:
        parts = self.parts(state_row, action_row)
        if parts.if_kept.requires_grad:
            self.latest = parts
        return parts.mean().value()[..., None] / self.unit


class StateBody(Levelled):
    """V(s) over `unit`, in the same form."""

    def __init__(self, hidden: int, in_goals: bool, unit: float) -> None:
        super().__init__(in_goals, unit)
        self.layers = mlp(STATE_SIZE, hidden, 2)

    def forward(self, state_row: Tensor) -> Tensor:
        state = EncodedState.of(state_row)
        outputs = self.layers(state.features)
        if not self.in_goals:
            return outputs[..., :1] / self.unit
        made, conceded = self.corrected(torch.stack([state.threat, state.danger], dim=-1), outputs).unbind(-1)
        return (made - conceded)[..., None] / self.unit


class ActorBody(nn.Module):
    """What d3rlpy's actor reads. DV comes from the critic, so it is kept small."""

    size = 32

    def __init__(self) -> None:
        super().__init__()
        self.layers = mlp(STATE_SIZE, self.size)

    def forward(self, state_row: Tensor) -> Tensor:
        return self.layers(EncodedState.of(state_row).features)

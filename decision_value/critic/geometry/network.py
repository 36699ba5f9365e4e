"""The bodies of the geometry critic's Q and V."""

from collections.abc import Callable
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
MOST_ROUGH, MOST_SECOND_BALL = 0.9, 0.03  # goals
GOAL = 1.0


class Rough(nn.Module):
    """A rough value in goals: a constant, plus a share of each reading. All are learned, and stay positive."""

    def __init__(self, *first_guess: float) -> None:
        super().__init__()
        self.log_coefficients = nn.Parameter(torch.tensor(first_guess).log())

    def forward(self, *readings: Tensor) -> Tensor:
        constant, *shares = self.log_coefficients.exp()
        total = sum((share * reading for share, reading in zip(shares, readings, strict=True)), constant)
        return total.clamp(1e-6, MOST_ROUGH)


class Share(nn.Module):
    """From 0 to 1: log-odds that are a learned line in the readings."""

    def __init__(self, *first_guess: float) -> None:
        super().__init__()
        self.line = nn.Parameter(torch.tensor(first_guess))

    def forward(self, *readings: Tensor) -> Tensor:
        constant, *slopes = self.line
        return sum((slope * reading for slope, reading in zip(slopes, readings, strict=True)), constant).sigmoid()


def _corrected(rough: list[Tensor], corrections: Tensor) -> Tensor:
    """Rough values in goals, each scaled by a bounded factor, so that it stays between 0 and 1."""
    return (torch.logit(torch.stack(rough, dim=-1)) + LEEWAY * (corrections / LEEWAY).tanh()).sigmoid()


def _no_correction(*shape: int) -> Callable[[Tensor], Tensor]:
    return lambda features: features.new_zeros(*features.shape[:-1], *shape)


class Parts(NamedTuple):
    """The parts of a value, with the ensemble's members in the last axis."""

    keep: Tensor
    if_kept: Tensor
    if_lost: Tensor

    def mean(self) -> "Parts":
        return Parts(*(part.mean(-1) for part in self))

    def value(self) -> Tensor:
        return self.keep * self.if_kept + (1 - self.keep) * self.if_lost


class StateBody(nn.Module):
    """V(s) over `unit`. In goals it is a shot, as often as players take one, and else what playing on makes and risks.

    The better the chance, the more often they do, so an open goal is worth its shot whatever the network has seen.
    """

    size = 1

    def __init__(self, hidden: int, in_goals: bool, unit: float) -> None:
        super().__init__()
        self.in_goals, self.unit = in_goals, unit
        self.layers = mlp(STATE_SIZE, hidden, 2) if hidden else _no_correction(2)
        self.made, self.conceded = Rough(0.004, 0.5, 0.1), Rough(0.004, 0.2)
        self.shooting = Share(1.5, 1.5, 4.0)

    def forward(self, state_row: Tensor) -> Tensor:
        state = EncodedState.of(state_row)
        outputs = self.layers(state.features)
        if not self.in_goals:
            return outputs[..., :1] / self.unit
        rough = [self.made(state.xt, state.xg), self.conceded(state.xt_against)]
        made, conceded = _corrected(rough, outputs).unbind(-1)
        scores = state.xg * self.shooting(torch.logit(state.xg, 1e-4), state.keeper_out)
        return (scores + (1 - scores) * (made - conceded))[..., None] / self.unit


class ActionBody(nn.Module):
    """Q(s, a) = keep × value if kept + (1 − keep) × value if lost, over `unit`.

    Each of the two is a share of V in the moment that it leads to, and the rest is the action's own: in goals, what the
    team goes on to make less what the opponent's reply does. The rest covers what an imagined scene cannot show.
    A hopeful ball that is kept has often not arrived, but been cleared and picked up, so its share is the smaller, the
    more so the better its moment looks. And since imagined scenes err, the value if kept is drawn a little towards the
    present moment's. Neither holds with the keeper out: whoever gets the ball then has an open goal.
    """

    size = 1
    latest: Parts  # of the last pass that was made for training

    def __init__(self, hidden: int, in_goals: bool, unit: float, value: StateBody) -> None:
        super().__init__()
        self.in_goals, self.unit = in_goals, unit
        self._value = (value,)  # in a tuple, so that its weights are not Q's too
        self.layers = (
            EnsembleMlp(MEMBERS, STATE_SIZE + ACTION_SIZE, hidden, 4) if hidden else _no_correction(MEMBERS, 4)
        )
        self.arrives, self.turns_over = Share(-1.5, 3.7, -7.0, 6.0), Share(-1.0, -3.0)
        self.lingers = Share(-1.6, -4.0)
        self.made, self.conceded = Rough(0.002, 0.1, 0.05), Rough(0.001, 0.05)
        self.second_ball, self.reply = Rough(0.0005, 0.1, 0.1), Rough(0.005, 0.2)

    def parts(self, state_row: Tensor, action_row: Tensor) -> Parts:
        action = EncodedAction.of(action_row)
        outputs = self.layers(side_by_side(state_row, action.features)).contiguous()
        with torch.no_grad():
            next_values = self.unit * self._value[0](action.next_states)[..., 0] * (1 - action.is_shot[..., None])
            present = self.unit * self._value[0](state_row)
        keeper_out = EncodedState.of(action.next_states[..., :1, :]).keeper_out
        ours, theirs = (next_values * (1 - action.offside[..., None])).split(1, dim=-1)
        keep = action.keep.mean(-1, keepdim=True)
        ours = ours * self.arrives(keep, (1 - keep) * ours, keeper_out)
        theirs = theirs * self.turns_over(theirs)
        if self.in_goals:
            threat = self.made(action.xt, action.xg)
            rough = [
                threat,
                self.conceded(EncodedState.of(state_row).xt_against).expand_as(threat),
                self.second_ball(action.xt, action.xg).clamp(max=MOST_SECOND_BALL),
                self.reply(action.xt_against),
            ]
            made, conceded, made_if_lost, reply = _corrected([part[..., None] for part in rough], outputs).unbind(-1)
            if_kept = ours + (1 - ours) * made - conceded
            if_lost = made_if_lost * (1 - action.offside[..., None]) - reply - theirs
        else:
            if_kept, if_lost = ours + outputs[..., 0], outputs[..., 2]
        if_kept = if_kept + self.lingers(
            torch.maximum(keeper_out, EncodedState.of(state_row).keeper_out[..., None])
        ) * (present - if_kept)
        return Parts(action.keep, if_kept + action.is_shot[..., None] * (GOAL - if_kept), if_lost)

    def forward(self, state_row: Tensor, action_row: Tensor) -> Tensor:
        parts = self.parts(state_row, action_row)
        if parts.if_kept.requires_grad:
            self.latest = parts
        return parts.mean().value()[..., None] / self.unit


class ActorBody(nn.Module):
    """What d3rlpy's actor reads. DV comes from the critic, so it is kept small."""

    size = 32

    def __init__(self) -> None:
        super().__init__()
        self.layers = mlp(STATE_SIZE, self.size)

    def forward(self, state_row: Tensor) -> Tensor:
        return self.layers(EncodedState.of(state_row).features)

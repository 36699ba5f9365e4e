"""The geometry critic's inputs: standardised features, the supervised readings of them, and what an action leads to.

Goals are rare, but every action shows whether the ball was kept and every shot has an xG. Learning those two first
leaves the critic far less to find out from sparse rewards.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from decision_value.critic.features import (
    ACTION_FEATURES,
    OCCASION_FEATURES,
    STATE_FEATURES,
    ActionTensors,
    action_features,
    occasion_features,
    offside_share,
    place_features,
    stacked,
    state_features,
)
from decision_value.critic.geometry.imagining import Imagined
from decision_value.critic.view import SceneTensors, goal_geometry, soft_step
from decision_value.critic.xg import ShotModel, exposure, in_range
from decision_value.football.actions import SHOT
from decision_value.football.scenes import Scenes
from decision_value.rules import RULES
from decision_value.training.layers import EnsembleMlp, Standardise

MEMBERS = 4  # of each ensemble
ROUNDED = 6.0  # metres further from his goal than the ball, at which a keeper is left behind
XG_READINGS = ("root_xg", "goal_open")
STATE_NAMES = (*STATE_FEATURES, *OCCASION_FEATURES, *(f"ball_{name}" for name in XG_READINGS))
ACTION_NAMES = (*ACTION_FEATURES, *(f"aim_{name}" for name in XG_READINGS))
STATE_SIZE, ACTION_SIZE = len(STATE_NAMES), len(ACTION_NAMES)
STATE_ROW = STATE_SIZE + 4


class EncodedState(NamedTuple):
    """A state's row of numbers, taken apart."""

    features: Tensor
    xt: Tensor
    xg: Tensor
    xt_against: Tensor
    keeper_out: Tensor  # how surely the goal is in range, and he is gone or left behind

    @classmethod
    def of(cls, row: Tensor) -> Self:
        return cls(row[..., :STATE_SIZE], *row[..., STATE_SIZE:].unbind(-1))


class EncodedAction(NamedTuple):
    """An action's row of numbers, taken apart."""

    features: Tensor
    keep: Tensor  # (..., MEMBERS) chances of keeping the ball; for a shot, its xG
    next_states: Tensor  # (..., 2, STATE_ROW): the team's if it keeps the ball, and the opponent's if not
    xt: Tensor  # at the aim
    xg: Tensor  # from the aim or, for a shot, from the ball
    xt_against: Tensor  # half-way to the aim
    control: Tensor  # a seen pass's pitch control, in log-odds
    is_shot: Tensor
    offside: Tensor

    @classmethod
    def of(cls, row: Tensor) -> Self:
        features, keep, next_states, rest = row.split([ACTION_SIZE, MEMBERS, 2 * STATE_ROW, 6], dim=-1)
        return cls(features, keep, next_states.unflatten(-1, (2, STATE_ROW)), *rest.unbind(-1))


ACTION_ROW = ACTION_SIZE + MEMBERS + 2 * STATE_ROW + 6


class Described(NamedTuple):
    """(N, K, ...) what can be said of actions without playing them out."""

    features: Tensor
    xg: Tensor
    control: Tensor


def side_by_side(state_row: Tensor, features: Tensor) -> Tensor:
    """A state's features beside those of each of its actions, as the networks take them."""
    return torch.cat([EncodedState.of(state_row).features.expand(*features.shape[:-1], -1), features], dim=-1)


class Keeping(nn.Module):
    """Each member's log-odds of keeping the ball: pitch control's, and a correction that is learned from real play."""

    def __init__(self) -> None:
        super().__init__()
        self.control_weight = nn.Parameter(torch.tensor(1.0))
        self.correction = EnsembleMlp(MEMBERS, STATE_SIZE + ACTION_SIZE, 64, 1)

    def forward(self, features: Tensor, control: Tensor) -> Tensor:
        return self.control_weight * control[..., None] + self.correction(features)[..., 0]


class GeometryEncoder(nn.Module):
    """Turns scenes and actions into the rows that `EncodedState` and `EncodedAction` take apart."""

    offside_called: Tensor  # these two rules are stored with the weights, which were fitted under them
    keeper_horizon: Tensor

    def __init__(self, shots: ShotModel, use_frame: bool) -> None:
        super().__init__()
        self.shots, self.threat, self.use_frame = shots, shots.threat, use_frame
        self.scale_state, self.scale_action = Standardise(STATE_SIZE), Standardise(ACTION_SIZE)
        self.keeps = Keeping()
        self.register_buffer("offside_called", torch.tensor(RULES.offside_called))
        self.register_buffer("keeper_horizon", torch.tensor(RULES.keeper_horizon))

    @property
    def reads_frames(self) -> bool:
        """False if it may not see them, or has learned from none."""
        return self.use_frame and not self.scale_state.was_always_zero(STATE_NAMES.index("seen"))

    def view(self, scenes: Scenes) -> SceneTensors:
        shown = (
            scenes.without_keeper_beyond(float(self.keeper_horizon)) if self.reads_frames else scenes.without_frame()
        )
        return SceneTensors.of(shown.in_play(), self.threat.grid.device)

    def _xg_readings(self, view: SceneTensors, places: Tensor, xg: Tensor) -> Tensor:
        goal_open = exposure(view, places)[0]
        return torch.stack([(xg + 1e-4).sqrt(), goal_open * (xg * 10).tanh()], dim=-1)

    def state(self, view: SceneTensors) -> Tensor:
        """(N, STATE_ROW) rows."""
        ball = view.ball[:, None]
        place = place_features(view, ball, self.threat)
        xg = self.shots(view, ball, place=place)
        named = state_features(view, self.threat, place) | occasion_features(view)
        features = torch.cat([stacked(named), self._xg_readings(view, ball, xg)[:, 0]], dim=-1)
        keeper_out = soft_step(goal_geometry(view.keeper[:, None])[0] - goal_geometry(ball)[0] - ROUNDED) * in_range(
            ball
        )
        return torch.cat([self.scale_state(features), self.threat(ball), xg, self.threat.against(ball), keeper_out], -1)

    def describe(self, view: SceneTensors, actions: ActionTensors) -> Described:
        is_shot = actions.kinds[..., SHOT, None] > 0.5
        places = torch.where(is_shot, view.ball[:, None], actions.aims)
        place = place_features(view, places, self.threat)
        xg = self.shots(view, places, actions.manners * is_shot[..., 0], place)
        named = action_features(view, actions, place)
        features = torch.cat([stacked(named), self._xg_readings(view, places, xg)], dim=-1)
        return Described(self.scale_action(features), xg, named["control"])

    def read(self, view: SceneTensors, actions: ActionTensors, described: Described | None = None) -> Tensor:
        """(N, K, ACTION_ROW) rows, whose `keep` is still the xG. `with_keep` finishes them."""
        features, xg, control = described or self.describe(view, actions)
        with torch.no_grad():
            played = Imagined(view, actions)
            next_states = [self.state(scene).unflatten(0, xg.shape) for scene in (played.kept(), played.lost())]
        against = self.threat.against((actions.aims + view.ball[:, None]) / 2)
        rest = [self.threat(actions.aims), xg, against, control, actions.kinds[..., SHOT], offside_share(view, actions)]
        return torch.cat([features, torch.stack([xg] * MEMBERS, -1), *next_states, torch.stack(rest, -1)], dim=-1)

    def with_keep(self, state_row: Tensor, action_row: Tensor) -> Tensor:
        """Rows from `read`, with each member's chance of keeping the ball in all but the shots'."""
        action = EncodedAction.of(action_row)
        logits = self.keeps(side_by_side(state_row, action.features), action.control)
        retains = logits.sigmoid() * (1 - self.offside_called * action.offside[..., None])
        keep = torch.lerp(retains, action.keep, action.is_shot[..., None])
        return torch.cat([action.features, keep, action_row[..., ACTION_SIZE + MEMBERS :]], dim=-1)

    def action(self, view: SceneTensors, state: Tensor, actions: ActionTensors) -> Tensor:
        """(N, K, ACTION_ROW) rows."""
        return self.with_keep(state[:, None], self.read(view, actions))

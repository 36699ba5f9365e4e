"""The geometry critic's inputs: standardised features, and the supervised readings of them.

Goals are rare, but every action shows whether the ball was kept and every shot has an xG. Learning those two first
leaves the critic far less to find out from sparse rewards.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from decision_value.critic.features import (
    ACTION_FEATURES,
    STATE_FEATURES,
    ActionTensors,
    action_features,
    offside_share,
    place_features,
    stacked,
    state_features,
)
from decision_value.critic.view import SceneTensors
from decision_value.critic.xg import ShotModel, exposure
from decision_value.football.actions import SHOT
from decision_value.football.scenes import Scenes
from decision_value.training.layers import EnsembleMlp, Standardise

MEMBERS = 4  # of each ensemble
XG_READINGS = ("root_xg", "goal_open")
FEATURE_NAMES = (
    *STATE_FEATURES,
    *(f"ball_{name}" for name in XG_READINGS),
    *ACTION_FEATURES,
    *(f"aim_{name}" for name in XG_READINGS),
)
STATE_SIZE, ACTION_SIZE = len(STATE_FEATURES) + len(XG_READINGS), len(ACTION_FEATURES) + len(XG_READINGS)


class EncodedState(NamedTuple):
    """A state's row of numbers, taken apart. The rough values are in goals."""

    features: Tensor
    threat: Tensor  # roughly what having the ball here is worth
    danger: Tensor  # and what the opponent's having it would be

    @classmethod
    def of(cls, row: Tensor) -> Self:
        return cls(row[..., :STATE_SIZE], *row[..., STATE_SIZE:].unbind(-1))


class EncodedAction(NamedTuple):
    """An action's row of numbers, taken apart."""

    features: Tensor
    keep: Tensor  # (..., MEMBERS) chances of keeping the ball; for a shot, its xG
    threat: Tensor  # as for a state, at the aim
    danger: Tensor  # where the ball would be lost
    is_shot: Tensor
    offside: Tensor

    @classmethod
    def of(cls, row: Tensor) -> Self:
        features, keep, rest = row.split([ACTION_SIZE, MEMBERS, 4], dim=-1)
        return cls(features, keep, *rest.unbind(-1))


def side_by_side(state_row: Tensor, features: Tensor) -> Tensor:
    """A state's features beside those of each of its actions, as the networks take them."""
    return torch.cat([EncodedState.of(state_row).features.expand(*features.shape[:-1], -1), features], dim=-1)


class GeometryEncoder(nn.Module):
    """Turns scenes and actions into the rows that `EncodedState` and `EncodedAction` take apart."""

    def __init__(self, shots: ShotModel, use_frame: bool) -> None:
        super().__init__()
        self.shots, self.threat, self.use_frame = shots, shots.threat, use_frame
        self.scale_state, self.scale_action = Standardise(STATE_SIZE), Standardise(ACTION_SIZE)
        self.keeps = EnsembleMlp(MEMBERS, STATE_SIZE + ACTION_SIZE, 64, 1)

    def view(self, scenes: Scenes) -> SceneTensors:
        shown = scenes if self.use_frame else scenes.without_frame()
        return SceneTensors.of(shown.in_play(), self.threat.grid.device)

    def _xg_readings(self, view: SceneTensors, places: Tensor, xg: Tensor) -> Tensor:
        goal_open = exposure(view, places)[0]
        return torch.stack([(xg + 1e-4).sqrt(), goal_open * (xg * 10).tanh()], dim=-1)

    def _rough_value(self, places: Tensor, xg: Tensor) -> Tensor:
        return (0.002 + 0.6 * self.threat(places) + 0.4 * xg).clamp(max=0.9)

    def state(self, view: SceneTensors) -> Tensor:
        """(N, ...) rows."""
        ball = view.ball[:, None]
        xg = self.shots(view, ball)
        features = torch.cat([stacked(state_features(view, self.threat)), self._xg_readings(view, ball, xg)[:, 0]], -1)
        rough = [self._rough_value(ball, xg), 0.004 + 0.2 * self.threat.against(ball)]
        return torch.cat([self.scale_state(features), *rough], dim=-1)

    def describe(self, view: SceneTensors, actions: ActionTensors) -> tuple[Tensor, Tensor]:
        """(N, K, ACTION_SIZE) standardised features, and (N, K) xG from the aim or, for a shot, from the ball."""
        is_shot = actions.kinds[..., SHOT, None] > 0.5
        places = torch.where(is_shot, view.ball[:, None], actions.aims)
        place = place_features(view, places, self.threat)
        xg = self.shots(view, places, actions.manners * is_shot[..., 0], place)
        features = torch.cat([stacked(action_features(view, actions, place)), self._xg_readings(view, places, xg)], -1)
        return self.scale_action(features), xg

    def read(self, view: SceneTensors, actions: ActionTensors) -> Tensor:
        """(N, K, ...) rows, whose `keep` is still the xG. `with_keep` finishes them."""
        features, xg = self.describe(view, actions)
        danger = 0.006 + 0.5 * self.threat.against((actions.aims + view.ball[:, None]) / 2)
        rough = [self._rough_value(actions.aims, xg), danger, actions.kinds[..., SHOT], offside_share(view, actions)]
        return torch.cat([features, torch.stack([xg] * MEMBERS + rough, dim=-1)], dim=-1)

    def with_keep(self, state_row: Tensor, action_row: Tensor) -> Tensor:
        """Rows from `read`, with each member's chance of keeping the ball in all but the shots'."""
        action = EncodedAction.of(action_row)
        logits = self.keeps(side_by_side(state_row, action.features))[..., 0]
        retains = logits.sigmoid() * (1 - action.offside[..., None])
        keep = torch.lerp(retains, action.keep, action.is_shot[..., None])
        return torch.cat([action.features, keep, action_row[..., ACTION_SIZE + MEMBERS :]], dim=-1)

    def action(self, view: SceneTensors, state: Tensor, actions: ActionTensors) -> Tensor:
        """(N, K, ...) rows."""
        return self.with_keep(state[:, None], self.read(view, actions))

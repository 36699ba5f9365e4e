"""The default encoder's inputs: geometry, and two supervised readings of it.

Goals are rare, but every action shows whether the ball was kept and every shot has an xG. Learning those two
first leaves the critic far less to find out from sparse rewards.
"""

import torch
from torch import Tensor, nn

from decision_value.critic.features import ACTION_FEATURES, STATE_FEATURES, action_features, stacked, state_features
from decision_value.critic.shots import ShotModel, in_range
from decision_value.critic.threat import Threat
from decision_value.critic.view import SceneTensors
from decision_value.football.actions import CLEARANCE, SHOT
from decision_value.football.scenes import Scenes
from decision_value.training.layers import Standardise, mlp
from decision_value.training.loop import TrainingPlan
from decision_value.training.supervised import fit_chance

STATE_SIZE, ACTION_SIZE = len(STATE_FEATURES), len(ACTION_FEATURES)
TERMS = 4  # the last features of a state or an action are the parts of a rough value, which the critic corrects
_GOALS = 20.0  # brings values in goals to the size of the standardised features


class GeometryEncoder(nn.Module):
    """Standardised features of states and actions, each followed by the terms of a rough value."""

    STATE = STATE_SIZE + TERMS
    ACTION = ACTION_SIZE + TERMS

    def __init__(self, threat: Threat, use_frame: bool) -> None:
        super().__init__()
        self.threat, self.use_frame = threat, use_frame
        self.scale_state, self.scale_action = Standardise(STATE_SIZE), Standardise(ACTION_SIZE)
        self.keeps = mlp(STATE_SIZE + ACTION_SIZE, 64, 1)
        self.shots = ShotModel(threat)

    def view(self, scenes: Scenes) -> SceneTensors:
        return SceneTensors.of(
            scenes.with_keeper() if self.use_frame else scenes.without_frame(), self.threat.grid.device
        )

    def state(self, view: SceneTensors) -> Tensor:
        """(N, STATE). The terms are the place's xT, its xT to the opponent, a constant, and a shot's xG."""
        features = self.scale_state(stacked(state_features(view, self.threat)))
        xg = self.shots(view, view.ball[:, None])[:, 0]
        terms = [self.threat(view.ball) / 2, -self.threat.against(view.ball) / 4, torch.full_like(xg, 0.002), xg / 4]
        return torch.cat([features, _GOALS * torch.stack(terms, dim=-1)], dim=-1)

    def action(self, view: SceneTensors, state: Tensor, kinds: Tensor, aims: Tensor) -> Tensor:
        """(N, K, ACTION). The terms are the gain if kept, the cost if lost, the chance of keeping, and a shot's xG."""
        features = self.scale_action(stacked(action_features(view, kinds, aims, self.threat)))
        state = state[:, None].expand(-1, aims.shape[1], -1)
        shot, moves = kinds[..., SHOT], 1 - kinds[..., SHOT] - kinds[..., CLEARANCE]
        keep = self.keeps(torch.cat([state[..., :-TERMS], features], dim=-1))[..., 0].sigmoid() * moves
        lost = 1 - keep - shot * in_range(view.ball)[:, None]
        lost_at = (aims + view.ball[:, None]) / 2
        terms = [keep * self.threat(aims) * 0.7, -lost * self.threat.against(lost_at), 0.002 * keep]
        return torch.cat(
            [features, _GOALS * torch.stack(terms, dim=-1), (4 * shot * state[..., -1])[..., None]], dim=-1
        )

    def fit(
        self,
        view: SceneTensors,
        kinds: Tensor,
        aims: Tensor,
        kept: Tensor,
        xg: Tensor,
        training: Tensor,
        plan: TrainingPlan,
    ) -> None:
        """Fit on the rows that `training` marks, and stop on the others."""
        chunks = torch.arange(len(aims)).split(4096)
        states = torch.cat([stacked(state_features(view.rows(rows), self.threat)) for rows in chunks])
        actions = torch.cat(
            [stacked(action_features(view.rows(r), kinds[r, None], aims[r, None], self.threat))[:, 0] for r in chunks]
        )
        self.scale_state.fit(states[training])
        self.scale_action.fit(actions[training])
        states = self.scale_state(states)
        moves, shots = kinds[:, SHOT] + kinds[:, CLEARANCE] == 0, kinds[:, SHOT] == 1
        both = torch.cat([states, self.scale_action(actions)], dim=-1)
        fit_chance(self.keeps, both, kept, moves & training, moves & ~training, plan)
        self.shots.fit(view.rows(shots), xg[shots], training[shots], plan)

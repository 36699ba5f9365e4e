"""The default encoder's inputs: geometry, and two supervised readings of it.

Goals are rare, but every action shows whether the ball was kept and every shot has an xG. Learning those two
first leaves the critic far less to find out from sparse rewards.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from decision_value.football.actions import CLEARANCE, SHOT
from decision_value.football.scenes import Scenes
from decision_value.learning import geometry
from decision_value.learning.geometry import ACTION_SIZE, STATE_SIZE, View
from decision_value.learning.loop import Metrics, Schedule, Standardise, fit_supervised, mlp, sample_rows
from decision_value.learning.threat import Threat

SHOT_RANGE = 35.0  # metres from goal; about one open-play shot in a hundred comes from further out
_GOALS = 30.0  # brings values in goals to the size of the standardised features


class GeometryEncoder(nn.Module):
    STATE = STATE_SIZE + 1
    ACTION = ACTION_SIZE + 4

    def __init__(self, threat: Threat, use_frame: bool) -> None:
        super().__init__()
        self.threat, self.use_frame = threat, use_frame
        self.scale_state, self.scale_action = Standardise(STATE_SIZE), Standardise(ACTION_SIZE)
        self.keeps = mlp(STATE_SIZE + ACTION_SIZE, 64, 1)
        self.scores = mlp(STATE_SIZE, 24, 1)

    def view(self, scenes: Scenes) -> View:
        return View.of(scenes if self.use_frame else scenes.without_frame(), self.threat.grid.device)

    def state(self, view: View) -> Tensor:
        """(N, STATE). The last feature is the xG of a shot from here."""
        features = self.scale_state(geometry.state_features(view, self.threat))
        in_range = geometry.soft_step((SHOT_RANGE - geometry.goal_view(view.ball)[0]) / 2)
        return torch.cat([features, self.scores(features).sigmoid() * in_range[:, None] * _GOALS / 3], dim=-1)

    def action(self, view: View, state: Tensor, kinds: Tensor, aims: Tensor) -> Tensor:
        """(N, K, ACTION). The last feature is the chance of keeping the ball."""
        features = self.scale_action(geometry.action_features(view, kinds, aims, self.threat))
        state = state[:, None].expand(-1, aims.shape[1], -1)
        shot, moves = kinds[..., SHOT], 1 - kinds[..., SHOT] - kinds[..., CLEARANCE]
        keep = self.keeps(torch.cat([state[..., :-1], features], dim=-1))[..., 0].sigmoid() * moves
        at_stake = (1 - keep) * (1 - shot) * self.threat.against((aims + view.ball[:, None]) / 2)
        extras = [shot * state[..., -1], _GOALS * keep * self.threat(aims), 3 * _GOALS * at_stake, 3 * keep]
        return torch.cat([features, torch.stack(extras, dim=-1)], dim=-1)

    def fit(
        self, view: View, kinds: Tensor, aims: Tensor, kept: Tensor, xg: Tensor, training: Tensor, schedule: Schedule
    ) -> dict[str, list[Metrics]]:
        """Fit on the rows that `training` marks, and stop on the others."""
        chunks = torch.arange(len(aims)).split(4096)
        states = torch.cat([geometry.state_features(view.rows(rows), self.threat) for rows in chunks])
        actions = torch.cat(
            [geometry.action_features(view.rows(r), kinds[r, None], aims[r, None], self.threat)[:, 0] for r in chunks]
        )
        self.scale_state.fit(states[training])
        self.scale_action.fit(actions[training])
        states = self.scale_state(states)
        moves, shots = kinds[:, SHOT] + kinds[:, CLEARANCE] == 0, kinds[:, SHOT] == 1
        both = torch.cat([states, self.scale_action(actions)], dim=-1)
        return {
            "keep": _fit_chance(self.keeps, both, kept, moves & training, moves & ~training, schedule),
            "xg": _fit_chance(self.scores, states, xg, shots & training, shots & ~training, schedule),
        }


def _fit_chance(
    network: nn.Module, features: Tensor, targets: Tensor, train: Tensor, validation: Tensor, schedule: Schedule
) -> list[Metrics]:
    if not train.any():
        return []
    rows, held = train.nonzero()[:, 0], validation if validation.any() else train

    def loss(model: nn.Module, random: np.random.Generator) -> Tensor:
        batch = rows[sample_rows(random, len(rows), 512)]
        return log_loss(model(features[batch])[:, 0], targets[batch])

    def validate(model: nn.Module) -> Metrics:
        return {"validation_error": log_loss(model(features[held])[:, 0], targets[held]).item()}

    return fit_supervised(network, loss, validate, schedule, weight_decay=0.3)

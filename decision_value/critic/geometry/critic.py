"""The geometry critic, behind the `Critic` protocol."""

import numpy as np
import polars as pl
import torch
from torch import nn

from decision_value.critic.features import ACTION_FEATURES, STATE_FEATURES
from decision_value.critic.geometry.encoder import GeometryEncoder
from decision_value.critic.geometry.losses import football_losses
from decision_value.critic.geometry.network import GeometryBody
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.networks import ValueNetworks
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.replay_buffer import Transitions, split_action
from decision_value.critic.threat import Threat
from decision_value.football.actions import action_vector
from decision_value.football.episodes import Ending
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan, helper_plan
from decision_value.training.threads import threads

ACTOR_HIDDEN = 32  # DV comes from the critic, so the actor is kept small
WEIGHT_DECAY = 0.3
TARGET_UPDATE_RATE = 0.02
_ACTIONS_AT_ONCE = 4096


class GeometryCritic(nn.Module):
    """Q and V as learned corrections to a rough value, which comes from xT, xG and the chance of keeping the ball."""

    feature_names: tuple[str, ...] = STATE_FEATURES + ACTION_FEATURES

    def __init__(self, settings: ModelSettings, threat: Threat) -> None:
        super().__init__()
        self.settings, self.threat = settings, threat
        self.encoder = GeometryEncoder(threat, settings.use_frame)
        self.networks = ValueNetworks.blank(settings, self._body)

    def _body(self, with_action: bool, hidden: int | None = None) -> GeometryBody:
        return GeometryBody(hidden or self.settings.hidden, with_action, self.settings.reward == "goals")

    def _encoded(self, train: list[TrainingMatch], validation: list[TrainingMatch]) -> list[GeometryBuffer]:
        """Fit the encoder's supervised parts, and encode both sets of matches with it."""
        view = self.encoder.view(Scenes.join([match.scenes() for match in train + validation]))
        table = pl.concat([match.rewards for match in train + validation])
        count = sum(len(match.rewards) for match in train)

        def tensor(values: Array) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.float32, device=view.ball.device)

        kinds, aims = split_action(tensor(Transitions.of(table).actions))
        kept = tensor((table["ending"] != Ending.TURNOVER).to_numpy())
        xg = tensor(table["xg"].fill_null(0).to_numpy())
        is_training = tensor(np.arange(len(table))) < count
        self.encoder.fit(view, kinds, aims, kept, xg, is_training, helper_plan(self.settings))
        self.encoder.requires_grad_(False)
        parts = slice(count), slice(count, None)
        return [GeometryBuffer(self.encoder, view.rows(rows), Transitions.of(table[rows])) for rows in parts]

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        from decision_value.critic.d3rlpy_glue import OfflineLearner  # d3rlpy takes seconds to import

        with threads():
            self.to(device)
            buffer, held = self._encoded(train, validation)
            learner = OfflineLearner(
                self.settings,
                buffer,
                device,
                make_body=self._body,
                make_actor_body=lambda _: self._body(False, ACTOR_HIDDEN),
                unit=max(float(buffer.transitions.returns.std()), 1e-3),
                weight_decay=WEIGHT_DECAY,
                target_update_rate=TARGET_UPDATE_RATE,
            )
            self.networks = learner.networks
            for head in (*self.networks.critics, self.networks.value):  # start from the plain sum of the terms
                nn.init.ones_(head.last.weight)
                nn.init.zeros_(head.last.bias)
            losses = football_losses(buffer, self.networks) if self.settings.reward == "goals" else dict
            curves = learner.fit(held, plan, losses)
        self.cpu()
        return curves

    @torch.no_grad()
    def values(self, scenes: Scenes, types: Array, aims: Array) -> tuple[Array, Array]:
        view, vectors = self.encoder.view(scenes), torch.tensor(action_vector(types, aims))
        size = max(1, min(_ACTIONS_AT_ONCE // types.shape[1], 1024))
        q, v = [], []
        for start in range(0, len(scenes), size):
            rows = slice(start, start + size)
            state = self.encoder.state(view.rows(rows))
            action = self.encoder.action(view.rows(rows), state, *split_action(vectors[rows]))
            q.append(self.networks.q(state[:, None].expand(-1, action.shape[1], -1), action))
            v.append(self.networks.v(state))
        return torch.cat(q).double().numpy(), torch.cat(v).double().numpy()

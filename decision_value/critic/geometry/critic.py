"""The geometry critic, behind the `Critic` protocol."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from decision_value.critic.actions import Actions, Values
from decision_value.critic.geometry.encoder import FEATURE_NAMES, GeometryEncoder
from decision_value.critic.geometry.examples import Examples
from decision_value.critic.geometry.keeping import fit_keeping
from decision_value.critic.geometry.levelling import level
from decision_value.critic.geometry.losses import geometry_losses
from decision_value.critic.geometry.network import ActionBody, ActorBody, Parts, StateBody
from decision_value.critic.geometry.propensity import PropensityModel, fit_propensities
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.networks import ValueNetworks
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.xg import XG_FEATURES, ShotModel
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan, helper_plan
from decision_value.training.threads import threads

WEIGHT_DECAY = 0.5
TARGET_UPDATE_RATE = 0.02
TRACE = 0.7  # λ: the chance that a target looks one decision further along its episode before it bootstraps
UNITS = {"goals": 0.05, "thesis": 0.5}  # about the size of a value, which brings the losses near 1
_ACTIONS_AT_ONCE = 2048


class GeometryCritic(nn.Module):
    """An ensemble that gives each value's parts as corrections to rough ones, from xT, xG and the chance of keeping."""

    feature_names: tuple[str, ...] = (*FEATURE_NAMES, *(f"xg_{name}" for name in XG_FEATURES))
    options_considered: int | None = 14  # the rest are next to never chosen

    def __init__(self, settings: ModelSettings, shots: ShotModel) -> None:
        super().__init__()
        self.settings, self.threat = settings, shots.threat
        self.encoder = GeometryEncoder(shots.requires_grad_(False), settings.use_frame)
        self.propensity = PropensityModel()
        self.networks = ValueNetworks.blank(settings, self._body)

    def _body(self, with_action: bool) -> ActionBody | StateBody:
        kind = ActionBody if with_action else StateBody
        return kind(self.settings.hidden, self.settings.reward == "goals", UNITS[self.settings.reward])

    @property
    def _action_bodies(self) -> list[ActionBody]:
        return [module for module in self.networks.modules() if isinstance(module, ActionBody)]

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        from decision_value.critic.d3rlpy_glue import OfflineLearner  # d3rlpy takes seconds to import

        random, short = np.random.default_rng(self.settings.seed), helper_plan(self.settings)
        logged, held = Examples.of(train, random), Examples.of(validation, random)
        shown = logged.with_hidden(random)
        judged = [
            np.concatenate([match.rewards["judged"].to_numpy() for match in part]) for part in (train, validation)
        ]
        with threads():
            self.to(device)
            fit_keeping(self.encoder, shown, held, short)
            self.encoder.requires_grad_(False)
            fit_propensities(self.propensity, self.encoder, logged, held, judged, short)
            buffer = GeometryBuffer(self.encoder, shown)
            learner = OfflineLearner(
                self.settings,
                buffer,
                device,
                make_body=self._body,
                make_actor_body=lambda _: ActorBody(),
                unit=UNITS[self.settings.reward],
                weight_decay=WEIGHT_DECAY,
                target_update_rate=TARGET_UPDATE_RATE,
                trace=TRACE,
            )
            self.networks = learner.networks
            for head in (*self.networks.critics, self.networks.value):  # a body gives the value itself
                nn.init.ones_(head.last.weight)
                nn.init.zeros_(head.last.bias)
                head.last.requires_grad_(False)
            losses = geometry_losses(buffer, self._action_bodies)
            held_buffer = GeometryBuffer(self.encoder, held)
            curves = learner.fit(held_buffer, plan, losses)
            if self.settings.reward == "goals" and self.settings.expectile == 0.5:  # else Q is no mean return
                level(self.networks, [buffer, held_buffer], device)
        self.cpu()
        return curves

    def _batches(self, scenes: Scenes, actions: Actions) -> Iterator[tuple]:
        view, tensors = self.encoder.view(scenes), actions.tensors()
        states = torch.cat(
            [self.encoder.state(view.rows(slice(i, i + 1024))) for i in range(0, max(len(scenes), 1), 1024)]
        )
        size = max(1, _ACTIONS_AT_ONCE // actions.types.shape[1])
        for start in range(0, max(len(scenes), 1), size):
            rows = slice(start, start + size)
            yield view.rows(rows), states[rows], tensors.rows(rows)

    @torch.no_grad()
    def values(self, scenes: Scenes, actions: Actions) -> Values:
        found, state_values = [], []
        for view, state, asked in self._batches(scenes, actions):
            action = self.encoder.action(view, state, asked)
            of_bodies = [body.parts(state[:, None], action) for body in self._action_bodies]
            found.append([torch.cat(part, dim=-1) for part in zip(*of_bodies, strict=True)])
            state_values.append(self.networks.v(state))
        members = Parts(*(torch.cat(part).double() for part in zip(*found, strict=True)))
        mean = members.mean()
        answers = mean.value(), *mean, members.value(), torch.cat(state_values).double()
        return Values(*(answer.numpy() for answer in answers))

    @torch.no_grad()
    def propensities(self, scenes: Scenes, offered: Actions, is_open: Array) -> Array:
        # Only the open options are scored, so they are moved to the front.
        order = np.argsort(~is_open, axis=1, kind="stable")[:, : max(is_open.sum(axis=1).max(initial=0), 1)]
        batches = self._batches(scenes, offered.columns(order))
        scores = torch.cat(
            [self.propensity(state, self.encoder.describe(view, asked)[0]) for view, state, asked in batches]
        )
        in_order = torch.tensor(np.take_along_axis(is_open, order, axis=1))
        propensity = np.zeros(is_open.shape)
        np.put_along_axis(
            propensity, order, (scores.masked_fill(~in_order, -1e9).softmax(-1) * in_order).numpy(), axis=1
        )
        return propensity

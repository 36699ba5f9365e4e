"""The geometry critic, behind the `Critic` protocol."""

import numpy as np
import torch
from torch import Tensor, nn

from decision_value import deferred, pitch
from decision_value.critic.actions import Actions, ValuedOptions, Values
from decision_value.critic.geometry.encoder import ACTION_NAMES, STATE_NAMES, Described, GeometryEncoder
from decision_value.critic.geometry.examples import Examples
from decision_value.critic.geometry.keeping import fit_keeping
from decision_value.critic.geometry.losses import geometry_losses
from decision_value.critic.geometry.network import ActionBody, ActorBody, Parts, StateBody
from decision_value.critic.geometry.propensity import PropensityModel, fit_propensities
from decision_value.critic.geometry.replay_buffer import GeometryBuffer
from decision_value.critic.networks import MakeBody, ValueNetworks
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.view import SceneTensors
from decision_value.critic.xg import XG_FEATURES, ShotModel
from decision_value.football.actions import SHOT
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan, helper_plan
from decision_value.training.threads import threads

WEIGHT_DECAY = 3.0
DECAY_FALLS_FROM = 80_000  # decisions; with more, the data needs less holding to the rough values
TARGET_UPDATE_RATE = 0.02
TRACE = 0.7  # λ: the chance that a target looks one decision further along its episode before it bootstraps
UNITS = {"goals": 0.05, "thesis": 0.5}  # about the size of a value, which brings the losses near 1
_ACTIONS_AT_ONCE, _SCENES_AT_ONCE = 3072, 3072


class GeometryCritic(nn.Module):
    """An ensemble that values an action by its chance of keeping the ball, and the moment that follows either way."""

    feature_names: tuple[str, ...] = (*STATE_NAMES, *ACTION_NAMES, *(f"xg_{name}" for name in XG_FEATURES))
    options_considered: int | None = 14  # the rest are next to never chosen

    def __init__(self, settings: ModelSettings, shots: ShotModel) -> None:
        super().__init__()
        self.settings, self.threat = settings, shots.threat
        self.encoder = GeometryEncoder(shots.requires_grad_(False), settings.use_frame)
        self.propensity = PropensityModel()
        self.networks = ValueNetworks.blank(settings, self._new_bodies())

    @property
    def reads_frames(self) -> bool:
        return self.encoder.reads_frames

    def _new_bodies(self, device: str = "cpu") -> MakeBody:
        """Makes one V, and any number of Qs that read it."""
        form = self.settings.hidden, self.settings.reward == "goals", UNITS[self.settings.reward]
        value = StateBody(*form).to(device)
        return lambda with_action: ActionBody(*form, value) if with_action else value

    @property
    def _action_bodies(self) -> list[ActionBody]:
        return [module for module in self.networks.modules() if isinstance(module, ActionBody)]

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        random, short = np.random.default_rng(self.settings.seed), helper_plan(self.settings)
        logged, held = Examples.of(train, random), Examples.of(validation, random)
        judged = [
            np.concatenate([match.rewards["judged"].to_numpy() for match in part]) for part in (train, validation)
        ]
        with threads():
            self.to(device)
            buffer = GeometryBuffer(self.encoder, logged.with_hidden(random))
            buffer.standardise()
            held_buffer = GeometryBuffer(self.encoder, held)
            fit_keeping(buffer, held_buffer, short)
            self.encoder.requires_grad_(False)
            buffer.set_keep()
            held_buffer.set_keep()
            fit_propensities(self.propensity, self.encoder, logged, held, judged, short)
            learner = deferred.OfflineLearner(
                self.settings,
                buffer,
                device,
                make_body=self._new_bodies(device),
                make_actor_body=lambda _: ActorBody(),
                unit=UNITS[self.settings.reward],
                weight_decay=WEIGHT_DECAY * min(1, DECAY_FALLS_FROM / len(logged.kept)),
                target_update_rate=TARGET_UPDATE_RATE,
                trace=TRACE,
            )
            self.networks = learner.networks
            for head in (*self.networks.critics, self.networks.value):  # a body gives the value itself
                nn.init.ones_(head.last.weight)
                nn.init.zeros_(head.last.bias)
                head.last.requires_grad_(False)
            losses = geometry_losses(buffer, self._action_bodies, learner.is_iql, learner.shares_value)
            curves = learner.fit(held_buffer, plan, losses)
        self.cpu()
        return curves

    def _states(self, view: SceneTensors) -> Tensor:
        starts = range(0, max(len(view.ball), 1), _SCENES_AT_ONCE)
        return torch.cat([self.encoder.state(view.rows(slice(i, i + _SCENES_AT_ONCE))) for i in starts])

    def _parts(self, states: Tensor, actions: Tensor) -> Parts:
        """Every member's, from (N, ...) states and (N, K, ...) actions as the encoder has `read` them."""
        actions = self.encoder.with_keep(states[:, None], actions)
        of_bodies = [body.parts(states[:, None], actions) for body in self._action_bodies]
        return Parts(*(torch.cat(part, dim=-1) for part in zip(*of_bodies, strict=True)))

    def _state_values(self, view: SceneTensors, states: Tensor) -> Tensor:
        """V. A penalty has one option, and is worth just that."""
        values, rows = self.networks.v(states), view.named_context()["penalty"][:, 0].nonzero()[:, 0]
        if len(rows):
            shots = Actions.imagined(np.full((len(rows), 1), SHOT), np.tile(pitch.GOAL, (len(rows), 1, 1)))
            parts = self._parts(states[rows], self.encoder.read(view.rows(rows), shots.tensors()))
            values[rows] = parts.mean().value()[:, 0]
        return values

    def _answer(self, view: SceneTensors, states: Tensor, batches: list[Parts]) -> Values:
        members = Parts(*(torch.cat(part).double() for part in zip(*batches, strict=True)))
        mean = members.mean()
        answers = mean.value(), *mean, members.value(), self._state_values(view, states).double()
        return Values(*(answer.numpy() for answer in answers))

    @torch.inference_mode()
    def values(self, scenes: Scenes, actions: Actions) -> Values:
        view, asked = self.encoder.view(scenes), actions.tensors()
        states, size = self._states(view), max(1, _ACTIONS_AT_ONCE // actions.types.shape[1])
        batches = [slice(start, start + size) for start in range(0, max(len(scenes), 1), size)]
        read = (self.encoder.read(view.rows(rows), asked.rows(rows)) for rows in batches)
        return self._answer(view, states, [self._parts(states[rows], next(read)) for rows in batches])

    @torch.inference_mode()
    def value_options(self, scenes: Scenes, offered: Actions, is_open: Array, count: int | None) -> ValuedOptions:
        # Only open options are read, so they go to the front, and scenes with about as many go together.
        count, counts = min(count or is_open.shape[1], is_open.shape[1]), is_open.sum(axis=1)
        by_count, open_first = np.argsort(counts, kind="stable"), np.argsort(~is_open, axis=1, kind="stable")
        view = self.encoder.view(scenes[by_count])
        states, asked = self._states(view), offered.columns(open_first).rows(by_count).tensors()
        chosen, propensities, parts, size = [], [], [], _ACTIONS_AT_ONCE // 24
        for start in range(0, max(len(scenes), 1), size):
            rows = slice(start, start + size)
            own = torch.tensor(counts[by_count[rows]])[:, None]
            width = max(count, int(own.numpy().max(initial=0)))
            shown, actions = view.rows(rows), asked.rows((rows, slice(width)))
            described = self.encoder.describe(shown, actions)
            really_open = torch.arange(width) < own
            scores = self.propensity(states[rows], described.features)
            propensity = (scores.masked_fill(~really_open, -1e9).softmax(-1) * really_open).double().numpy()
            likeliest = np.argsort(-propensity.round(6), axis=1, kind="stable")[:, :count]
            chosen.append(likeliest)
            propensities.append(np.take_along_axis(propensity, likeliest, axis=1))
            pick = torch.arange(len(likeliest))[:, None], torch.tensor(likeliest)
            read = self.encoder.read(shown, actions.rows(pick), Described(*(part[pick] for part in described)))
            parts.append(self._parts(states[rows], read))
        back = by_count.argsort()
        columns = np.take_along_axis(open_first, np.concatenate(chosen)[back], axis=1)
        values = self._answer(view, states, parts).rows(back)
        return ValuedOptions(offered.columns(columns), np.concatenate(propensities)[back], values)

"""The thesis's critic, behind the `Critic` protocol."""

from functools import partial

import numpy as np
import torch
from torch import nn

from decision_value import deferred
from decision_value.critic.actions import Actions, ValuedOptions, Values
from decision_value.critic.networks import ValueNetworks
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.raster.images import Images
from decision_value.critic.raster.network import RasterBody, has_fast_bfloat16
from decision_value.critic.raster.replay_buffer import RasterBuffer
from decision_value.critic.replay_buffer import Transitions
from decision_value.critic.xg import ShotModel
from decision_value.football.actions import TYPES, action_vector
from decision_value.football.rasters import CHANNELS, rasterise
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array
from decision_value.settings import ModelSettings
from decision_value.training.checkpoints import Metrics
from decision_value.training.loop import TrainingPlan

UNITS = {"goals": 0.05, "thesis": 1.0}  # the thesis does not scale its reward; ours would be lost in Adam's noise
_ACTIONS_AT_ONCE = 4096


class RasterCritic(nn.Module):
    """Q and V from the four-channel image and the action vector (section 4.2)."""

    feature_names: tuple[str, ...] = (*CHANNELS, *(f"is_{name}" for name in TYPES), "aim_x", "aim_y")
    options_considered: int | None = None
    reads_frames = True

    def __init__(self, settings: ModelSettings, shots: ShotModel) -> None:
        super().__init__()
        self.settings, self.threat = settings, shots.threat
        self.networks = ValueNetworks.blank(settings, RasterBody)

    def fit(
        self, train: list[TrainingMatch], validation: list[TrainingMatch], plan: TrainingPlan, device: str
    ) -> list[Metrics]:
        def buffer(matches: list[TrainingMatch]) -> RasterBuffer:
            return RasterBuffer([(match.rasters, Transitions.of(match.rewards)) for match in matches], device)

        body, unit = partial(RasterBody, bfloat16=has_fast_bfloat16(device)), UNITS[self.settings.reward]
        learner = deferred.OfflineLearner(self.settings, buffer(train), device, body, body, unit, wide_bodies=True)
        curves = learner.fit(buffer(validation), plan)
        self.networks.load_state_dict(learner.networks.state_dict())
        return curves

    @torch.no_grad()
    def values(self, scenes: Scenes, actions: Actions) -> Values:
        """The thesis's critic has no parts, reads no manner, and is one network."""
        types, aims, _ = actions
        vectors = torch.tensor(action_vector(types, aims))
        size = max(1, min(_ACTIONS_AT_ONCE // types.shape[1], 128))
        q, v = [], []
        for start in range(0, max(len(scenes), 1), size):
            images = Images.of(rasterise(scenes[start : start + size]))
            q.append(self.networks.q(images, vectors[start : start + size]))
            v.append(self.networks.v(images))
        dv = torch.cat(q).double().numpy()
        unknown = np.full_like(dv, np.nan)
        return Values(dv, unknown, unknown, unknown, dv[..., None], torch.cat(v).double().numpy())

    def value_options(self, scenes: Scenes, offered: Actions, is_open: Array, count: int | None) -> ValuedOptions:
        """The thesis has no model of what players choose, so every open option is as likely."""
        columns = np.argsort(~is_open, axis=1, kind="stable")[:, :count]
        actions, propensity = offered.columns(columns), is_open / np.maximum(is_open.sum(axis=1, keepdims=True), 1)
        return ValuedOptions(actions, np.take_along_axis(propensity, columns, axis=1), self.values(scenes, actions))

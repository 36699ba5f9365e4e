"""A trained critic: the value of any action in any scene. Needs neither d3rlpy nor the training data."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from decision_value.football.actions import action_vector
from decision_value.football.rasters import rasterise
from decision_value.football.scenes import Scenes
from decision_value.learning.banks import split_action
from decision_value.learning.encoder import GeometryEncoder
from decision_value.learning.networks import ValueNetworks
from decision_value.learning.support import options
from decision_value.learning.threat import Threat
from decision_value.pitch import Array
from decision_value.settings import ModelSettings

_ACTIONS_AT_ONCE = 4096


class Judgement(NamedTuple):
    """Per decision: Q of the choice, V, and the best of the choice and its options."""

    dv: Array
    state_value: Array
    best_type: Array
    best_aim: Array
    best_dv: Array


class Critic(nn.Module):
    def __init__(self, settings: ModelSettings, threat: Threat) -> None:
        super().__init__()
        self.threat = threat
        self.encoder = GeometryEncoder(threat, settings.use_frame) if settings.encoder == "geometry" else None
        self.networks = ValueNetworks.blank(settings)

    @torch.no_grad()
    def values(self, scenes: Scenes, types: Array, aims: Array) -> tuple[Array, Array]:
        """Q(s, a) for (N, K) types with (N, K, 2) aims, and (N,) V(s), in the reward's units."""
        device = self.threat.grid.device
        vectors = torch.tensor(action_vector(types, aims), device=device)
        size = max(1, min(_ACTIONS_AT_ONCE // types.shape[1], 1024 if self.encoder else 128))
        view = self.encoder.view(scenes) if self.encoder else None
        q, v = [], []
        for rows in (slice(start, start + size) for start in range(0, len(scenes), size)):
            if self.encoder and view:
                state = self.encoder.state(view.rows(rows))
                action = self.encoder.action(view.rows(rows), state, *split_action(vectors[rows]))
                q.append(self.networks.q(state[:, None].expand(-1, action.shape[1], -1), action))
            else:
                state = torch.tensor(rasterise(scenes[rows]), device=device)
                q.append(self.networks.q(state[:, None], vectors[rows]))
            v.append(self.networks.v(state))
        return torch.cat(q).cpu().numpy().astype(float), torch.cat(v).cpu().numpy().astype(float)

    def judge(self, scenes: Scenes, types: Array, aims: Array) -> Judgement:
        """Value (N,) choices against every option that was open."""
        other_types, other_aims, open_ = options(scenes)
        types = np.column_stack([types, other_types])
        aims = np.concatenate([aims[:, None], other_aims], axis=1)
        q, v = self.values(scenes, types, aims)
        best = np.arange(len(q)), np.where(np.insert(open_, 0, True, axis=1), q, -np.inf).argmax(axis=1)
        return Judgement(q[:, 0], v, types[best], aims[best], q[best])

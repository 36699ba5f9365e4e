"""The geometry critic's replay buffer, which works each decision's features out once."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decision_value.critic.geometry.encoder import GeometryEncoder
from decision_value.critic.replay_buffer import Transitions, split_action
from decision_value.critic.view import SceneTensors
from decision_value.training.batches import random_rows


class GeometryBuffer:
    """A `ReplayBuffer` that holds every decision's features on the device."""

    def __init__(self, encoder: GeometryEncoder, view: SceneTensors, transitions: Transitions) -> None:
        self.encoder, self.view, self.transitions = encoder, view, transitions
        actions = torch.tensor(transitions.actions, device=view.ball.device)
        chunks = torch.arange(len(actions), device=actions.device).split(4096)
        with torch.no_grad():
            self._states = torch.cat([encoder.state(view.rows(rows)) for rows in chunks])
            self._logged = torch.cat([self.action(rows, actions[rows]) for rows in chunks])

    def state(self, rows: Tensor) -> Tensor:
        return self._states.index_select(0, rows)

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        kinds, aims = split_action(actions[:, None])
        return self.encoder.action(self.view.rows(rows), self.state(rows), kinds.clamp(0, 1), aims)[:, 0]

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._logged.index_select(0, rows)

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        return random_rows(len(self._states), size)(random, steps)

    def sweep(self) -> Iterator[Self]:
        yield self

"""The geometry critic's replay buffer, which works each decision's features out once."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decision_value.critic.features import ActionTensors
from decision_value.critic.geometry.encoder import GeometryEncoder
from decision_value.critic.geometry.examples import Examples, chunks
from decision_value.critic.replay_buffer import split_action
from decision_value.football.actions import ANY
from decision_value.training.batches import balanced_rows


class GeometryBuffer:
    """A `ReplayBuffer` that holds every decision's encoded rows on the device."""

    def __init__(self, encoder: GeometryEncoder, examples: Examples) -> None:
        self.encoder, self.transitions, self._seen = encoder, examples.transitions, examples.scenes.seen
        self.view, self.actions = examples.tensors(encoder)
        device = self.view.ball.device
        self.kept, self.xg, self.resample = (torch.tensor(part, device=device) for part in examples[3:])
        parts = chunks(len(self.transitions), device)
        with torch.no_grad():
            self._states = torch.cat([encoder.state(self.view.rows(rows)) for rows in parts])
            self._logged = torch.cat([self.encode(rows, self.actions.rows(rows)) for rows in parts])

    def encode(self, rows: Tensor, actions: ActionTensors) -> Tensor:
        return self.encoder.action(self.view.rows(rows), self.state(rows), actions)[:, 0]

    def state(self, rows: Tensor) -> Tensor:
        return self._states.index_select(0, rows)

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        kinds, aims = split_action(actions[:, None])
        return self.encode(rows, ActionTensors(kinds.clamp(0, 1), aims, torch.full_like(aims[..., 0], ANY)))

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._logged.index_select(0, rows)

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        return balanced_rows(self._seen, size)(random, steps)

    def sweep(self) -> Iterator[Self]:
        yield self

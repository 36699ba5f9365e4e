"""The geometry critic's replay buffer, which works each decision's features out once."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decision_value.critic.features import ActionTensors
from decision_value.critic.geometry.encoder import (
    ACTION_ROW,
    STATE_ROW,
    EncodedAction,
    EncodedState,
    GeometryEncoder,
    side_by_side,
)
from decision_value.critic.geometry.examples import Examples
from decision_value.critic.replay_buffer import split_action
from decision_value.critic.view import SceneTensors
from decision_value.football.actions import ANY
from decision_value.training.batches import balanced_rows

_CHUNK = 4096  # decisions that are encoded at a time


class GeometryBuffer:
    """A `ReplayBuffer` that holds every decision's encoded rows on the device, once `set_keep` has finished them."""

    @torch.no_grad()
    def __init__(self, encoder: GeometryEncoder, examples: Examples) -> None:
        self.encoder, self.examples, self.transitions = encoder, examples, examples.transitions
        count, self.device = len(examples.transitions), encoder.threat.grid.device
        self.kept, self.xg, self.resample = (
            torch.tensor(part, device=self.device) for part in (examples.kept, examples.xg, examples.resample)
        )
        self._states = torch.empty(count, STATE_ROW, device=self.device)
        self._logged = torch.empty(count, ACTION_ROW, device=self.device)
        for start in range(0, count, _CHUNK):
            view, actions = examples.tensors(encoder, np.arange(start, min(start + _CHUNK, count)))
            self._states[start : start + _CHUNK] = encoder.state(view)
            self._logged[start : start + _CHUNK] = encoder.read(view, actions)[:, 0]

    def standardise(self) -> None:
        """Fit the encoder's scales to these rows, which were made without any, and scale the rows."""
        states, actions = EncodedState.of(self._states).features, EncodedAction.of(self._logged)
        self.encoder.scale_state.fit(states)
        self.encoder.scale_action.fit(actions.features)
        for scale, features in (
            (self.encoder.scale_state, states),
            (self.encoder.scale_state, EncodedState.of(actions.next_states).features),
            (self.encoder.scale_action, actions.features),
        ):
            for part in features.split(_CHUNK):
                part.copy_(scale(part))

    @torch.no_grad()
    def set_keep(self) -> None:
        """Put in the chances of keeping the ball, now that the encoder has learned them."""
        for states, actions in zip(self._states.split(_CHUNK), self._logged.split(_CHUNK), strict=True):
            actions.copy_(self.encoder.with_keep(states, actions))

    def keep_inputs(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """What `Keeping` takes."""
        action = EncodedAction.of(self.logged_action(rows))
        return side_by_side(self.state(rows), action.features), action.control

    @cached_property
    def _view(self) -> SceneTensors:
        """Every scene, which IQL never needs: it asks about logged actions alone."""
        return self.examples.tensors(self.encoder, np.arange(len(self.transitions)))[0]

    def state(self, rows: Tensor) -> Tensor:
        return self._states.index_select(0, rows)

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        kinds, aims = split_action(actions[:, None])
        asked = ActionTensors(kinds.clamp(0, 1), aims, torch.full_like(aims[..., 0], ANY))
        return self.encoder.action(self._view.rows(rows), self.state(rows), asked)[:, 0]

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._logged.index_select(0, rows)

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        return balanced_rows(self.examples.seen, size)(random, steps)

    def sweep(self) -> Iterator[Self]:
        yield self

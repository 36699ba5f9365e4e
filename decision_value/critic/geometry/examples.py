"""The logged decisions that the geometry critic learns from, each also shown as it may be asked about."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from decision_value.critic.actions import Actions
from decision_value.critic.features import ActionTensors
from decision_value.critic.geometry.encoder import MEMBERS, GeometryEncoder
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.replay_buffer import Transitions
from decision_value.critic.view import SceneTensors
from decision_value.football.actions import ANY
from decision_value.football.scenes import Scenes
from decision_value.pitch import Array

HIDDEN_SHARE = 0.3  # of the decisions are shown again without their frame, and as many without their manner


class Examples(NamedTuple):
    """One row per decision shown."""

    scenes: Scenes
    actions: Actions
    transitions: Transitions
    kept: Array
    xg: Array  # of a shot, and 0 for the rest
    resample: Array  # (N, MEMBERS), how much each member of an ensemble weighs the row's episode

    @classmethod
    def of(cls, matches: list[TrainingMatch], random: np.random.Generator) -> Self:
        table = pl.concat(match.rewards.with_columns(match=pl.lit(index)) for index, match in enumerate(matches))
        episode = table.select(pl.struct("match", "episode").rank("dense") - 1).to_series().to_numpy()
        return cls(
            Scenes.join([match.scenes() for match in matches]),
            Actions.played(table),
            Transitions.join([Transitions.of(match.rewards) for match in matches]),
            table["kept"].to_numpy().astype(np.float32),
            table["xg"].fill_null(0).to_numpy().astype(np.float32),
            # A Bayesian bootstrap, scaled so that the members together weigh every episode alike.
            (MEMBERS * random.dirichlet(np.ones(MEMBERS), episode.max() + 1)).astype(np.float32)[episode],
        )

    def with_hidden(self, random: np.random.Generator) -> Self:
        """Add copies without the frame, so that one model values every view, and without the manner, for options."""
        count = len(self.kept)
        unframed = np.flatnonzero(self.scenes.seen & (random.random(count) < HIDDEN_SHARE))
        unsaid = np.flatnonzero((self.actions.manners[:, 0] != ANY) & (random.random(count) < HIDDEN_SHARE))
        rows = np.concatenate([np.arange(count), unframed, unsaid])
        actions = self.actions.rows(rows)
        actions.manners[len(rows) - len(unsaid) :] = ANY
        scenes = Scenes.join([self.scenes, self.scenes[unframed].without_frame(), self.scenes[unsaid]])
        return type(self)(scenes, actions, self.transitions[rows], self.kept[rows], self.xg[rows], self.resample[rows])

    def tensors(self, encoder: GeometryEncoder) -> tuple[SceneTensors, ActionTensors]:
        view = encoder.view(self.scenes)
        return view, self.actions.tensors(view.ball.device)


def chunks(count: int, device: torch.device, size: int = 4096) -> tuple[Tensor, ...]:
    return torch.arange(count, device=device).split(size)

"""The logged decisions that the geometry critic learns from, each also shown as it may be asked about."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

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


class LoggedScenes:
    """Many matches' scenes. Of one without a frame only the ball and the context are held, a tenth of the memory."""

    def __init__(self, matches: list[TrainingMatch]) -> None:
        parts = [(own.seen, own.ball, own.context, own[own.seen]) for own in (match.scenes() for match in matches)]
        seen, ball, context, framed = zip(*parts, strict=True)
        self.seen, self.ball, self._context = np.concatenate(seen), np.concatenate(ball), np.concatenate(context)
        self._framed, self._framed_row = Scenes.join(list(framed)), self.seen.cumsum() - 1

    def shown(self, rows: Array, with_frame: Array) -> Scenes:
        """These rows' scenes. Only those that were seen can be shown with their frame."""
        bare = rows[~with_frame]
        unframed = Scenes.of(self.ball[bare], [], [], seen=np.zeros(len(bare)), context=self._context[bare])
        framed_first = Scenes.join([self._framed[self._framed_row[rows[with_frame]]], unframed])
        return framed_first[np.argsort(~with_frame, kind="stable").argsort()]

    def __getitem__(self, rows: Array) -> Scenes:
        return self.shown(rows, self.seen[rows])


class Examples(NamedTuple):
    """One row per decision shown."""

    scenes: LoggedScenes  # of the logged decisions, which are the first rows
    scene_row: Array  # each row's among them
    seen: Array  # whether it has a frame, and is shown with it
    actions: Actions
    transitions: Transitions
    kept: Array
    xg: Array  # of a shot, and 0 for the rest
    resample: Array  # (N, MEMBERS), how much each member of an ensemble weighs the row's episode

    @classmethod
    def of(cls, matches: list[TrainingMatch], random: np.random.Generator) -> Self:
        table = pl.concat(match.rewards.with_columns(match=pl.lit(index)) for index, match in enumerate(matches))
        episode = table.select(pl.struct("match", "episode").rank("dense") - 1).to_series().to_numpy()
        scenes = LoggedScenes(matches)
        return cls(
            scenes,
            np.arange(len(table)),
            scenes.seen,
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
        seen = np.concatenate([self.seen, np.zeros(len(unframed), dtype=bool), self.seen[unsaid]])
        rest = self.transitions[rows], self.kept[rows], self.xg[rows], self.resample[rows]
        return type(self)(self.scenes, rows, seen, actions, *rest)

    def tensors(self, encoder: GeometryEncoder, rows: Array) -> tuple[SceneTensors, ActionTensors]:
        """These rows' scenes as they are shown, and their actions."""
        view = encoder.view(self.scenes.shown(self.scene_row[rows], self.seen[rows]))
        return view, self.actions.rows(rows).tensors(view.ball.device)

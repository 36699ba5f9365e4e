"""Scenes: where everyone stood at a batch of moments, from the acting team's side."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from decision_value import pitch
from decision_value.pitch import Array

NO_ACTION = -1
SLOTS = 14  # players kept per side, nearest the ball first
OFFSIDE_MARGIN = 0.5  # metres; frames are not exact, and level is onside
KEEPERS_PLACE = (pitch.LENGTH - 1.5, pitch.WIDTH / 2)
FULL_PITCH = np.array([[-1, -1], [106, -1], [106, 69], [-1, 69]], dtype=np.float32)

# What had just happened. None of it depends on how the decision itself turned out.
CONTEXT = {
    "high_ball": 0.0,  # the ball arrives in the air
    "header": 0.0,  # and is played at head height
    "after_carry": 0.0,  # the actor has just carried it
    "after_take_on": 0.0,
    "is_keeper": 0.0,
    "seconds_held": 10.0,  # since an opponent touched the ball, 30 at most
    "seconds_since_restart": 30.0,  # since the team's last set piece, 30 at most
    "progress": 0.0,  # metres gained towards goal over the team's last two actions
    "seconds_since_last": 1.5,  # since the previous action began, 10 at most
    "came_x": 0.0,  # unit vector from the previous action's start to the ball
    "came_y": 0.0,
}
CONTEXT_INDEX = {name: index for index, name in enumerate(CONTEXT)}


def rows_of_actions(stored: Array, wanted: Any) -> Array:
    """Where each of the `wanted` action ids stands among the `stored`. One that is not there is a KeyError."""
    row_of = {action_id: row for row, action_id in enumerate(stored.tolist())}
    return np.array([row_of[action_id] for action_id in np.asarray(wanted).tolist()], dtype=np.int64)


@dataclass(frozen=True)
class Scenes:
    """Arrays over N moments, in metres and seconds. NaN marks an empty slot or an unknown velocity."""

    action_id: Array  # (N,), whose scene each is; NO_ACTION for one that was typed or made up
    ball: Array  # (N, 2), also the actor's place
    mates: Array  # (N, SLOTS, 2), without the actor
    opponents: Array  # (N, SLOTS, 2)
    keeper: Array  # (N, 2), the opposing goalkeeper, who is also among `opponents`
    area: Array  # (N, corners, 2), the camera's view; the last corner repeats as padding
    mate_velocities: Array  # (N, SLOTS, 2)
    opponent_velocities: Array  # (N, SLOTS, 2)
    context: Array  # (N, len(CONTEXT))

    def __len__(self) -> int:
        return len(self.ball)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})

    def of_actions(self, action_ids: Any) -> Self:
        """The scenes of these actions of one match, in the order given."""
        return self[rows_of_actions(self.action_id, action_ids)]

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def of(cls, ball: Any, mates: Any, opponents: Any, **known: Any) -> Self:
        """Scenes from places alone, (N, 2) and (N, any number, 2). Whatever else is `known` replaces a default."""
        count = len(ball)
        unknown = np.full((count, SLOTS, 2), np.nan)
        arrays = {
            "ball": ball,
            "mates": mates,
            "opponents": opponents,
            "keeper": unknown[:, 0],
            "area": np.tile(FULL_PITCH, (count, 1, 1)),
            "mate_velocities": unknown,
            "opponent_velocities": unknown,
            "context": np.tile(list(CONTEXT.values()), (count, 1)),
        } | known
        for name in ("mates", "opponents", "mate_velocities", "opponent_velocities"):
            given = np.asarray(arrays[name])
            arrays[name] = np.concatenate([given, unknown], axis=1)[:, :SLOTS] if given.size else unknown
        floats = {name: np.array(array, dtype=np.float32) for name, array in arrays.items()}
        return cls(action_id=np.full(count, NO_ACTION), **floats)

    @classmethod
    def join(cls, batches: list[Self]) -> Self:
        corners = max(batch.area.shape[1] for batch in batches)
        padded = [
            replace(b, area=np.pad(b.area, ((0, 0), (0, corners - b.area.shape[1]), (0, 0)), "edge")) for b in batches
        ]
        return cls(**{f.name: np.concatenate([getattr(batch, f.name) for batch in padded]) for f in fields(cls)})

    def mirrored(self) -> Self:
        """Left and right swapped."""
        flip, shift = np.array([[1, -1], [0, pitch.WIDTH]], dtype=np.float32)
        arrays = {name: getattr(self, name) * flip + shift for name in ("ball", "mates", "opponents", "keeper", "area")}
        arrays |= {name: getattr(self, name) * flip for name in ("mate_velocities", "opponent_velocities")}
        context = self.context.copy()
        context[:, CONTEXT_INDEX["came_y"]] *= -1
        return replace(self, **arrays, context=context)

    def without_frame(self) -> Self:
        """What event data alone would show."""
        return self.of(self.ball, [], [], context=self.context)

    def with_opponent(self, places: Array) -> Self:
        """One more opponent at each of (N, 2) places that is not NaN. In a full scene the furthest makes room."""
        opponents, rows = self.opponents.copy(), np.flatnonzero(~np.isnan(places[:, 0]))
        free = np.isnan(opponents[rows, :, 0])
        opponents[rows, np.where(free.any(axis=1), free.argmax(axis=1), -1)] = places[rows]
        return replace(self, opponents=opponents)

    def with_keeper(self) -> Self:
        """An opposing goalkeeper whom the frame does not show stands on the goal line: unseen is not empty."""
        unseen = np.isnan(self.keeper)
        keeper = np.where(unseen, np.array(KEEPERS_PLACE, dtype=np.float32), self.keeper)
        return replace(self.with_opponent(np.where(unseen, keeper, np.nan)), keeper=keeper)

    def offside_line(self) -> Array:
        """(N,) x beyond which a team-mate is offside.

        A goalkeeper out of shot is taken to be behind the defence. Where no defender is visible, there is no line.
        """
        xs = np.sort(np.nan_to_num(self.opponents[..., 0], nan=-np.inf), axis=1)
        defender = np.where(np.isnan(self.keeper[:, 0]), xs[:, -1], xs[:, -2])
        line = np.maximum(np.maximum(defender, self.ball[:, 0]), pitch.LENGTH / 2)
        return np.where(np.isfinite(defender), line + OFFSIDE_MARGIN, 2 * pitch.LENGTH).astype(np.float32)

    def onside_mates(self) -> Array:
        """`mates`, with those who stand offside blanked out."""
        offside = self.mates[..., 0] > self.offside_line()[:, None]
        return np.where(offside[..., None], np.float32(np.nan), self.mates)

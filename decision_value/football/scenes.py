"""Scenes: where everyone stood at a batch of moments, from the acting team's side."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from decision_value import pitch
from decision_value.pitch import Array
from decision_value.rules import RULES

NOBODY = -1  # in place of an action's or a player's id
SLOTS = 14  # players kept per side, nearest the ball first
KEEPERS_PLACE = (pitch.LENGTH - 1.5, pitch.WIDTH / 2)
FULL_PITCH = np.array([[-1, -1], [106, -1], [106, 69], [-1, 69]], dtype=np.float32)

# The state of play as the decision comes. None of it belongs to the action, or depends on how that turned out.
CONTEXT = {
    "high_ball": 0.0,  # the ball arrives in the air
    "after_carry": 0.0,  # the actor has just carried it
    "after_take_on": 0.0,
    "is_keeper": 0.0,
    "seconds_held": 10.0,  # since an opponent touched the ball, 30 at most
    "spell_actions": 6.0,  # how many the team has had in a row before this one
    "spell_speed": 0.0,  # m/s towards goal over its last five
    "seconds_since_restart": 30.0,  # since the team's last set piece, 30 at most
    "progress": 0.0,  # metres gained towards goal over the team's last two actions
    "seconds_since_last": 1.5,  # since the previous action began, 10 at most
    "came_x": 0.0,  # unit vector from the previous action's start to the ball
    "came_y": 0.0,
    "kick_off": 0.0,  # 1 for the restart that this is, if any
    "throw_in": 0.0,
    "goal_kick": 0.0,
    "corner": 0.0,
    "free_kick": 0.0,
    "penalty": 0.0,
    "contested": 0.0,  # the actor is in a duel for it in the air
    "goal_difference": 0.0,  # his team's lead
    "minute": 30.0,  # on the match clock
}
CONTEXT_INDEX = {name: index for index, name in enumerate(CONTEXT)}
NO_OFFSIDE = ("throw_in", "goal_kick", "corner")  # Law 11


def rows_of_actions(stored: Array, wanted: Any) -> Array:
    """Where each of the `wanted` action ids stands among the `stored`. One that is not there is a KeyError."""
    row_of = {action_id: row for row, action_id in enumerate(stored.tolist())}
    return np.array([row_of[action_id] for action_id in np.asarray(wanted).tolist()], dtype=np.int64)


def nearest_first(players: Array, ball: Array) -> tuple[Array, Array]:
    """The `SLOTS` nearest of (N, P, 2) players, so that their order in a file changes nothing; and which they were."""
    distance = np.nan_to_num(pitch.length_of(players - ball[:, None]), nan=np.inf)
    order = np.argsort(distance, axis=1, kind="stable")[:, :SLOTS]
    return np.take_along_axis(players, order[..., None], axis=1), order


@dataclass(frozen=True)
class Scenes:
    """Arrays over N moments, in metres and seconds. NaN marks an empty slot or an unknown velocity."""

    action_id: Array  # (N,), whose scene each is; NOBODY for one that was typed or made up
    seen: Array  # (N,), False where only the event is known, so that empty slots say nothing
    empty_goal: Array  # (N,), True where the opposing keeper is known to be absent, and not merely unseen
    ball: Array  # (N, 2), also the actor's place
    mates: Array  # (N, SLOTS, 2), without the actor
    opponents: Array  # (N, SLOTS, 2)
    keeper: Array  # (N, 2), the opposing goalkeeper, who is also among `opponents`
    area: Array  # (N, corners, 2), the camera's view; the last corner repeats as padding
    mate_velocities: Array  # (N, SLOTS, 2)
    opponent_velocities: Array  # (N, SLOTS, 2)
    mate_ids: Array  # (N, SLOTS), where tracking names them; else NOBODY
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
        unknown = np.full((count, SLOTS, 2), np.nan, dtype=np.float32)
        defaults = {
            "action_id": np.full(count, NOBODY, dtype=np.int64),
            "seen": np.ones(count, dtype=bool),
            "empty_goal": np.zeros(count, dtype=bool),
            "ball": unknown[:, 0],
            "keeper": unknown[:, 0],
            "area": np.tile(FULL_PITCH, (count, 1, 1)),
            "context": np.tile(np.array(list(CONTEXT.values()), dtype=np.float32), (count, 1)),
        }
        per_slot = dict.fromkeys(["mates", "opponents", "mate_velocities", "opponent_velocities"], unknown)
        per_slot["mate_ids"] = np.full((count, SLOTS), NOBODY, dtype=np.int64)
        given = {"ball": ball, "mates": mates, "opponents": opponents} | known
        arrays = {name: np.array(given.get(name, default), dtype=default.dtype) for name, default in defaults.items()}
        for name, empty in per_slot.items():
            values = np.asarray(given.get(name, []), dtype=empty.dtype)
            arrays[name] = np.concatenate([values, empty], axis=1)[:, :SLOTS] if values.size else empty.copy()
        return cls(**arrays)

    @classmethod
    def none(cls) -> Self:
        return cls.of(np.empty((0, 2)), [], [])

    @classmethod
    def join(cls, batches: list[Self]) -> Self:
        corners = max(batch.area.shape[1] for batch in batches)
        padded = [
            replace(b, area=np.pad(b.area, ((0, 0), (0, corners - b.area.shape[1]), (0, 0)), "edge")) for b in batches
        ]
        return cls(**{f.name: np.concatenate([getattr(batch, f.name) for batch in padded]) for f in fields(cls)})

    def flag(self, *names: str) -> Array:
        """(N,) whether any of these entries of the context is set."""
        return self.context[:, [CONTEXT_INDEX[name] for name in names]].any(axis=1)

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
        return self.of(self.ball, [], [], action_id=self.action_id, seen=np.zeros(len(self)), context=self.context)

    def with_opponent(self, places: Array) -> Self:
        """One more opponent at each of (N, 2) places that is not NaN. In a full scene the furthest makes room."""
        opponents, velocities = self.opponents.copy(), self.opponent_velocities.copy()
        rows = np.flatnonzero(~np.isnan(places[:, 0]))
        free = np.isnan(opponents[rows, :, 0])
        slots = np.where(free.any(axis=1), free.argmax(axis=1), -1)
        opponents[rows, slots], velocities[rows, slots] = places[rows], np.nan
        return replace(self, opponents=opponents, opponent_velocities=velocities)

    def without_keeper_beyond(self, metres: float) -> Self:
        """A keeper who is further from the ball counts as unseen, as he nearly always is in a 360 frame."""
        far = (pitch.length_of(self.keeper - self.ball) > metres)[:, None]
        opponents = np.where(far[:, None], self.outfield_opponents(), self.opponents)
        return replace(self, keeper=np.where(far, np.float32(np.nan), self.keeper), opponents=opponents)

    def in_play(self) -> Self:
        """The scenes as a critic reads them: nobody beyond `RULES.horizon`, and an unseen keeper on the goal line."""

        def near(players: Array, ball: Array) -> Array:
            return np.where(pitch.length_of(players - ball)[..., None] > RULES.horizon, np.float32(np.nan), players)

        keeper = near(self.keeper, self.ball)
        unseen = np.isnan(keeper) & ~self.empty_goal[:, None]
        keeper = np.where(unseen, np.array(KEEPERS_PLACE, dtype=np.float32), keeper)
        mates, opponents = (near(side, self.ball[:, None]) for side in (self.mates, self.opponents))
        nearby = replace(self, mates=mates, opponents=opponents, keeper=keeper)
        return nearby.with_opponent(np.where(unseen, keeper, np.nan))

    def outfield_opponents(self) -> Array:
        """`opponents`, with the keeper blanked out."""
        is_keeper = (self.opponents == self.keeper[:, None]).all(axis=-1)
        is_keeper &= is_keeper.cumsum(axis=1) == 1  # a defender may stand on the very same spot
        return np.where(is_keeper[..., None], np.float32(np.nan), self.opponents)

    def offside_line(self) -> Array:
        """(N,) x beyond which a team-mate is offside.

        A goalkeeper out of shot is taken to be behind the defence. Where no defender is visible there is no line, nor
        is there from a throw-in, a goal kick or a corner.
        """
        xs = np.sort(np.nan_to_num(self.opponents[..., 0], nan=-np.inf), axis=1)
        defender = np.where(np.isnan(self.keeper[:, 0]) & ~self.empty_goal, xs[:, -1], xs[:, -2])
        line = np.maximum(np.maximum(defender, self.ball[:, 0]), pitch.LENGTH / 2) + RULES.offside_margin
        return np.where(np.isfinite(defender) & ~self.flag(*NO_OFFSIDE), line, 2 * pitch.LENGTH).astype(np.float32)

    def onside_mates(self) -> Array:
        """`mates`, with those who stand offside blanked out."""
        offside = self.mates[..., 0] > self.offside_line()[:, None]
        return np.where(offside[..., None], np.float32(np.nan), self.mates)

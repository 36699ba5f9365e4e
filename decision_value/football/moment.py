"""A moment: one scene that a person can read, type and edit."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from decision_value import pitch
from decision_value.errors import SettingsError
from decision_value.football.actions import Restart
from decision_value.football.scenes import CONTEXT, FULL_PITCH, SLOTS, Scenes
from decision_value.json_files import MAX_AREA_CORNERS, Coordinate, decode, read_limited

REACH = 3.0  # metres within which a place picks out a player
MARGIN = 15.0  # how far outside the lines a player may stand
_OPEN_PLAY = dict.fromkeys([restart.value for restart in Restart], 0.0)
Place = tuple[float, float]
Player = Annotated[tuple[Coordinate, ...], msgspec.Meta(min_length=2, max_length=4)]


def _is_in_place(restart: str | None, ball: Place) -> bool:
    """Whether the ball is about where the Laws put it for that restart."""
    x, wide = ball[0], abs(ball[1] - pitch.WIDTH / 2)
    return {
        "penalty": math.hypot(x - (pitch.LENGTH - 11), wide) <= 1.5,
        "kick_off": math.hypot(x - pitch.LENGTH / 2, wide) <= 3,
        "corner": math.hypot(x - pitch.LENGTH, wide - pitch.WIDTH / 2) <= 4,
        "throw_in": wide >= pitch.WIDTH / 2 - 3,
        "goal_kick": x <= 16.5,
    }.get(restart or "", True)


class Moment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Places in metres, attacking x = 105. A player is (x, y), or (x, y, vx, vy) with a velocity in m/s.

    The actor stands at `ball`. `keeper` is the opposing goalkeeper, who is not repeated among `opponents`. Without
    one he is taken to be unseen, and on his line, unless `empty_goal` says that he is gone.
    """

    ball: tuple[Coordinate, Coordinate]
    teammates: tuple[Player, ...] = ()
    opponents: tuple[Player, ...] = ()
    keeper: Player | None = None
    visible_area: Annotated[tuple[tuple[Coordinate, Coordinate], ...], msgspec.Meta(max_length=MAX_AREA_CORNERS)] = ()
    context: dict[str, Coordinate] = {}
    empty_goal: bool = False
    seen: bool = True  # False for a real moment that has no frame, where an empty pitch says nothing
    names: dict[str, tuple[Coordinate, Coordinate]] = {}  # where each team-mate stands whom tracking names
    decision: dict[str, Any] = {}  # its row of `decisions`, for a real moment

    def __post_init__(self) -> None:
        if len(self.ball) != 2 or not (0 <= self.ball[0] <= pitch.LENGTH and 0 <= self.ball[1] <= pitch.WIDTH):
            raise SettingsError(f"The ball at {tuple(self.ball)} is off the pitch, which is 105 by 68 metres.")
        if max(len(self.teammates), len(self.all_opponents)) > SLOTS:
            raise SettingsError(f"A scene holds at most {SLOTS} team-mates and {SLOTS} opponents.")
        for player in (*self.teammates, *self.all_opponents):
            if len(player) not in (2, 4) or not all(map(math.isfinite, player)):
                raise SettingsError(f"The player {tuple(player)} must be x, y or x, y, vx, vy.")
            if not self.decision and (np.abs(np.array(player[:2]) - pitch.SIZE / 2) > pitch.SIZE / 2 + MARGIN).any():
                raise SettingsError(
                    f"The player at {tuple(player[:2])} is far off the pitch, which is 105 by 68 metres."
                )
        if not self.seen and (self.teammates or self.all_opponents or self.empty_goal):
            raise SettingsError(
                "This moment has no frame, so nobody can be added to it: the other twenty players would be taken to be "
                "absent, not unknown. Type a whole scene instead."
            )
        if unknown := set(self.context) - set(CONTEXT):
            raise SettingsError(f"There is no context {min(unknown)!r}. There are: {', '.join(CONTEXT)}.")

    @property
    def all_opponents(self) -> tuple[Player, ...]:
        return (*self.opponents, self.keeper) if self.keeper is not None else tuple(self.opponents)

    @property
    def restart(self) -> str | None:
        """The restart that this is. A penalty that is typed off the spot is none."""
        kind = next((name for name in _OPEN_PLAY if self.context.get(name)), None)
        return kind if self.decision or kind != Restart.PENALTY or _is_in_place(kind, self.ball) else None

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """A scene typed as JSON."""
        try:
            return decode(read_limited(Path(path)), cls, str(path))
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None

    @classmethod
    def of(cls, scene: Scenes, decision: dict[str, Any], known_as: dict[int, str] | None = None) -> Self:
        mates = zip(scene.mate_ids[0].tolist(), scene.mates[0].tolist(), strict=True)
        names = {known_as[player]: (x, y) for player, (x, y) in mates if known_as and player in known_as}

        def players(places: pitch.Array, velocities: pitch.Array) -> list[Player]:
            rows = np.column_stack([places, velocities])[~np.isnan(places[:, 0])]
            return [tuple(row[~np.isnan(row)].tolist()) for row in rows]

        opponents = players(scene.opponents[0], scene.opponent_velocities[0])
        keeper = next((player for player in opponents if player[:2] == tuple(scene.keeper[0].tolist())), None)
        return cls(
            ball=tuple(scene.ball[0].tolist()),
            teammates=tuple(players(scene.mates[0], scene.mate_velocities[0])),
            opponents=tuple(player for player in opponents if player is not keeper),
            keeper=keeper,
            visible_area=tuple(dict.fromkeys(map(tuple, scene.area[0].tolist()))),
            context=dict(zip(CONTEXT, scene.context[0].tolist(), strict=True)),
            empty_goal=bool(scene.empty_goal[0]),
            seen=bool(scene.seen[0]),
            names=names,
            decision=decision,
        )

    def scene(self) -> Scenes:
        mates, opponents = (
            np.array([(*player, np.nan, np.nan)[:4] for player in side], dtype=float).reshape(1, -1, 4)
            for side in (self.teammates, self.all_opponents)
        )
        return Scenes.of(
            [self.ball],
            mates[..., :2],
            opponents[..., :2],
            mate_velocities=mates[..., 2:],
            opponent_velocities=opponents[..., 2:],
            keeper=[(np.nan, np.nan) if self.keeper is None else self.keeper[:2]],
            area=[self.visible_area if len(self.visible_area) > 2 else FULL_PITCH],
            context=[list((CONTEXT | self.context | ({} if self.restart else _OPEN_PLAY)).values())],
            empty_goal=[self.empty_goal and self.keeper is None],
            seen=[self.seen],
        )

    def mirrored(self) -> Self:
        """Left and right swapped."""
        flipped = {
            name: pitch.WIDTH - self.decision[name]
            for name in ("y", "end_y", "aim_y", "best_y")
            if self.decision.get(name) is not None
        }
        names = {name: (x, pitch.WIDTH - y) for name, (x, y) in self.names.items()}
        return replace(self.of(self.scene().mirrored(), self.decision | flipped), names=names)

    def name_at(self, place: Place, within: float) -> str | None:
        """The name of the team-mate nearest to a place, if he has one and stands where he stood."""
        mates = [player[:2] for player in self.teammates if math.dist(player[:2], place) <= within]
        nearest = min(mates, key=lambda mate: math.dist(mate, place), default=None)
        return next((name for name, at in self.names.items() if nearest and math.dist(at, nearest) < 0.02), None)

    def add_teammate(self, x: float, y: float) -> Self:
        return replace(self, teammates=(*self.teammates, (x, y)))

    def add_opponent(self, x: float, y: float) -> Self:
        return replace(self, opponents=(*self.opponents, (x, y)))

    def move(self, place: Place, to: Place) -> Self:
        """Move the player nearest to `place`, who may be the one on the ball."""
        others = (math.dist(player[:2], place) for player in (*self.teammates, *self.all_opponents))
        if math.dist(self.ball, place) < min(REACH, min(others, default=math.inf)):
            return self.with_ball(to)
        return self._swap(place, [tuple(to)])

    def with_ball(self, to: Place) -> Self:
        """Move the player on the ball. The aim of a real carry, take-on or clearance goes with him.

        A restart that is moved to where the Laws do not allow it becomes open play.
        """
        real = dict(self.decision)
        if real:
            if real["type"] not in ("pass", "shot"):
                aim = pitch.clip(np.array([real["aim_x"], real["aim_y"]]) + np.subtract(to, self.ball))
                real["aim_x"], real["aim_y"] = aim.tolist()
            real["x"], real["y"] = to
        if _is_in_place(self.restart, to):
            return replace(self, ball=tuple(to), decision=real)
        real |= {"restart": None} if real else {}
        return replace(self, ball=tuple(to), context=self.context | _OPEN_PLAY, decision=real)

    def remove(self, place: Place) -> Self:
        """Take away the player nearest to `place`. If that is the keeper, the goal is empty."""
        fewer = self._swap(place, [])
        return replace(fewer, empty_goal=self.empty_goal or fewer.keeper != self.keeper)

    def _swap(self, place: Place, new: list[Player]) -> Self:
        sides = {
            "teammates": self.teammates,
            "opponents": self.opponents,
            "keeper": self.all_opponents[len(self.opponents) :],
        }
        found = [(math.dist(player[:2], place), side, i) for side in sides for i, player in enumerate(sides[side])]
        distance, side, index = min(found, default=(math.inf, "", 0))
        if not distance <= REACH:
            raise SettingsError(f"No team-mate or opponent stands within {REACH:g} m of {tuple(place)}.")
        players = (*sides[side][:index], *new, *sides[side][index + 1 :])
        return replace(self, **{side: next(iter(players), None) if side == "keeper" else players})

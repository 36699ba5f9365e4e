"""360 frames, joined to their events and repaired until they agree with them. Repairs are made in StatsBomb's units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.scenes import FULL_PITCH, Scenes, nearest_first
from decision_value.pitch import Array
from decision_value.providers.statsbomb.schema import Frame
from decision_value.providers.statsbomb.units import SIZE, to_metres

MAX_SHIFT = 15.0  # an older release displaces whole frames, actor included, by up to about this
ROTATED_TOLERANCE = 5.7  # a rotated frame is the opponent's, taken at their own event, so its actor is a little off
SAME_PLAYER = 1.15  # a second actor this close to the first is the same player twice
NEIGHBOUR_SECONDS = 5.0  # within which another frame shows roughly the same places
GOAL_END = 25.0  # a lone keeper this near a goal line is that goal's own
USABLE = ("ok", "rotated", "teams_swapped", "keeper_relabelled", "actor_added", "two_actors")


def _padded(values: Array, counts: Array, fill: float | bool) -> Array:
    """Ragged `values`, `counts[i]` of them for frame i, as one padded row for each frame."""
    there = np.arange(max(int(counts.max(initial=0)), 1)) < counts[:, None]
    rows = np.full((*there.shape, *values.shape[1:]), fill, dtype=values.dtype)
    rows[there] = values
    return rows


@dataclass
class _Frames:
    """N frames beside their events. Players are (N, P), with NaN places for padding."""

    event: Array  # (N, 2), where the event happened
    time: Array
    team: Array
    xy: Array
    teammate: Array
    actor: Array
    keeper: Array
    area: Array

    @classmethod
    def of(cls, frames: list[Frame], events: pl.DataFrame) -> Self:
        players = [player for frame in frames for player in frame.freeze_frame or ()]
        counts = np.array([len(frame.freeze_frame or ()) for frame in frames], dtype=np.int64)
        areas = [area[: len(area) // 2 * 2] for area in (frame.visible_area or [] for frame in frames)]
        corners = np.array([value for area in areas for value in area], dtype=float).reshape(-1, 2)
        places = np.column_stack([[player.location[axis] for player in players] for axis in (0, 1)]).astype(float)
        return cls(
            events.select("unit_x", "unit_y").to_numpy(),
            (events["period"] * 1e6 + events["seconds"]).to_numpy(),
            events["team_id"].to_numpy(),
            _padded(places, counts, np.nan),
            _padded(np.array([player.teammate for player in players], dtype=bool), counts, False),
            _padded(np.array([bool(player.actor) for player in players], dtype=bool), counts, False),
            _padded(np.array([bool(player.keeper) for player in players], dtype=bool), counts, False),
            _padded(corners, np.array([len(area) // 2 for area in areas], dtype=np.int64), np.nan),
        )

    def actor_offsets(self, xy: Array) -> Array:
        """(N, P) distances from the event to each player flagged as its actor; infinite for the others."""
        return np.where(self.actor, pitch.length_of(xy - self.event[:, None]), np.inf)

    def sides(self, row: int, team: int) -> tuple[Array, Array]:
        """One frame's players of `team` and of the other, from that team's side."""
        there, xy = ~np.isnan(self.xy[row, :, 0]), self.xy[row]
        ours, theirs = xy[there & self.teammate[row]], xy[there & ~self.teammate[row]]
        return (ours, theirs) if self.team[row] == team else (SIZE - theirs, SIZE - ours)


def _mismatch(sides: tuple[Array, Array], neighbour: tuple[Array, Array]) -> float:
    """How far players stand from the nearest of their own side in a neighbouring frame, on average."""
    gaps = [
        pitch.length_of(now[:, None] - then).min(axis=1, initial=12.0)
        for now, then in zip(sides, neighbour, strict=True)
    ]
    return float(np.concatenate(gaps).mean())


def _reading(frames: _Frames, row: int, sound: Array, may_be_straight: bool, is_duel: bool) -> str:
    """How a frame whose actor fits best when it is rotated is to be read, by the sound frames about the same time."""
    ours, theirs = frames.sides(row, frames.team[row])
    readings = {"rotated": (SIZE - ours, SIZE - theirs), "teams_swapped": (SIZE - theirs, SIZE - ours)}
    if may_be_straight:
        readings["ok"] = ours, theirs
    apart = np.abs(frames.time - frames.time[row])
    near = np.flatnonzero(sound & (apart <= NEIGHBOUR_SECONDS))
    neighbours = near[apart[near].argsort(kind="stable")[:2]].tolist()
    if neighbours:
        seen = [frames.sides(other, frames.team[row]) for other in neighbours]
        return min(readings, key=lambda name: min(_mismatch(readings[name], sides) for sides in seen))
    if may_be_straight:
        return "ok"
    keepers = frames.keeper[row]
    if keepers.any():
        at_own_end = frames.xy[row, keepers, 0] > SIZE[0] / 2  # before the frame is turned back
        return "rotated" if (frames.teammate[row, keepers] == at_own_end).all() else "teams_swapped"
    return "rotated" if is_duel else "teams_unclear"  # take-ons are often rotated, and hardly ever swapped


def _swap_teams(frames: _Frames, row: int) -> None:
    """Invert the flags. If a player beside the actor then proves a team-mate, the flagged actor was the marker."""
    frames.teammate[row] = ~frames.teammate[row] | frames.actor[row]
    actor = frames.actor[row].argmax()
    beside = frames.teammate[row] & ~frames.actor[row]
    beside &= pitch.length_of(frames.xy[row] - frames.xy[row, actor]) < SAME_PLAYER
    if beside.any():
        frames.teammate[row, actor], frames.actor[row] = False, beside


def _orient(frames: _Frames, wanted: Array, is_duel: Array) -> Array:
    """Turn, swap and shift the frames in place, and return each one's status. Only the `wanted` get slow repairs."""
    offsets = frames.actor_offsets(frames.xy)
    straight, rotated = offsets.min(axis=1), frames.actor_offsets(SIZE - frames.xy).min(axis=1)
    status = np.where(straight > MAX_SHIFT, "actor_far", "ok").astype(object)
    status[frames.actor.sum(axis=1) == 0] = "actor_added"
    doubtful = (rotated < straight) & (rotated <= ROTATED_TOLERANCE) & (straight > SAME_PLAYER)
    sound = (straight <= MAX_SHIFT) & ~doubtful
    shift = frames.event - frames.xy[np.arange(len(status)), offsets.argmin(axis=1)]
    frames.xy[sound] += shift[sound, None]
    frames.area[sound] += shift[sound, None]
    for row in np.flatnonzero(doubtful & wanted):
        status[row] = _reading(frames, row, sound, straight[row] <= MAX_SHIFT, is_duel[row])
        for places in (frames.xy, frames.area):
            places[row] = places[row] + shift[row] if status[row] == "ok" else SIZE - places[row]
        if status[row] == "teams_swapped":
            _swap_teams(frames, row)
    return status


def _relabel_keepers(frames: _Frames, actor_is_keeper: Array) -> Array:
    """Give a keeper to the team whose goal he guards, unless its own is in view too, as when one comes up late."""
    changed = np.zeros(len(frames.event), dtype=bool)
    x = frames.xy[..., 0]
    for ours, in_goal in ((True, x < GOAL_END), (False, x > SIZE[0] - GOAL_END)):
        guarded = (frames.keeper & (frames.teammate == ours)).any(axis=1) | (actor_is_keeper & ours)
        mislabelled = frames.keeper & ~frames.actor & in_goal & (frames.teammate != ours) & ~guarded[:, None]
        frames.teammate[mislabelled] = ours
        changed |= mislabelled.any(axis=1)
    return changed


def _visible_areas(area: Array) -> Array:
    """In metres, with the last corner repeated as padding, and the whole pitch where there is no polygon."""
    counts, corners = (~np.isnan(area[..., 0])).sum(axis=1), np.arange(max(area.shape[1], len(FULL_PITCH)))
    area = np.take_along_axis(area, np.clip(corners, 0, np.maximum(counts - 1, 0)[:, None])[..., None], axis=1)
    return np.where((counts < 3)[:, None, None], FULL_PITCH[np.minimum(corners, 3)], to_metres(area))


def _scenes(frames: _Frames) -> Scenes:
    """Whoever is, or repeats, the actor leaves the list of players: the actor stands at the event's place."""
    offsets = frames.actor_offsets(frames.xy)
    is_actor = frames.actor & (offsets <= offsets.min(axis=1, keepdims=True) + SAME_PLAYER)
    on_the_spot = frames.teammate & (pitch.length_of(frames.xy - frames.event[:, None]) < SAME_PLAYER)
    others = ~np.isnan(frames.xy[..., 0]) & ~np.where(frames.actor.any(axis=1)[:, None], is_actor, on_the_spot)
    xy, ball = to_metres(frames.xy), to_metres(frames.event)

    def players(chosen: Array) -> Array:
        return nearest_first(np.where(chosen[..., None], xy, np.nan), ball)[0]

    return Scenes.of(
        pitch.clip(ball),
        players(others & frames.teammate),
        players(others & ~frames.teammate),
        keeper=players(others & frames.keeper & ~frames.teammate)[:, 0],
        area=_visible_areas(frames.area),
    )


def join_rate(frames: list[Frame], events: pl.DataFrame) -> float:
    """The share of frames whose id is an event's."""
    known = set(events["event_id"])
    return float(np.mean([frame.event_uuid.lower() in known for frame in frames]))


def join_frames(decisions: pl.DataFrame, events: pl.DataFrame, records: list[Frame]) -> tuple[Scenes, list[str]]:
    """A scene for each decision with a usable frame, and every decision's frame status."""
    by_event = {frame.event_uuid.lower(): frame for frame in records if frame.freeze_frame}
    framed = events.drop_nulls("unit_x").filter(pl.col("event_id").is_in(list(by_event)))
    framed = framed.join(decisions.select("event_id", "action_id"), on="event_id", how="left", maintain_order="left")
    frames, wanted = _Frames.of([by_event[event_id] for event_id in framed["event_id"]], framed), framed["action_id"]
    status = _orient(frames, wanted.is_not_null().to_numpy(), (framed["event_type"] == "Dribble").to_numpy())
    relabelled = _relabel_keepers(frames, (framed["position"] == "goalkeeper").to_numpy())
    status[(status == "ok") & (frames.actor.sum(axis=1) > 1)] = "two_actors"
    status[np.isin(status, ("ok", "two_actors")) & relabelled] = "keeper_relabelled"

    usable = wanted.is_not_null().to_numpy() & np.isin(status, USABLE)
    scenes = _scenes(_Frames(*(part[usable] for part in vars(frames).values())))
    of_event = dict(zip(framed["event_id"], status, strict=True))
    statuses = [of_event.get(event_id, "missing") for event_id in decisions["event_id"]]
    return replace(scenes, action_id=wanted.filter(usable).to_numpy()), statuses

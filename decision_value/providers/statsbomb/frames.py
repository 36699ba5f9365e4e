"""Join 360 frames to actions, check them, and turn them so that they agree with their event."""

from dataclasses import replace

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.scenes import FULL_PITCH, SLOTS, Scenes
from decision_value.pitch import Array
from decision_value.providers.statsbomb.schema import Frame
from decision_value.providers.statsbomb.units import to_metres

ACTOR_TOLERANCE = 5.0  # metres between the frame's actor and the event
SAME_PLAYER = 1.0  # a second actor this close to the first is the same player twice
USABLE = ("ok", "rotated", "actor_added", "two_actors")


def frame_arrays(frames: list[Frame]) -> dict[str, Array]:
    """All frames end to end, not yet oriented. `players` and `corners` count each frame's rows."""
    frames = [frame for frame in frames if frame.freeze_frame]
    players = [player for frame in frames for player in frame.freeze_frame or ()]
    areas = [area[: len(area) // 2 * 2] for area in (frame.visible_area or [] for frame in frames)]
    places = np.column_stack([[player.location[axis] for player in players] for axis in (0, 1)])
    corners = np.array([value for area in areas for value in area]).reshape(-1, 2)
    return {
        "event_id": np.array([frame.event_uuid.lower()[:64].encode() for frame in frames], dtype=bytes),
        "players": np.array([len(frame.freeze_frame or ()) for frame in frames], dtype=np.int64),
        "corners": np.array([len(area) // 2 for area in areas], dtype=np.int64),
        "xy": to_metres(places).astype(np.float32),
        "area": to_metres(corners).astype(np.float32),
        "teammate": np.array([player.teammate for player in players], dtype=bool),
        "actor": np.array([bool(player.actor) for player in players], dtype=bool),
        "keeper": np.array([bool(player.keeper) for player in players], dtype=bool),
    }


def _padded(values: Array, counts: Array, rows: Array, fill: float | bool) -> Array:
    """Ragged `values`, `counts[i]` of them for frame i, as one padded row for each of the frames `rows`."""
    slots = np.arange(max(int(counts[rows].max(initial=0)), 1))
    there = slots < counts[rows, None]
    out = np.full((*there.shape, *values.shape[1:]), fill, dtype=values.dtype)
    out[there] = values[((np.cumsum(counts) - counts)[rows, None] + slots)[there]]
    return out


def _nearest_first(xy: Array, chosen: Array, ball: Array) -> Array:
    """The chosen players in a fixed order, so that the order in the file changes nothing."""
    distance = np.where(chosen, pitch.length_of(xy - ball[:, None]), np.inf)
    order = np.argsort(distance, axis=1, kind="stable")[:, :SLOTS, None]
    return np.take_along_axis(np.where(chosen[..., None], xy, np.nan), order, axis=1)


def _visible_areas(raw: dict[str, Array], rows: Array, turned: Array) -> Array:
    counts = raw["corners"][rows]
    area = _padded(raw["area"], raw["corners"], rows, np.nan)
    corners = np.arange(max(area.shape[1], len(FULL_PITCH)))
    area = np.take_along_axis(area, np.clip(corners, 0, np.maximum(counts - 1, 0)[:, None])[..., None], axis=1)
    area = np.where(turned[:, None, None], pitch.rotate(area), area)
    return np.where((counts < 3)[:, None, None], FULL_PITCH[np.minimum(corners, 3)], area)


def orient(raw: dict[str, Array], rows: Array, ball: Array) -> tuple[Scenes, Array]:
    """The scenes of the frames `rows`, whose events happened at `ball`, and each frame's status."""
    xy = _padded(raw["xy"], raw["players"], rows, np.nan).astype(np.float64)
    teammate, actor, keeper = (
        _padded(raw[flag], raw["players"], rows, False) for flag in ("teammate", "actor", "keeper")
    )
    straight, rotated = (
        np.where(actor, pitch.length_of(places - ball[:, None]), np.inf) for places in (xy, pitch.rotate(xy))
    )
    # Near the centre spot both readings fit, so a frame that agrees with its event as it stands is left alone.
    turned = (rotated.min(axis=1) < straight.min(axis=1)) & (straight.min(axis=1) > SAME_PLAYER)
    xy = np.where(turned[:, None, None], pitch.rotate(xy), xy)
    off = np.where(turned[:, None], rotated, straight)
    actors = actor.sum(axis=1)

    # Whoever is, or repeats, the actor leaves the list of players: the actor stands at the event's location.
    unflagged = (actors == 0)[:, None] & teammate & (pitch.length_of(xy - ball[:, None]) < SAME_PLAYER)
    others = ~np.isnan(xy[..., 0]) & ~unflagged & ~(actor & (off <= off.min(axis=1, keepdims=True) + SAME_PLAYER))
    wrong_end = (keeper & (teammate == (xy[..., 0] > pitch.LENGTH / 2))).any(axis=1)
    status = np.select(
        [actors == 0, off.min(axis=1) > ACTOR_TOLERANCE, turned & wrong_end, turned, actors > 1],
        ["actor_added", "actor_far", "keeper_wrong_end", "rotated", "two_actors"],
        "ok",
    )
    scenes = Scenes.of(
        pitch.clip(ball),
        _nearest_first(xy, others & teammate, ball),
        _nearest_first(xy, others & ~teammate, ball),
        keeper=_nearest_first(xy, others & keeper & ~teammate, ball)[:, 0],
        area=_visible_areas(raw, rows, turned),
    )
    return scenes, status


def join_rate(raw: dict[str, Array], events: pl.DataFrame) -> float:
    """The share of frames whose id is an event's."""
    return float(np.isin(np.char.decode(raw["event_id"]), events["event_id"].to_numpy().astype(str)).mean())


def join_frames(actions: pl.DataFrame, raw: dict[str, Array]) -> tuple[Scenes, Array]:
    """A scene for each action with a usable frame, and every action's frame status."""
    frame_of = {event_id.decode(): row for row, event_id in enumerate(raw["event_id"])}
    rows = np.array([frame_of.get(event_id, -1) for event_id in actions["event_id"]], dtype=np.int64)
    found = rows >= 0
    scenes, checked = orient(raw, rows[found], actions.select("x", "y").to_numpy()[found])
    status = np.full(len(rows), "missing", dtype=object)
    status[found] = checked
    scenes = replace(scenes, action_id=actions["action_id"].to_numpy()[found])
    return scenes[np.isin(checked, USABLE)], status.astype(str)

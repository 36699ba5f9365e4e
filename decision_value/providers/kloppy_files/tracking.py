"""A match with its tracking joined, as kloppy reads that from any provider."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from decision_value import files, pitch
from decision_value.errors import BadFileError
from decision_value.football.match import Match
from decision_value.football.minutes import SIDE
from decision_value.football.tracking import Tracking, join_tracking
from decision_value.pitch import Array
from decision_value.providers.base import Feed, credit_of
from decision_value.providers.kloppy_files.loaders import Copies, blaming, copied, load, to_metres

MOST_PLAYERS = 120  # with a place for each of a side's tracks that have no name
UNDERGROUND = -1.0  # metres; a ball that is lower stands for one that was not seen
BEYOND_THE_LINES = 30.0  # metres; and so does a place that is further out
AT_THE_BALL = 2.0  # metres
NO_SHIRT = -1


class _Columns:
    """A column for each player. A track without a name keeps one of its side's spare columns while it lasts."""

    def __init__(self) -> None:
        self.of: dict[tuple[bool, object], int] = {}
        self.shirts: list[int] = []
        self.keepers: list[bool] = []
        self._spare: dict[tuple[bool, object], int] = {}  # by track, in the frame before

    def _column(self, key: tuple[bool, object], shirt: int = NO_SHIRT, position: Any = None) -> int:
        if key not in self.of:
            self.of[key] = len(self.of)
            self.shirts.append(shirt)
            self.keepers.append(getattr(position, "name", position) == "Goalkeeper")
        return self.of[key]

    def in_frame(self, players: Iterable[Any]) -> Iterator[tuple[Any, int]]:
        before, self._spare = self._spare, {}
        for player in players:
            at_home = player.team.ground.name == "HOME"
            key = at_home, player.player_id
            if player.jersey_no is not None:
                yield player, self._column(key, int(player.jersey_no), player.starting_position)
                continue
            spare = (self._column((at_home, number)) for number in range(2 * SIDE))
            taken = {*before.values(), *self._spare.values()}  # a frame's pause keeps two tracks from passing for one
            column = before[key] if key in before else next((c for c in spare if c not in taken), None)
            if column is not None:
                self._spare[key] = column
                yield player, column


def _without_placeholders(places: Array) -> Array:
    """(F, ball and players, 2). A missing value is often written as a place far out, or as the very centre spot."""
    places[(np.abs(places - pitch.SIZE / 2) > pitch.SIZE / 2 + BEYOND_THE_LINES).any(axis=-1)] = np.nan
    on_the_spot = pitch.length_of(places - pitch.SIZE / 2) < 1e-4
    on_the_spot[:, 1:] &= ~(pitch.length_of(places[:, 1:] - places[:, :1]) <= AT_THE_BALL)
    places[on_the_spot] = np.nan
    return places


def _tracking(datasets: Iterable[Any], y_is_flipped: bool) -> Tracking:
    columns, times, parts = _Columns(), [], []
    for dataset in datasets:
        frames = [frame for frame in dataset.frames if frame.period]
        places = np.full((len(frames), 1 + MOST_PLAYERS, 2), np.nan, dtype=np.float32)
        for row, frame in zip(places, frames, strict=True):
            if (ball := frame.ball_coordinates) and not (getattr(ball, "z", None) or 0) < UNDERGROUND:
                row[0] = ball.x, ball.y
            for player, column in columns.in_frame(frame.players_data):
                if column < MOST_PLAYERS and (place := frame.players_data[player].coordinates):
                    row[1 + column] = place.x, place.y
        times += [(frame.period.id, frame.timestamp.total_seconds()) for frame in frames]
        parts.append(to_metres(dataset, places).astype(np.float32))
    period, seconds = np.array(times).reshape(-1, 2).T
    order, count = np.lexsort((seconds, period)), min(len(columns.of), MOST_PLAYERS)
    places = _without_placeholders(np.concatenate(parts)[order, : 1 + count])
    if y_is_flipped:
        places[..., 1] = pitch.WIDTH - places[..., 1]
    return Tracking(
        period=period[order].astype(np.int64),
        seconds=seconds[order],
        ball=places[:, 0],
        players=places[:, 1:],
        at_home=np.array([at_home for at_home, _ in columns.of], dtype=bool)[:count],
        shirts=np.array(columns.shirts, dtype=np.int64)[:count],
        keepers=np.array(columns.keepers, dtype=bool)[:count],
    )


def _name_tracks(path: Path) -> None:
    """SkillCorner's older format may name a track in only some of its frames. Give it that name in all."""
    data = path.read_bytes()
    if b'"group_name"' not in data:
        return
    frames = msgspec.json.decode(data) if data.lstrip().startswith(b"[") else msgspec.json.Decoder().decode_lines(data)
    names: dict[int, int] = {}
    for in_order in (frames, reversed(frames)):
        for seen in (frame.get("data") or [] for frame in in_order):
            named = {entry.get("track_id"): key for entry in seen if (key := entry.get("trackable_object"))}
            names |= {track: key for track, key in named.items() if track is not None}
            for entry in seen:
                if (key := names.get(entry.get("track_id"))) and key not in named.values():
                    entry["trackable_object"] = key
    path.write_bytes(msgspec.json.Encoder().encode_lines(frames))


def _datasets(feed: Feed, copies: Copies) -> Iterator[Any]:
    if feed.provider == "hawkeye":  # a minute at a time, since kloppy holds all 50 frames a second of what it is given
        balls, players = copies.paths["ball_feeds"], copies.paths["player_centroid_feeds"]
        if len(balls) != len(players):
            raise BadFileError(f"{copies.name}: {len(balls)} feeds of the ball, and {len(players)} of the players")
        for ball, people in zip(balls, players, strict=True):
            minute = copies.paths | {"ball_feeds": [ball], "player_centroid_feeds": [people]}
            yield load(feed, "tracking", copies._replace(paths=minute))
    elif feed.provider == "pff":  # kloppy negates places in extra time, which turns the pitch only in PFF's own units
        yield load(feed, "tracking", copies, coordinates="pff")
    else:
        if feed.provider == "skillcorner":
            _name_tracks(copies.paths["raw_data"][0])
        yield load(feed, "tracking", copies)


def with_tracking(match: Match, feed: Feed) -> Match:
    """Tracking that cannot be read leaves the match as it was, and says why."""
    try:
        with copied(feed, "tracking") as copies, blaming(copies.name):
            # kloppy flips the y of Metrica's CSV, and still says that it runs from top to bottom.
            tracking = _tracking(_datasets(feed, copies), y_is_flipped="home_data" in copies.paths)
    except BadFileError as error:
        return replace(match, unread=match.unread | {"tracking": error})
    actions, scenes, refusals = join_tracking(match.actions, match.squads, match.scenes, tracking)
    return replace(
        match,
        actions=actions,
        scenes=scenes,
        content_hash=files.fingerprint([match.content_hash, copies.sha256]),
        files=match.files | {"tracking": {"file": copies.name, "sha256": copies.sha256}},
        untracked=refusals,
        credits=list(dict.fromkeys([*match.credits, credit_of(feed.provider)])),
    )

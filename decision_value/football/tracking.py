"""Tracking joined to events: the clocks put in step, players matched by team and shirt, and a scene for each action."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_DECISION, View, places
from decision_value.football.scenes import FULL_PITCH, NOBODY, Scenes, nearest_first
from decision_value.pitch import Array

LARGEST_OFFSET, OFFSET_STEP = 150.0, 0.4  # seconds between the two clocks that are searched, and how finely
PROBES = 200  # passes of a period on which its clocks are compared
OUT_OF_STEP = 5.0  # metres; a period whose passers stand further from their events than this, at the median, is refused
WINDOW = 2.0  # seconds either side in which an action's own frame is looked for
ACTOR_TOLERANCE, BALL_TOLERANCE = 9.0, 7.0  # metres from the event to the tracked actor, and from him to the ball
METRES_PER_SECOND_OFF = 2.0  # what a second between the clocks counts for, beside those distances
FEWEST_PLAYERS = 6
EVERYONE, BEYOND_THEM = 20, 3.0  # a frame with fewer players is a camera's view, which ends these metres beyond them
CONTINUOUS, LONGEST_GAP = 0.6, 3.0  # seconds between frames that give a measured velocity, and an estimated one
TOP_SPEED = 11.0  # m/s; anything faster is a jump in the data
NEIGHBOURHOOD = 15.0  # metres over which the gap between the event's place and the tracked actor's is eased out
_FAR = 15.0


@dataclass(frozen=True)
class Tracking:
    """F frames in order, and P players. Places are metres, NaN where unknown, with the teams facing either way."""

    period: Array
    seconds: Array  # on the tracking's own clock
    ball: Array  # (F, 2)
    players: Array  # (F, P, 2)
    at_home: Array  # (P,), by the tracking's own idea of which side is at home
    shirts: Array  # (P,)
    keepers: Array  # (P,)

    def of_period(self, period: int) -> Self:
        rows = self.period == period
        return replace(
            self, period=self.period[rows], seconds=self.seconds[rows], ball=self.ball[rows], players=self.players[rows]
        )

    def nearest(self, seconds: Array) -> Array:
        """The frame nearest to each time."""
        return np.searchsorted((self.seconds[1:] + self.seconds[:-1]) / 2, seconds)

    def velocities(self, frames: Array) -> Array:
        """(N, P, 2) m/s at these frames: across both neighbours where frames are close, else since the one before."""
        before, after = np.maximum(frames - 1, 0), np.minimum(frames + 1, len(self.seconds) - 1)
        since = self.seconds[frames] - self.seconds[before]
        after = np.where(
            (since <= CONTINUOUS) & (self.seconds[after] - self.seconds[frames] <= CONTINUOUS), after, frames
        )
        elapsed = (self.seconds[after] - self.seconds[before])[:, None, None]
        elapsed = np.where((elapsed > 0) & (elapsed <= LONGEST_GAP), elapsed, np.nan)
        velocities = (self.players[after] - self.players[before]) / elapsed
        return np.where(pitch.length_of(velocities)[..., None] <= TOP_SPEED, velocities, np.nan)


class _Fit(NamedTuple):
    """One way to lay a period's tracking over its events."""

    error: float  # the passers' mean distance from their events, capped at _FAR
    median: float
    offset: float  # to add to an event's seconds
    teams: Array  # (P,) each tracked player's team id
    ids: Array  # (P,) and player id, or NOBODY
    rightwards: int  # the team that attacks x = 105 in the tracking


def _columns(actions: pl.DataFrame, ids: Array) -> Array:
    """Each actor's index among the tracked players, or −1."""
    column = {player: index for index, player in enumerate(ids.tolist())}
    return np.array([column.get(player, -1) for player in actions["player_id"]], dtype=np.int64)


def _as_tracked(actions: pl.DataFrame, rightwards: int) -> Array:
    return np.where(
        (actions["team_id"] == rightwards).to_numpy()[:, None], places(actions), pitch.rotate(places(actions))
    )


def _fit_period(tracking: Tracking, passes: pl.DataFrame, squads: pl.DataFrame, team_ids: list[int]) -> _Fit:
    """Try each pairing of the teams, each direction of play and each offset, and keep the one that fits best."""
    by_shirt = {(team, shirt): player for team, player, shirt in squads.select("team_id", "player_id", "shirt").rows()}
    seconds = passes["seconds"].to_numpy()
    around = np.arange(-LARGEST_OFFSET, LARGEST_OFFSET, OFFSET_STEP)
    # A clock may also run on from one period to the next, or from the start of the video.
    offsets = np.concatenate([around, around + tracking.seconds[0]]) if abs(tracking.seconds[0]) > 30 else around
    times = seconds + offsets[:, None]
    frames, fits = tracking.nearest(times), []
    late = METRES_PER_SECOND_OFF * np.abs(tracking.seconds[frames] - times)
    for (home, away), rightwards in product((team_ids, team_ids[::-1]), team_ids):
        teams = np.where(tracking.at_home, home, away)
        ids = np.array(
            [by_shirt.get(key, NOBODY) for key in zip(teams.tolist(), tracking.shirts.tolist(), strict=True)]
        )
        columns = _columns(passes, ids)
        apart = pitch.length_of(tracking.players[frames, columns] - _as_tracked(passes, rightwards))
        apart = np.where(columns >= 0, np.nan_to_num(apart, nan=np.inf), np.inf)
        errors = np.minimum(apart + late, _FAR).mean(axis=1)
        best = errors.argmin()
        tracked = apart[best][late[best] <= METRES_PER_SECOND_OFF * WINDOW]
        fits.append(
            _Fit(
                errors[best],
                float(np.median(tracked)) if len(tracked) >= 10 else np.inf,
                offsets[best],
                teams,
                ids,
                rightwards,
            )
        )
    return min(fits, key=lambda fit: fit.error)


def _own_frames(tracking: Tracking, actions: pl.DataFrame, fit: _Fit) -> Array:
    """For each action, the frame near its time in which its player is at its place with the ball; −1 if none is."""
    times, columns = actions["seconds"].to_numpy() + fit.offset, _columns(actions, fit.ids)[:, None]
    frames = tracking.nearest(times[:, None] + np.linspace(-WINDOW, WINDOW, 21))
    actor, late = tracking.players[frames, columns], np.abs(tracking.seconds[frames] - times[:, None])
    off_event = np.nan_to_num(pitch.length_of(actor - _as_tracked(actions, fit.rightwards)[:, None]), nan=np.inf)
    off_ball = np.nan_to_num(pitch.length_of(actor - tracking.ball[frames]), nan=BALL_TOLERANCE / 2)
    enough = (~np.isnan(tracking.players[..., 0])).sum(axis=1)[frames] >= FEWEST_PLAYERS
    fits = enough & (columns >= 0) & (late <= WINDOW) & (off_event <= ACTOR_TOLERANCE) & (off_ball <= BALL_TOLERANCE)
    best = np.where(fits, off_event / 2 + off_ball + METRES_PER_SECOND_OFF * late, np.inf).argmin(axis=1)
    return np.where(fits.any(axis=1), frames[np.arange(len(best)), best], -1)


def _areas(players: Array) -> Array:
    """(N, 4, 2) corners of what each frame shows of the pitch, from its (N, P, 2) players."""
    low, high = np.nanmin(players, axis=1) - BEYOND_THEM, np.nanmax(players, axis=1) + BEYOND_THEM
    around = np.where(FULL_PITCH > 0, high[:, None], low[:, None])
    return np.where((~np.isnan(players[..., :1])).sum(axis=1, keepdims=True) >= EVERYONE, FULL_PITCH, around)


def _scenes(tracking: Tracking, actions: pl.DataFrame, frames: Array, fit: _Fit, keeper_ids: list[int]) -> Scenes:
    rows, columns, ball = np.arange(len(actions)), _columns(actions, fit.ids), pitch.clip(places(actions))
    turned = (actions["team_id"] != fit.rightwards).to_numpy()[:, None, None]
    players = np.where(turned, pitch.rotate(tracking.players[frames]), tracking.players[frames])
    velocities = np.where(turned, -1, 1) * tracking.velocities(frames)
    # The action is played from the event's place, so those about the actor keep their distance from him.
    actor = players[rows, columns][:, None]
    players = players + (ball[:, None] - actor) * np.exp(-pitch.length_of(players - actor) / NEIGHBOURHOOD)[..., None]
    area = _areas(players)
    players[rows, columns] = np.nan
    ours = fit.teams == actions["team_id"].to_numpy()[:, None]

    def side(chosen: Array) -> tuple[Array, Array, Array]:
        nearest, order = nearest_first(np.where(chosen[..., None], players, np.nan), ball)
        there = ~np.isnan(nearest[..., :1])
        moving = np.where(there, np.take_along_axis(velocities, order[..., None], axis=1), np.nan)
        return nearest, moving, np.where(there[..., 0], fit.ids[order], NOBODY)

    (mates, mate_velocities, mate_ids), (opponents, opponent_velocities, _) = side(ours), side(~ours)
    return Scenes.of(
        ball,
        mates,
        opponents,
        action_id=actions["action_id"],
        keeper=side(~ours & (tracking.keepers | np.isin(fit.ids, keeper_ids)))[0][:, 0],
        mate_velocities=mate_velocities,
        opponent_velocities=opponent_velocities,
        mate_ids=mate_ids,
        area=area,
    )


def join_tracking(
    actions: pl.DataFrame, squads: pl.DataFrame, scenes: Scenes, tracking: Tracking
) -> tuple[pl.DataFrame, Scenes, list[str]]:
    """The actions and scenes with tracking wherever it is in step, and the periods where it is not, each with why."""
    decisions, team_ids = actions.filter(IS_DECISION), sorted(set(actions["team_id"]))
    keeper_ids = actions.filter(position="goalkeeper")["player_id"].unique().to_list()
    tracked, refusals = [], []
    for (period,), played in decisions.partition_by("period", as_dict=True).items():
        frames, passes = tracking.of_period(period), played.filter(type="pass")
        if len(frames.seconds) < 2 or not len(frames.shirts) or passes.is_empty():
            refusals.append(f"in period {period}: it has no frames there")
            continue
        passes = passes.gather_every(len(passes) // PROBES + 1)
        fit = _fit_period(frames, passes, squads, team_ids)
        if fit.median > OUT_OF_STEP:
            by = (
                f"by a median of {fit.median:.0f} m"
                if np.isfinite(fit.median)
                else "or its players cannot be matched by shirt"
            )
            refusals.append(f"in period {period}: it is out of step with the events, {by}")
            continue
        own = _own_frames(frames, played, fit)
        tracked.append(_scenes(frames, played.filter(own >= 0), own[own >= 0], fit, keeper_ids))
    action_ids = np.concatenate([np.empty(0, dtype=np.int64), *(part.action_id for part in tracked)])
    view = pl.when(pl.col("action_id").is_in(action_ids.tolist())).then(pl.lit(View.TRACKING)).otherwise("view")
    return (
        actions.with_columns(view=view),
        Scenes.join([scenes[~np.isin(scenes.action_id, action_ids)], *tracked]),
        refusals,
    )

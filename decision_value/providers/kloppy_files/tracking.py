"""A match with its tracking joined, as kloppy reads that from any provider."""

from dataclasses import replace
from typing import Any

import numpy as np

from decision_value import files
from decision_value.errors import BadFileError
from decision_value.football.match import Match
from decision_value.football.tracking import Tracking, join_tracking
from decision_value.providers.base import Feed
from decision_value.providers.kloppy_files.loaders import blaming, load, to_metres

MOST_PLAYERS = 80


def _tracking(dataset: Any) -> Tracking:
    teams = dataset.metadata.teams
    roster = [player for team in teams for player in team.players][:MOST_PLAYERS]
    column = {player.player_id: index for index, player in enumerate(roster)}
    frames = sorted(
        (frame for frame in dataset.frames if frame.period), key=lambda frame: (frame.period.id, frame.timestamp)
    )
    places = np.full((len(frames), len(roster) + 1, 2), np.nan)
    for row, frame in zip(places, frames, strict=True):
        if ball := frame.ball_coordinates:
            row[-1] = ball.x, ball.y
        for player, data in frame.players_data.items():
            if player.player_id in column and data.coordinates:
                row[column[player.player_id]] = data.coordinates.x, data.coordinates.y
    places = to_metres(dataset, places).astype(np.float32)
    return Tracking(
        period=np.array([frame.period.id for frame in frames]),
        seconds=np.array([frame.timestamp.total_seconds() for frame in frames]),
        ball=places[:, -1],
        players=places[:, :-1],
        at_home=np.array([player.team == teams[0] for player in roster]),
        shirts=np.array([int(player.jersey_no or -1) for player in roster]),
        keepers=np.array([getattr(player.starting_position, "name", "") == "Goalkeeper" for player in roster]),
    )


def with_tracking(match: Match, feed: Feed) -> Match:
    """Tracking that cannot be read leaves the match as it was, and says why."""
    try:
        loaded = load(feed, "tracking")
        with blaming(loaded.name):
            tracking = _tracking(loaded.dataset)
    except BadFileError as error:
        return replace(match, unread=match.unread | {"tracking": error})
    actions, scenes, refusals = join_tracking(match.actions, match.squads, match.scenes, tracking)
    return replace(
        match,
        actions=actions,
        scenes=scenes,
        content_hash=files.fingerprint([match.content_hash, loaded.sha256]),
        files=match.files | {"tracking": {"file": loaded.name, "sha256": loaded.sha256}},
        warnings=[*match.warnings, *(f"Tracking is not used {refusal}" for refusal in refusals)],
    )

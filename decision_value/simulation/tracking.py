"""One simulated match as tracking, in PFF FC's format, which kloppy reads."""

from typing import Any

import msgspec
import numpy as np

from decision_value import pitch
from decision_value.simulation.engine import Step

Json = dict[str, Any]

FRAME_RATE = 25
AROUND = (-0.4, 0.0, 0.4)  # seconds about each action at which a frame is written; enough to measure velocities
_POSITIONS = ("GK", "RB", "RCB", "LCB", "LB", "DM", "CM", "CM", "RW", "LW", "CF")


def _frame(step: Step, period: int, seconds: float, lag: float) -> Json:
    """Places from the centre spot. The home team attacks to the right in the first half."""
    ours, theirs = step.ours + lag * step.our_velocities, step.theirs + lag * step.their_velocities
    turn = 1 if (step.side == 0) == (period == 1) else -1
    sides = (ours, theirs) if step.side == 0 else (theirs, ours)
    home, away = ((turn * (side - pitch.SIZE / 2)).round(2).tolist() for side in sides)
    ball = (home, away)[step.side][step.actor]

    def players(side: list[list[float]]) -> list[Json]:
        return [{"jerseyNum": str(slot + 1), "x": x, "y": y} for slot, (x, y) in enumerate(side)]

    return {
        "frameNum": round(FRAME_RATE * (seconds + lag + 4000 * period)),
        "period": period,
        "periodElapsedTime": round(seconds + lag, 3),
        "homePlayersSmoothed": players(home),
        "awayPlayersSmoothed": players(away),
        "ballsSmoothed": {"x": ball[0], "y": ball[1], "z": 0.0},
        "game_event": {"game_event_type": "OTB", "home_ball": bool(step.side == 0)},
    }


def tracking_files(halves: list[list[Step]], teams: list[Json], match_id: int, offsets: np.ndarray) -> dict[str, bytes]:
    """The files by the argument of kloppy's loader. Each half's clock runs `offsets` seconds ahead."""
    home, away = ({"id": str(team["id"]), "name": team["name"]} for team in teams)
    metadata = {
        "id": str(match_id),
        "homeTeam": home,
        "awayTeam": away,
        "homeTeamStartLeft": True,
        "stadium": {"pitches": [{"length": pitch.LENGTH, "width": pitch.WIDTH}]},
        "week": 1,
        "fps": FRAME_RATE,
    }
    rosters = [
        {
            "player": {"id": f"{team['id']}-{slot}", "nickname": f"{team['name']} {slot + 1}"},
            "positionGroupType": position,
            "shirtNumber": str(slot + 1),
            "started": True,
            "team": team,
        }
        for team in (home, away)
        for slot, position in enumerate(_POSITIONS)
    ]
    frames = [
        _frame(step, period, float(step.seconds + offsets[period - 1]), lag)
        for period, steps in enumerate(halves, 1)
        for step in steps
        for lag in AROUND
    ]
    return {
        "meta_data": msgspec.json.encode([metadata]),
        "roster_meta_data": msgspec.json.encode(rosters),
        "raw_data": msgspec.json.Encoder().encode_lines(frames),
    }

"""The thesis's recipe, written plainly."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import Voronoi

DECISIONS = ["pass", "cross", "dribble", "take_on", "clearance", "shot"]
FAR = np.array([[-500, -500], [600, -500], [600, 600], [-500, 600]])


def image(actor: np.ndarray, mates: np.ndarray, opponents: np.ndarray) -> np.ndarray:
    """(4, 105, 68) uint8, from places in metres."""
    channels = np.zeros((4, 105, 68), dtype=np.uint8)
    for channel, players in enumerate((actor, mates, opponents)):
        for x, y in players:
            channels[channel, min(max(int(x), 0), 104), min(max(int(y), 0), 67)] = 255
    diagram = Voronoi(np.vstack([actor, mates, opponents, FAR]))
    for index in range(len(actor) + len(mates)):
        corners = diagram.vertices[diagram.regions[diagram.point_region[index]]]
        cv2.fillPoly(channels[3], [np.round((corners[:, ::-1] - 0.5) * 16).astype(np.int32)], 255, shift=4)
    channels[3] = cv2.GaussianBlur(channels[3], (13, 13), 2.0, borderType=cv2.BORDER_REPLICATE)
    return channels


def prepare(folder: Path, match_id: int, home_team_id: int) -> np.ndarray:
    """A match's images, from plain JSON files. It checks nothing, builds no episodes and stores nothing."""
    from socceraction import spadl
    from socceraction.data.statsbomb import StatsBombLoader

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        events = StatsBombLoader(getter="local", root=str(folder)).events(match_id, load_360=True)
        actions = spadl.add_names(spadl.statsbomb.convert_to_actions(events, home_team_id, 2, 2))
    frames, images = dict(zip(events.event_id, events.freeze_frame_360, strict=True)), []
    for event_id in actions[actions.type_name.isin(DECISIONS)].original_event_id:
        if isinstance(frame := frames.get(event_id), list):
            places = np.array([player["location"] for player in frame]) * [105 / 120, -68 / 80] + [0, 68]
            actor, mate = (np.array([player[flag] for player in frame]) for flag in ("actor", "teammate"))
            images.append(image(places[actor], places[mate & ~actor], places[~mate]))
    return np.stack(images)

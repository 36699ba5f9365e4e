"""Copies of real matches that a benchmark may change."""

import json
import re
from pathlib import Path

from decision_value.json_files import read_limited
from decision_value.providers.wyscout.season_file import SEASON_BYTES


def unpacked(source: Path, folder: Path) -> Path:
    """As plain JSON, which is all that socceraction reads."""
    for path in source.rglob("*.json*"):
        target = folder / (str(path.relative_to(source)).partition(".json")[0] + ".json")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(read_limited(path, SEASON_BYTES))
    return folder


def _shifted(data: bytes, key: str, by: int) -> bytes:
    return re.sub(rb'("%s": ?)(\d+)' % key.encode(), lambda found: b"%s%d" % (found[1], int(found[2]) + by), data)


def multiply(folder: Path, copies: int) -> None:
    """In an unpacked folder of Wyscout's, repeat each competition as further seasons, with new match ids."""
    for listing in list(folder.glob("matches_*.json")):
        part = listing.stem.removeprefix("matches_")
        matches, events = listing.read_bytes(), (folder / f"events_{part}.json").read_bytes()
        for copy in range(1, copies):
            shift = 10**7 * copy
            listed = _shifted(_shifted(matches, "wyId", shift), "seasonId", shift)
            (folder / f"matches_{part}_{copy}.json").write_bytes(listed)
            (folder / f"events_{part}_{copy}.json").write_bytes(_shifted(events, "matchId", shift))


def correct_statsbombs(folder: Path, match_id: int) -> None:
    """Give the match's first shot another xG."""
    path = folder / f"events/{match_id}.json"
    events = json.loads(path.read_bytes())
    next(event for event in events if "shot" in event)["shot"]["statsbomb_xg"] /= 2
    path.write_text(json.dumps(events))


def correct_wyscouts(folder: Path, part: str) -> None:
    """Move the competition's last shot a metre back."""
    path = folder / f"events_{part}.json"
    events = json.loads(path.read_bytes())
    next(event for event in reversed(events) if event["eventName"] == "Shot")["positions"][0]["x"] -= 1
    path.write_text(json.dumps(events))

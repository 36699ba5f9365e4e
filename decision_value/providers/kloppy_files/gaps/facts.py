"""What a match's raw files say of themselves."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from decision_value.errors import BadFileError
from decision_value.providers.recorded import Listed

Copies = dict[str, Path]  # by the argument of kloppy's loader


@dataclass
class Facts:
    """Counted before kloppy reads them, so that nothing that it drops goes unnoticed."""

    events: int
    plays: frozenset[str] = frozenset()  # the ids of the passes and shots
    deleted: int = 0
    changes: list[Listed] | None = None  # in place of kloppy's line-ups
    positions: dict[str, str | None] = field(default_factory=dict)  # by player, where kloppy does not know the code
    date: str = ""
    game_id: str = ""


def is_number(value: object) -> bool:
    try:
        return math.isfinite(float(str(value)))
    except ValueError:
        return False


def require_one_game(name: str, of_events: str, of_teams: str) -> None:
    if of_events and of_teams and of_events != of_teams:
        raise BadFileError(f"{name}: the events are of game {of_events}, and the line-ups of game {of_teams}")

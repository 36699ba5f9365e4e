"""A value, said in plain words."""

import math

from decision_value import pitch
from decision_value.rules import RULES
from decision_value.store.table_schema import Row

UNITS = {"goals": "goals", "thesis": "in reward"}  # what follows an amount, by the model's reward
# The columns that `explain` reads.
EXPLAINED = [
    *("type", "restart", "x", "y", "aim_x", "aim_y", "aim_player", "aim_confidence", "end_x", "end_y"),
    *("keep_probability", "value_added", "verdict", "gap_counts", "regret", "contested", "body_part"),
    *("best_type", "best_x", "best_y", "best_player", "best_keep_probability"),
    *("outcome", "ending", "kept", "scored", "before_penalty", "xg", "spell_xg", "reply_xg"),
]
_RESTARTS = {
    "throw_in": "throw",
    "goal_kick": "goal kick",
    "corner": "corner",
    "free_kick": "free kick",
    "kick_off": "kick-off",
}


def amount(value: float, unit: str = "goals") -> str:
    """Such as "0.46 goals" or "0.004 goals"."""
    digits = 2 if abs(value) >= 0.095 else 3
    return f"{value:z.{digits}f} {unit}".replace("-", "−")


def chance(probability: float) -> str:
    if 0 < probability < 0.005:
        return "under 1%"
    return "over 99%" if probability >= 0.995 else f"{probability:.0%}"


def _direction(dx: float, dy: float) -> str:
    if abs(dx) >= abs(dy) / 2 and dx:
        return "forward" if dx > 0 else "back"
    return "to the left" if dy > 0 else "to the right"


def _destination(start: tuple[float, float], aim: tuple[float, float]) -> str:
    (x, y), side = aim, "left" if aim[1] > pitch.WIDTH / 2 else "right"
    if x >= pitch.LENGTH - 16.5 and abs(y - pitch.WIDTH / 2) <= 20.16:
        was_inside = start[0] >= pitch.LENGTH - 16.5 and abs(start[1] - pitch.WIDTH / 2) <= 20.16
        return ("back " if x < start[0] - 4 else "") + ("across the box" if was_inside else "into the box")
    direction = _direction(x - start[0], y - start[1])
    was_there = (start[1] - pitch.WIDTH / 2) * (1 if side == "left" else -1) > 20.16
    if abs(y - pitch.WIDTH / 2) > 20.16 and not was_there:
        return f"{direction} to the {side} wing" if direction in ("forward", "back") else f"to the {side} wing"
    return direction


def action_words(
    kind: str, start: tuple[float, float], aim: tuple[float, float], restart: str | None = None, to: str | None = None
) -> str:
    """Such as "a 24 m pass into the box"."""
    if kind == "pass":
        metres = round(math.dist(start, aim))
        article = "an" if metres in (8, 11, 18) or 80 <= metres < 90 else "a"
        return f"{article} {metres} m {_RESTARTS.get(restart or '', 'pass')} " + (
            f"to {to}" if to else _destination(start, aim)
        )
    if kind == "carry":
        dx, dy = aim[0] - start[0], aim[1] - start[1]
        return f"a carry {_direction(dx, dy)}" if math.hypot(dx, dy) > 0.1 else "holding the ball"
    if kind == "shot":
        return "a penalty" if restart == "penalty" else f"a shot from {math.dist(start, tuple(pitch.GOAL)):.0f} m"
    return "a take-on" if kind == "take_on" else "a clearance"


def _capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def _odds(kind: str, keep: float | None) -> str:
    return "" if keep is None else f" ({chance(keep)} to {'score' if kind == 'shot' else 'keep the ball'})"


def explain_option(row: Row, start: tuple[float, float], restart: str | None, unit: str = "goals") -> str:
    """One row of a what-if, with its parts."""
    words = action_words(row["type"], start, (row["x"], row["y"]), restart, row["player"])
    said = f"{_capitalised(words)}{_odds(row['type'], row['keep_probability'])} is worth {amount(row['dv'], unit)}"
    if row["keep_probability"] is None:
        return f"{said}."
    kept, lost = (amount(row[name], "").strip() for name in ("value_if_kept", "value_if_lost"))
    return f"{said}: {kept} if it comes off, and {lost} if not."


def _what_happened(row: Row) -> str:
    if row["outcome"] == "goal":
        return "it went in"
    if row["before_penalty"]:
        return "a penalty followed"
    if row["scored"]:
        return "the spell ended in a goal"
    reply = f"the opponent made {amount(row['reply_xg'], 'xG')} in reply" if row["reply_xg"] >= 0.0005 else ""
    later = row["spell_xg"] - (row["xg"] or 0)
    if row["type"] == "shot":
        first = "it did not go in"
    elif row["ending"] == "restart_won":
        first = "it won a set piece"
    elif row["type"] == "clearance":
        first = "the team picked it up" if row["kept"] else "the opponent picked it up"
    else:
        first = "the ball was kept" if row["kept"] else "the ball was lost"
    if later >= 0.0005:
        return f"{first}, and the spell went on to make {amount(later, 'xG')}"
    return f"{first}, and {reply or 'no shot followed'}"


def aim_is_unclear(row: Row) -> bool:
    """Whether a decision is a pass that must be shown by where the ball went, with no figure that rests on its aim."""
    return row["type"] == "pass" and row["aim_confidence"] < RULES.confident


def explain(row: Row, unit: str = "goals") -> str:
    """What he did and what came of it; then, only where the gap counts, the option that was better."""
    start, kind, restart = (row["x"], row["y"]), row["type"], row["restart"]
    if aim_is_unclear(row):
        did = action_words(kind, start, (row["end_x"], row["end_y"]), restart) + ", whose aim is not clear"
    else:
        did = action_words(kind, start, (row["aim_x"], row["aim_y"]), restart, row["aim_player"])
        did += " from a duel in the air" if row["contested"] else " with the head" * (row["body_part"] == "head")
        did += _odds(kind, row["keep_probability"])
        did += f" added {amount(row['value_added'], unit)}" if row["verdict"] == "good" else ""
    said = f"{_capitalised(did)}; {_what_happened(row)}."
    if not row["gap_counts"]:
        return said
    better = action_words(row["best_type"], start, (row["best_x"], row["best_y"]), restart, row["best_player"])
    better += _odds(row["best_type"], row["best_keep_probability"])
    return f"{said} {_capitalised(better)} would have gained {amount(row['regret'], unit)}."

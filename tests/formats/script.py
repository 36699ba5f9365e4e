"""The match. Sides are 0 (home) and 1, players go by shirt, and places are metres from the player's own side."""

import random
from itertools import pairwise
from typing import NamedTuple

import numpy as np

FORMATION = {1: (6, 34), 2: (40, 6), 3: (40, 62), 4: (48, 28), 5: (24, 24), 6: (24, 44)}
FORMATION |= {7: (68, 7), 8: (48, 42), 9: (80, 38), 10: (80, 28), 11: (68, 61)}
LINES = {1: 1, 2: 2, 3: 2, 5: 2, 6: 2, 4: 3, 7: 3, 8: 3, 11: 3, 9: 4, 10: 4, 12: 2, 13: 4}  # keeper to forward
GROUPS = {
    1: "goalkeeper",
    2: "full-back",
    5: "centre-back",
    4: "midfielder",
    7: "winger",
    9: "striker",
    12: "full-back",
}
TEAMS = ("Sim Home", "Sim Away")
DATE = "2024-08-17"
CHANGE_AT, RED_AT = 15.5 * 60, 35.5 * 60  # seconds into the second half
CHANGES = ((2, 12), (10, 13))  # of the home side, at once: who goes off, and who comes on
SENT_OFF = 8  # of the away side


class Play(NamedTuple):
    id: int
    period: int
    seconds: int
    side: int
    shirt: int
    kind: str  # pass, clearance, shot or own_goal
    start: tuple
    end: tuple
    ok: bool = True
    high: bool = False
    to: int = 0
    kick_off: bool = False

    @property
    def player(self):
        return player_id(self.side, self.shirt)

    @property
    def team(self):
        return self.side + 1

    @property
    def clock(self):
        """Minute and second."""
        return divmod(self.seconds + 2700 * (self.period - 1), 60)


def player_id(side, shirt):
    return 100 * (side + 1) + shirt


def place(shirt, seconds):
    """Each player wanders about his slot, so that only one time fits where he is."""
    slot = next((off for off, on in CHANGES if on == shirt), shirt)
    sway = np.array([5 * np.sin(seconds / 7 + slot) + 4 * np.sin(seconds / 23), 2 * np.cos(seconds / 5 + slot)])
    return tuple(np.round(FORMATION[slot] + sway * (0.3 if slot == 1 else 1), 2).tolist())


def on_the_pitch(side, period, seconds):
    shirts = set(FORMATION)
    if period == 2 and side == 0 and seconds > CHANGE_AT:
        shirts = shirts - {off for off, _ in CHANGES} | {on for _, on in CHANGES}
    return sorted(shirts - ({SENT_OFF} if (period, side) == (2, 1) and seconds > RED_AT else set()))


def fixed(xy, side, period):
    """On one pitch, where the home side attacks towards x = 105 in the first half."""
    return tuple(xy) if (side == 0) == (period == 1) else (105 - xy[0], 68 - xy[1])


def plays(attacks=45, every=60):
    """In each half the sides attack by turns. Each attack is four passes, and a shot or a ball that is cleared."""
    dice, found = random.Random(0), []
    endings = {(1, 2): "goal", (2, 2): "goal", (2, 4): "own_goal"}

    def add(*fields, **more):
        found.append(Play(1001 + len(found), *fields, **more))

    for period in (1, 2):
        kick_off, side = True, period - 1
        for attack in range(attacks):
            now, ending = attack * every, endings.get((period, attack), "shot" if attack % 3 == 0 else "lost")
            shirts = on_the_pitch(side, period, now)
            others = [shirt for shirt in shirts if shirt != 9]
            chain = [*(others[(4 * (attack // 2) + step) % len(others)] for step in range(4)), 9]
            for passer, receiver in pairwise(chain):
                start, arrives = (
                    (52.5, 34) if kick_off else place(passer, now),
                    receiver != 9 or ending in ("goal", "shot"),
                )
                end = place(receiver, now + 2)
                add(period, now, side, passer, "pass", start, end, arrives, dice.random() < 0.2, receiver, kick_off)
                now, kick_off = now + 2, False
            if ending in ("goal", "shot"):
                add(period, now, side, 9, "shot", end, (105, 34), ending == "goal")
            else:
                there = (105 - end[0], 68 - end[1])
                add(period, now, 1 - side, 5, "own_goal" if ending == "own_goal" else "clearance", there, there)
            kick_off, side = ending in ("goal", "own_goal"), 1 - side
    return found


def score(script):
    scorers = [
        p.side if p.kind == "shot" else 1 - p.side
        for p in script
        if p.kind == "own_goal" or (p.kind == "shot" and p.ok)
    ]
    return scorers.count(0), scorers.count(1)

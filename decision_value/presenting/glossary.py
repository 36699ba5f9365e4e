"""The one name and meaning of each quantity, for the report, the explorer and the terminal.

One moment is always in goals. A mean over many is per 100 decisions, and a player's total per 90 minutes.
"""

from typing import NamedTuple


class Term(NamedTuple):
    name: str
    meaning: str


GLOSSARY = {
    "xg": Term("xG", "the chance that a shot scores"),
    "spell": Term("Spell", "one team's time on the ball, until the opponent plays it"),
    "move": Term("Move", "one player's time on the ball, from first touch to release"),
    "net_xg": Term("Net xG", "the xG that a team makes from its spell, less what the opponent makes in reply"),
    "dv": Term("DV", "decision value: the net xG to expect once the player has chosen"),
    "advantage": Term("Advantage", "what a choice added, against what players usually do in that moment"),
    "regret": Term("Regret", "what a better option would have gained; it needs a 360 frame or tracking"),
    "mistake": Term(
        "Mistake", "a cheap giveaway or a clear chance passed up, put down to the choice or to its execution"
    ),
    "impact": Term("Impact", "the goals per 90 that a player adds over the average in his position"),
    "strength": Term("Strength", "the goals a match by which a team would beat the season's average team"),
    "rating": Term(
        "Choice",
        "how many other options the choices beat, allowing for position, moment and his own skill; 50 is the average",
    ),
    "value_added": Term("Value added", "what the ball was worth after an action, less before it"),
    "received": Term("Receiving", "the value added by passes that reached the player"),
    "defending": Term(
        "Defending", "what his challenges took from the opponent, less what they gave, against the chances that he had"
    ),
    "shot_stopping": Term("Shot-stopping", "the goals that a keeper kept out, beyond the average keeper"),
    "risk": Term(
        "Risk taken",
        "how many more of 100 passes and carries than usual were expected to be lost; a style, and no fault",
    ),
    "execution": Term("Execution", "what the ball was worth after an action, less what was expected of that choice"),
    "security": Term(
        "Ball security", "how many more of 100 passes and carries kept the ball than was expected of them"
    ),
    "xt": Term("xT", "expected threat: what having the ball at a place is worth, whoever is near"),
    "reliability": Term(
        "Reliability", "how far a measure repeats between two halves of the matches; 1 is perfectly and 0 not at all"
    ),
    "range": Term("Range", "figures in brackets or after ± hold the true value 95 times in 100"),
    "clear": Term(
        "Clear, or a hint",
        "a clear difference is too large for chance, even after looking at nine figures; a hint may be chance",
    ),
}

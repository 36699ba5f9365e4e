"""Passages of play, written out as words."""

import msgspec
import numpy as np
import polars as pl

from decision_value.football.episodes import episode_table
from decision_value.football.match import with_match_state
from decision_value.football.moves import with_moves
from decision_value.football.spells import with_net_xg
from decision_value.providers.statsbomb.convert import action_table
from decision_value.providers.statsbomb.events import event_table
from decision_value.providers.statsbomb.schema import Event
from decision_value.providers.statsbomb.spadl import to_spadl

END = {"end_location": [70, 40]}


def named(name):
    return {"name": name}


PLAYS = {
    "pass": ("Pass", {"pass": END}),
    "miss": ("Pass", {"pass": END | {"outcome": named("Incomplete")}}),
    "offside": ("Pass", {"pass": END | {"outcome": named("Pass Offside")}}),
    "injury": ("Pass", {"pass": END | {"outcome": named("Injury Clearance")}}),
    "touch": ("Carry", {"carry": {"end_location": [72.5, 40]}}),
    "run": ("Carry", {"carry": {"end_location": [80, 40]}}),
    "unseen": ("Pass", {"pass": END}),
    "carry": ("Carry", {"carry": END}),
    "beat": ("Dribble", {"dribble": {"outcome": named("Complete")}}),
    "stopped": ("Dribble", {"dribble": {"outcome": named("Incomplete")}}),
    "shot": ("Shot", {"shot": END | {"statsbomb_xg": 0.2, "outcome": named("Saved")}}),
    "goal": ("Shot", {"shot": END | {"statsbomb_xg": 0.2, "outcome": named("Goal")}}),
    "penalty": ("Shot", {"shot": END | {"statsbomb_xg": 0.78, "outcome": named("Goal"), "type": named("Penalty")}}),
    "clear": ("Clearance", {}),
    "foul": ("Foul Committed", {}),
    "miscontrol": ("Miscontrol", {}),
    "own-goal": ("Own Goal Against", {}),
    "tackle": ("Duel", {"duel": {"type": named("Tackle"), "outcome": named("Won")}}),
    "lunge": ("Duel", {"duel": {"type": named("Tackle"), "outcome": named("Lost In Play")}}),
} | {
    kind.lower().replace(" ", "-"): ("Pass", {"pass": END | {"type": named(kind)}})
    for kind in ("Corner", "Throw-in", "Free Kick", "Kick Off")
}


def events_of(story):
    """Capitals are the opponent's, '|' starts a period and '...' is a long wait."""
    events, period, seconds = [], 1, 0
    for word in story.split():
        period, seconds = period + (word == "|"), seconds + (40 if word == "..." else 1)
        if word not in ("|", "..."):
            kind, detail = PLAYS[word.lower()]
            team = 1 + word.isupper()
            events.append(
                {
                    "id": f"{word}-{len(events)}",
                    "period": period,
                    "timestamp": f"00:{seconds // 60:02}:{seconds % 60:02}.000",
                    "possession": 1,
                }
                | {
                    "type": named(kind),
                    "team": {"id": team},
                    "player": {"id": team},
                    "location": [72 if team == 1 else 24, 40],
                }
                | detail
            )
    return with_match_state(event_table(msgspec.convert(events, list[Event]), [], (1, 2)), 1)


def actions_of(story):
    events = events_of(story)
    actions = action_table(to_spadl(events, 1, 1, (2, 2)), events)
    unseen = pl.col("event_id").str.starts_with("unseen")
    return actions.with_columns(view=pl.when(unseen).then(pl.lit("events")).otherwise(pl.lit("360")))


def decisions_of(story):
    return with_net_xg(with_moves(episode_table(actions_of(story))))


def random_story(seed):
    random = np.random.default_rng(seed)
    chosen = random.choice([*PLAYS, *["pass", "carry"] * 8], 300)
    words = [word.upper() if random.random() < 0.3 else word for word in chosen]
    return " ".join([*words[:150], "|", *words[150:]])

"""Whether a match as it was read agrees with what its own files say of it."""

from enum import StrEnum

import polars as pl

from decision_value.errors import MissingFileError
from decision_value.football.actions import IS_DECISION
from decision_value.football.match import Match, counted_score
from decision_value.football.minutes import minutes_table

WHOLE_HALF = 40 * 60  # seconds; where one half's actions run this long, the other's must too
MINUTES_APART = 1.0  # by which a side's minutes may miss what is due
NOT_READ = "not_read"  # the fate of a pass or shot that its reader lost


class Fault(StrEnum):
    """What a match may fail, the gravest first."""

    HALVES = "halves"
    GOALS = "goals"
    PLAYS = "plays"
    TRACKING = "tracking"
    FRAMES = "three-sixty"
    LINE_UPS = "lineups"
    MINUTES = "minutes"


def _halves(match: Match) -> str:
    ends = dict(match.actions.group_by("period").agg(pl.max("seconds")).iter_rows())
    for period, name in ((1, "first"), (2, "second")):
        if period not in ends:
            return f"Its events lack the {name} half"
        if ends[period] < WHOLE_HALF <= ends.get(3 - period, 0):
            return f"Its events stop {ends[period] / 60:.0f} minutes into the {name} half"
    return ""


def _goals(match: Match) -> str:
    counted, listed = counted_score(match.fixture, match.actions), [match.fixture.home_score, match.fixture.away_score]
    return (
        ""
        if counted == listed
        else "Its events give the score {}-{}, and it is listed as {}-{}".format(*counted, *listed)
    )


def _plays(match: Match) -> str:
    lost = match.event_fates.get(NOT_READ)
    return f"{lost} of the passes and shots in its file could not be read" if lost else ""


def _minutes(match: Match) -> str:
    totals = dict(minutes_table(match.line_ups).group_by("team_id").agg(pl.sum("minutes")).iter_rows())
    sides = {match.fixture.home_team_id: match.fixture.home_team, match.fixture.away_team_id: match.fixture.away_team}
    for team_id, due in match.minutes_due.items():
        if abs(totals.get(team_id, 0) - due) > MINUTES_APART:
            return (
                f"The minutes of {sides[team_id]} add up to {totals.get(team_id, 0):.0f}, "
                f"where its players on the pitch make {due:.0f}"
            )
    without = set(match.actions.filter(IS_DECISION)["player_id"].unique()) - set(match.line_ups["player_id"])
    return f"{len(without)} player(s) act, and have no minutes" if without and match.minutes_due else ""


def faults(match: Match) -> dict[Fault, str]:
    """What fails, each in a sentence. Frames and line-ups are optional, so their plain absence is no fault."""
    found = {
        Fault.HALVES: _halves(match),
        Fault.GOALS: _goals(match),
        Fault.PLAYS: _plays(match),
        Fault.TRACKING: ". ".join(f"Tracking is not used {where}" for where in match.untracked),
        Fault.MINUTES: _minutes(match),
    }
    for kind, error in match.unread.items():
        if type(error) is not MissingFileError or kind == Fault.TRACKING:
            found[Fault(kind)] = f"Valued without its {kind} file: {error}"
    return {fault: found[fault] for fault in Fault if found.get(fault)}

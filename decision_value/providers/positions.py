"""Each player's position through a match: the provider's where it is exact, and else from where he played."""

from typing import NamedTuple

import polars as pl

from decision_value import pitch
from decision_value.football.actions import Restart
from decision_value.football.minutes import POSITION_GROUPS, SAME_CHANGE, Change, Clock, Stint, listed_positions
from decision_value.providers.inference import BY_THE_KEEPER
from decision_value.providers.recorded import ATTACK, DEFENCE, MIDFIELD

ENOUGH = 10  # open-play actions that say more of a substitute than the man whom he replaced does
WIDE = {DEFENCE: 21.0, MIDFIELD: 21.0, ATTACK: 20.0}  # metres from the middle, at his median action
DEEP, ADVANCED, UP_FRONT = -5.0, 10.0, 14.0  # metres ahead of his team, on average
THROW_INS = 4  # in a match. In StatsBomb's line-ups 95% of full-backs take as many, and 2% of wingers
KEEPERS_REACH = 16.5  # a player who is nearer his own goal line than this, on average, keeps goal
# The groups of each line: central, then wide.
_GROUPS = {
    DEFENCE: ("centre-back", "full-back"),
    MIDFIELD: ("midfielder", "winger", "attacking-midfielder"),
    ATTACK: ("striker", "winger"),
}


class Haunts(NamedTuple):
    """Where a player had the ball in open play."""

    actions: int = 0
    x: float = pitch.LENGTH / 2
    ahead: float = 0.0
    width: float = 0.0
    keeping: float = 0.0  # the share of all his actions that only keepers make
    throw_ins: int = 0


def _haunts(actions: pl.DataFrame) -> dict[int, Haunts]:
    x, y = (pl.when(pl.col("restart").is_null()).then(axis) for axis in "xy")
    rows = actions.select(
        "player_id",
        x=x,
        ahead=x - x.mean().over("team_id"),
        width=(y - pitch.WIDTH / 2).abs(),
        keeping=BY_THE_KEEPER,
        throws=pl.col("restart") == Restart.THROW_IN,
    )
    table = rows.group_by("player_id").agg(
        pl.count("x").alias("n"), pl.mean("x", "ahead"), pl.median("width"), pl.mean("keeping"), pl.sum("throws")
    )
    return {row[0]: Haunts(*row[1:]) for row in table.drop_nulls().iter_rows()}


def estimated(line: str | None, haunts: Haunts) -> str:
    """His group within a line of the team, or in any."""
    if line is None:
        if haunts.keeping > 0.2 or haunts.x < KEEPERS_REACH:
            return "goalkeeper"
        at_the_back = haunts.ahead < (ADVANCED if haunts.width > WIDE[DEFENCE] else DEEP)
        line = DEFENCE if at_the_back else ATTACK if haunts.ahead > UP_FRONT else MIDFIELD
    if haunts.width > WIDE[line]:
        return "full-back" if line == MIDFIELD and haunts.throw_ins >= THROW_INS else _GROUPS[line][1]
    return "attacking-midfielder" if line == MIDFIELD and haunts.ahead > ADVANCED else _GROUPS[line][0]


def positions_held(
    played: list[Stint], changes: list[Change], usual: dict[int, str | None], actions: pl.DataFrame, clock: Clock
) -> tuple[dict[int, list[tuple[float, str]]], bool]:
    """Each player's groups in order, with the time of each; and whether any had to be estimated."""
    listed, haunts, any_estimated = listed_positions(changes, clock), _haunts(actions), False
    held: dict[int, list[tuple[float, str]]] = {}
    for stint in played:
        player, own = stint.player_id, haunts.get(stint.player_id, Haunts())
        taken_over = held[stint.replaces][-1][1] if stint.replaces in held else None
        # Where several players change at once, nothing says who took whose place.
        leaving = (s for s in played if s.team_id == stint.team_id and abs(s.end - stint.start) <= SAME_CHANGE)
        vacant = {held[other.player_id][-1][1] for other in leaving if other.player_id in held}
        held[player] = []
        unlisted = [(0.0, usual.get(player))]
        for time, said in listed.get(player) or unlisted:
            if said in POSITION_GROUPS:
                held[player].append((time, said))
                continue
            group, any_estimated = estimated(said, own), True
            is_unsure = own.actions < ENOUGH and not (own.actions and group in vacant)
            fits = said is None or taken_over in _GROUPS[said]
            held[player].append((time, taken_over if taken_over and is_unsure and fits else group))
    return held, any_estimated

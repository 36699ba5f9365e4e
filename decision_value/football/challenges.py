"""What players did to get the ball, or to stop the opponent, as far as their provider records it."""

from enum import StrEnum

import polars as pl

from decision_value.football.match import SHOOT_OUT


class Challenge(StrEnum):
    """A duel is for a ball in the air, or a loose one. A claim is a keeper's catch, punch or smother."""

    TACKLE = "tackle"
    INTERCEPTION = "interception"
    BLOCK = "block"
    CLEARANCE = "clearance"
    DUEL_WON = "duel_won"
    CLAIM = "claim"
    PRESSURE = "pressure"
    BEATEN = "beaten"
    DUEL_LOST = "duel_lost"
    FOUL = "foul"
    SAVE = "save"
    CONCEDED = "conceded"  # by the keeper; it follows from the shots, so no provider is asked


AREAS = ("box", "near", "middle", "far")  # his own penalty area, the rest of that third, and the other two thirds
CHALLENGE_SCHEMA = {
    "event_id": pl.String,
    "period": pl.Int64,
    "seconds": pl.Float64,  # when it was over
    "team_id": pl.Int64,
    "player_id": pl.Int64,
    "challenge": pl.String,
}
_OF_SPADL = {
    "tackle": Challenge.TACKLE,
    "interception": Challenge.INTERCEPTION,
    "clearance": Challenge.CLEARANCE,
    "foul": Challenge.FOUL,
    "keeper_claim": Challenge.CLAIM,
    "keeper_punch": Challenge.CLAIM,
    "keeper_save": Challenge.SAVE,
}
IN_SPADL = pl.col("type_name").replace_strict({name: kind.value for name, kind in _OF_SPADL.items()}, default=None)


def challenge_table(rows: pl.DataFrame) -> pl.DataFrame:
    """Of rows with the columns of `CHALLENGE_SCHEMA`, those that are a known player's challenge, in order."""
    table = rows.select(pl.col(name).cast(kind) for name, kind in CHALLENGE_SCHEMA.items())
    table = table.drop_nulls(["challenge", "player_id"]).filter(pl.col("period") < SHOOT_OUT)
    return table.sort("period", "seconds", maintain_order=True)

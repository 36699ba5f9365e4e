"""StatsBomb's events as challenges."""

import polars as pl

from decision_value.football.challenges import Challenge, challenge_table

_BY_TYPE = {
    "Block": Challenge.BLOCK,
    "Clearance": Challenge.CLEARANCE,
    "Dribbled Past": Challenge.BEATEN,
    "Foul Committed": Challenge.FOUL,
    "Interception": Challenge.INTERCEPTION,
    "Pressure": Challenge.PRESSURE,
}
_BY_SUBTYPE = {
    "Aerial Lost": Challenge.DUEL_LOST,
    "Interception": Challenge.INTERCEPTION,  # a pass that also cut the ball out
    "Tackle": Challenge.TACKLE,
    **dict.fromkeys(["Collected", "Keeper Sweeper", "Punch", "Smother"], Challenge.CLAIM),
    **dict.fromkeys(["Shot Saved", "Shot Saved to Post", "Penalty Saved", "Penalty Saved to Post"], Challenge.SAVE),
}


def _named(column: str, kinds: dict[str, Challenge]) -> pl.Expr:
    return pl.col(column).replace_strict({name: kind.value for name, kind in kinds.items()}, default=None)


def challenges(events: pl.DataFrame) -> pl.DataFrame:
    """From an `event_table`. Pressure lasts, and bears on what the opponent plays at its end."""
    won_in_the_air = pl.when("contested").then(pl.lit(Challenge.DUEL_WON.value))
    kind = pl.coalesce(won_in_the_air, _named("event_type", _BY_TYPE), _named("subtype", _BY_SUBTYPE))
    lasts = pl.when(event_type="Pressure").then("duration").fill_null(0)
    return challenge_table(events.with_columns(challenge=kind, seconds=pl.col("seconds") + lasts))

"""Whether a match's places and clocks could be those of football. A match in other units would poison a model."""

import polars as pl

from decision_value import pitch
from decision_value.football.actions import OFF_THE_PITCH, in_play

MOST_ASTRAY = 0.02  # the share of actions that may be off the pitch, or out of order, each a slip of its own
LONGEST_PERIOD = 75 * 60  # seconds, with every stoppage
ENOUGH = 100  # actions; fewer need not cover the pitch, or take any time
SECONDS_PER_ACTION = 0.5  # on average at the very least; real matches take about three


def why_impossible(actions: pl.DataFrame) -> str:
    """What cannot be true of these actions; empty if nothing."""
    played = in_play(actions)
    if (astray := played.select(OFF_THE_PITCH.mean()).item() or 0) > MOST_ASTRAY:
        return f"{astray:.0%} of its actions are far off the pitch, so its places are not in the provider's units"
    for axis, size in (("x", pitch.LENGTH), ("y", pitch.WIDTH)):
        span = played.select(pl.col(axis).max() - pl.col(axis).min()).item()
        if len(played) >= ENOUGH and span < size / 2:
            return f"its actions span only {span:.0f} m in {axis}, so its places are not in the provider's units"
    for (period,), part in played.partition_by("period", as_dict=True).items():
        first, last, backwards = part.select(
            first=pl.min("seconds"), last=pl.max("seconds"), backwards=(pl.col("seconds").diff() < -1).mean()
        ).row(0)
        if last > LONGEST_PERIOD or first < -60:
            return f"the clock of period {period} runs from {first / 60:.0f} to {last / 60:.0f} minutes"
        if len(part) >= ENOUGH and last - first < SECONDS_PER_ACTION * len(part):
            return f"the clock of period {period} gives {len(part)} actions only {last - first:.0f} seconds"
        if len(part) >= ENOUGH and backwards > MOST_ASTRAY:
            return f"the clock of period {period} runs backwards at {backwards:.0%} of its actions"
    return ""

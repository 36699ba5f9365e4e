"""How often each kind of play is chosen, beside how often the optimal policy would (sections 6.3 to 6.5)."""

import numpy as np
import polars as pl

from decision_value.pitch import Array
from decision_value.policy.logged import Logged, tilted
from decision_value.policy.possessions import PLAYS
from decision_value.policy.surfaces import LONG_BALL, SECTOR_ANGLES, SHOOT

_OFF_AXIS = np.abs(SECTOR_ANGLES)
_DIRECTIONS = np.append(
    np.select([np.pi / 4 > _OFF_AXIS, 3 * np.pi / 4 < _OFF_AXIS], ["forward", "backward"], "sideways"), "shot"
)


def step_shares(logged: Logged, tilt: Array) -> pl.DataFrame:
    """One row per step, view ('lane' or 'phase') and play: whether it was made, and its chance under each policy."""
    choices, choice = logged.choices, logged.column("choice")
    shot, long = np.arange(SHOOT + 1) == SHOOT, (logged.column("length") > LONG_BALL) & (choice != SHOOT)
    plays = {name: (name == _DIRECTIONS, _DIRECTIONS[choice] == name) for name in PLAYS["lane"]} | {
        "short pass": (~shot * (1 - choices.long), (choice != SHOOT) & ~long),
        "long ball": (choices.long, long),
    }
    policy = tilted(choices.chance, tilt)
    return pl.concat(
        logged.steps.select(
            "competition_id",
            "season_id",
            "team_id",
            "match_id",
            view=pl.lit(view),
            where=pl.col(view),
            play=pl.lit(name),
            made=plays[name][1],
            expected=(choices.chance * plays[name][0]).sum(axis=1),
            wanted=(policy * plays[name][0]).sum(axis=1),
        )
        for view, names in PLAYS.items()
        for name in names
    )


def propensity_table(shares: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """`actual` is the observed share. `optimal` scales it by how much more the optimal policy wants that play than
    the network expects it, so that the network's misfit to a team's style is not mistaken for advice."""
    place = [*by, "view", "where"]
    table = shares.group_by(*place, "play").agg(
        decisions=pl.len(),
        actual=pl.col("made").mean(),
        ratio=pl.col("wanted").sum() / pl.col("expected").sum().clip(1e-9),
    )
    scaled = pl.col("actual") * pl.col("ratio")
    table = table.with_columns(optimal=scaled / scaled.sum().over(place)).drop("ratio")
    return table.with_columns(change=pl.col("optimal") - pl.col("actual")).sort(*place, "play")

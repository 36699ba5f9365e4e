"""What-ifs (section 5.3.3): the value of any action in one moment."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.aims import CARRY_LENGTH, directions_of, fixed_aims
from decision_value.critic.options import objections, options
from decision_value.critic.protocol import Critic
from decision_value.errors import SettingsError
from decision_value.football.actions import CARRY, PASS, TYPES
from decision_value.football.moment import Moment
from decision_value.pitch import Array

# ("pass", x, y) or ("carry", x, y); "shot", "take_on" and "clearance" need no destination.
Action = str | Sequence[Any]


def _parse(action: Action) -> tuple[int, tuple[float, float]]:
    name, *place = [action] if isinstance(action, str) else list(action)
    name = str(name).strip().lower().replace("-", "_")
    if name not in TYPES:
        raise SettingsError(f"There is no action {name!r}. There are: {', '.join(TYPES)}.")
    if not place and name not in ("pass", "carry"):
        return TYPES.index(name), (math.nan, math.nan)
    try:
        x, y = map(float, place)
    except (TypeError, ValueError):
        raise SettingsError(f"A {name} needs a destination of two numbers, x and y.") from None
    if not (0 <= x <= pitch.LENGTH and 0 <= y <= pitch.WIDTH):
        raise SettingsError(f"The {name} to ({x:g}, {y:g}) ends off the pitch, which is 105 by 68 metres.")
    return TYPES.index(name), (x, y)


def _requested(moment: Moment, actions: Sequence[Action], recorded_ends: bool) -> tuple[Array, Array, Array]:
    """Types, the destinations asked for, and the aims that the critic was taught to read them as."""
    types, asked = map(np.array, zip(*map(_parse, actions), strict=True))
    ball, given = np.tile(moment.ball, (len(types), 1)), ~np.isnan(asked[:, :1])
    taught = fixed_aims(ball, types, directions_of(ball, np.where(given, asked, ball)))
    # A carry that the touchline cuts short keeps its aim on the line.
    to_line = ((asked == 0) | (asked == pitch.SIZE)).any(axis=1) & (pitch.length_of(asked - ball) <= CARRY_LENGTH)
    as_asked = (types == PASS) | recorded_ends | ((types == CARRY) & to_line)
    aims = np.where(given & as_asked[:, None], asked, taught)
    return types, np.where(given & (types == CARRY)[:, None], asked, aims), aims


def value_actions(
    critic: Critic, moment: Moment, actions: Sequence[Action] | None, recorded_ends: bool = False
) -> pl.DataFrame:
    """One row per action; without any, per option open to the player, best first. `x`, `y` is the aim valued."""
    scene = moment.scene()
    if actions:
        types, asked, aims = _requested(moment, actions, recorded_ends)
    else:
        every_type, every_aim, open_ = options(scene)
        types, asked, aims = every_type[open_], every_aim[open_], every_aim[open_]
    q, v = critic.values(scene, types[None], aims[None])
    against = objections(scene, types[None], asked[None])
    notes = [
        "; ".join(reason for reason, applies in against.items() if applies[0, i]) or None for i in range(len(types))
    ]
    xt = critic.threat.at(aims)
    table = pl.DataFrame(
        {
            "type": np.array(TYPES)[types],
            "x": aims[:, 0],
            "y": aims[:, 1],
            "dv": q[0],
            "advantage": q[0] - v[0],
            "xt": xt,
            "xt_added": xt - critic.threat.at(scene.ball)[0],
            "supported": [note is None for note in notes],
            "note": pl.Series(notes, dtype=pl.String),
        }
    )
    return table if actions else table.sort("dv", descending=True)


def pass_surface(critic: Critic, moment: Moment) -> dict[str, Array]:
    """(105, 68) grids: the DV of a pass to every cell, the cell's xT, and whether the data supports that pass."""
    scene, aims = moment.scene(), pitch.cell_centres().reshape(1, -1, 2)
    types = np.full(aims.shape[:2], PASS)
    grids = {
        "dv": critic.values(scene, types, aims)[0],
        "xt": critic.threat.at(aims),
        "supported": ~np.any(list(objections(scene, types, aims).values()), axis=0),
    }
    return {name: grid.reshape(pitch.LENGTH, pitch.WIDTH) for name, grid in grids.items()}

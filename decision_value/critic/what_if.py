"""What-ifs (section 5.3.3): the value of any action in one moment."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.aims import CARRY_LENGTH, directions_of, fixed_aims
from decision_value.critic.judging import judge, offer, was_on
from decision_value.critic.options import RECEIVING, objections
from decision_value.critic.protocol import Critic
from decision_value.errors import SettingsError
from decision_value.football.actions import ANY, CARRY, HEADER, MANNERS, PASS, TYPES, manner_codes
from decision_value.football.moment import Moment
from decision_value.pitch import Array

# ("pass", x, y) or ("carry", x, y); "shot", "take_on" and "clearance" need no destination. One of MANNERS may follow.
Action = str | Sequence[Any]


def _parse(action: Action) -> tuple[int, tuple[float, float], int]:
    name, *place = [action] if isinstance(action, str) else list(action)
    name = str(name).strip().lower().replace("-", "_")
    if name not in TYPES:
        raise SettingsError(f"There is no action {name!r}. There are: {', '.join(TYPES)}.")
    manner = ANY
    if len(place) in (1, 3) and isinstance(place[-1], str):
        if (word := place.pop().strip().lower()) not in MANNERS:
            raise SettingsError(f"A {name} cannot be played {word!r}. Choose from: {', '.join(MANNERS)}.")
        manner = MANNERS.index(word)
    if not place and name not in ("pass", "carry"):
        return TYPES.index(name), (math.nan, math.nan), manner
    try:
        x, y = map(float, place)
    except (TypeError, ValueError):
        raise SettingsError(f"A {name} needs a destination of two numbers, x and y.") from None
    if not (0 <= x <= pitch.LENGTH and 0 <= y <= pitch.WIDTH):
        raise SettingsError(f"The {name} to ({x:g}, {y:g}) ends off the pitch, which is 105 by 68 metres.")
    return TYPES.index(name), (x, y), manner


def _real_manner(moment: Moment) -> int:
    real = moment.decision
    if not real:
        return ANY
    columns = dict.fromkeys(["type", "height", "body_part"], pl.String)
    return int(manner_codes(pl.DataFrame([{name: real.get(name) for name in columns}], schema=columns))[0])


def _requested(moment: Moment, asked: Sequence[Action], recorded_ends: bool) -> tuple[Actions, Array]:
    """The actions as the critic was taught to read them, (1, K), and the destinations that were asked for."""
    types, places, manners = map(np.array, zip(*map(_parse, asked), strict=True))
    ball, given = np.tile(moment.ball, (len(types), 1)), ~np.isnan(places[:, :1])
    taught = fixed_aims(ball, types, directions_of(ball, np.where(given, places, ball)))
    # A carry that the touchline cuts short keeps its aim on the line.
    to_line = ((places == 0) | (places == pitch.SIZE)).any(axis=1) & (pitch.length_of(places - ball) <= CARRY_LENGTH)
    as_asked = (types == PASS) | recorded_ends | ((types == CARRY) & to_line)
    aims = np.where(given & as_asked[:, None], places, taught)
    if real := moment.decision:
        # What the player did is played as he played it. A ball at head height is headed, whatever is done with it.
        is_real = (types == TYPES.index(real["type"])) & (pitch.length_of(aims - (real["aim_x"], real["aim_y"])) < 0.01)
        manner = _real_manner(moment)
        manners = np.where((manners == ANY) & (is_real | (manner == HEADER)), manner, manners)
    return Actions(types[None], aims[None], manners[None]), np.where(given & (types == CARRY)[:, None], places, aims)


def value_actions(
    critic: Critic, moment: Moment, asked: Sequence[Action] | None, recorded_ends: bool = False
) -> pl.DataFrame:
    """One row per action; without any, per open option: those that were on, best first. `x`, `y` is the aim valued."""
    scene, extra = moment.scene(), {}
    if asked:
        actions, destinations = _requested(moment, asked, recorded_ends)
    else:
        offered = offer(critic, scene, np.array([_real_manner(moment) == HEADER]), None)
        is_open = np.flatnonzero(offered.propensity[0] > 0)
        actions = offered.actions.columns(is_open[None])
        destinations = actions.aims[0]
        extra = {"propensity": offered.propensity[0, is_open], "on": was_on(offered)[0, is_open]}
    if not actions.types.size:
        raise SettingsError("No option is open in this moment. Name the actions to value.")
    values, (types, aims, manners) = critic.values(scene, actions), actions.rows(0)
    against = objections(scene, actions._replace(aims=destinations[None]))
    notes = [
        "; ".join(reason for reason, applies in against.items() if applies[0, i]) or None for i in range(len(types))
    ]
    xt = critic.threat.at(aims)
    table = pl.DataFrame(
        {
            "type": np.array(TYPES)[types],
            "x": aims[:, 0],
            "y": aims[:, 1],
            "player": pl.Series(
                [
                    moment.name_at(aim, RECEIVING) if kind == PASS else None
                    for kind, aim in zip(types, aims, strict=True)
                ],
                dtype=pl.String,
            ),
            "manner": np.array(MANNERS)[manners],
            "dv": values.dv[0],
            "keep_probability": values.keep[0],
            "value_if_kept": values.if_kept[0],
            "value_if_lost": values.if_lost[0],
            "uncertainty": values.members[0].std(axis=-1),
            "advantage": values.dv[0] - values.state_value[0],
            "xt": xt,
            "xt_added": xt - critic.threat.at(scene.ball)[0],
            "supported": [note is None for note in notes],
            "note": pl.Series(notes, dtype=pl.String),
            **extra,
        }
    ).fill_nan(None)
    return table if asked else table.sort("on", "dv", descending=True)


def better_option(critic: Critic, moment: Moment) -> tuple[str, float, float] | None:
    """What would have been better than a real moment's choice, as its players now stand, if anything is known."""
    if not moment.seen or moment.decision.get("choice") is None:
        return None
    real = moment.decision
    chosen, _ = _requested(moment, [(real["type"], real["aim_x"], real["aim_y"])], recorded_ends=True)
    scene = moment.scene()
    found = judge(critic, scene, chosen, critic.values(scene, chosen))
    x, y = found.best.aims[0, 0].tolist()
    return (TYPES[found.best.types.item()], x, y) if found.regret.item() > 0 else None


def pass_surface(critic: Critic, moment: Moment) -> dict[str, Array]:
    """(105, 68) grids: the DV of a pass to every cell, the cell's xT, and whether the data supports that pass."""
    scene, aims = moment.scene(), pitch.cell_centres().reshape(1, -1, 2)
    passes = Actions.imagined(np.full(aims.shape[:2], PASS), aims)
    if _real_manner(moment) == HEADER:
        passes.manners[:] = HEADER
    grids = {
        "dv": critic.values(scene, passes).dv,
        "xt": critic.threat.at(aims),
        "supported": ~np.any(list(objections(scene, passes).values()), axis=0),
    }
    return {name: grid.reshape(pitch.LENGTH, pitch.WIDTH) for name, grid in grids.items()}

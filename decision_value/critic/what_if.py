"""What-ifs (section 5.3.3): the value of any action in one moment."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.actions import Actions, ValuedOptions
from decision_value.critic.aims import directions_of, fixed_aims
from decision_value.critic.judging import judge, offer, was_on
from decision_value.critic.options import objections
from decision_value.critic.protocol import Critic
from decision_value.errors import SettingsError
from decision_value.football.actions import ANY, CARRY, HEADER, MANNERS, PASS, SHOT, TYPES, manner_codes
from decision_value.football.moment import Moment
from decision_value.pitch import Array
from decision_value.rules import RULES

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


def _as_he_played(moment: Moment, actions: Actions) -> Actions:
    """What the player did, to the same square metre, takes his manner. A ball that he headed can only be headed."""
    real, manner = moment.decision, _real_manner(moment)
    if moment.context.get("contested") and real.get("type") != "shot":  # as among the options
        unsaid_shot = (actions.types == SHOT) & (actions.manners == ANY)
        actions = actions._replace(manners=np.where(unsaid_shot, HEADER, actions.manners))
    if not real:
        return actions
    same_cell = (np.floor(actions.aims) == np.floor((real["aim_x"], real["aim_y"]))).all(axis=-1)
    is_his = (actions.types == TYPES.index(real["type"])) & same_cell | (manner == HEADER)
    return actions._replace(manners=np.where((actions.manners == ANY) & is_his, manner, actions.manners))


def _requested(moment: Moment, asked: Sequence[Action], recorded_ends: bool) -> tuple[Actions, Array]:
    """The actions as the critic was taught to read them, (1, K), and the destinations that were asked for."""
    types, places, manners = map(np.array, zip(*map(_parse, asked), strict=True))
    ball, given = np.tile(moment.ball, (len(types), 1)), ~np.isnan(places[:, :1])
    taught = fixed_aims(ball, types, directions_of(ball, np.where(given, places, ball)))
    # A carry that the touchline cuts short keeps its aim on the line.
    to_line = ((places == 0) | (places == pitch.SIZE)).any(axis=1) & (
        pitch.length_of(places - ball) <= RULES.carry_length
    )
    as_asked = (types == PASS) | recorded_ends | ((types == CARRY) & to_line)
    aims = np.where(given & as_asked[:, None], places, taught)
    actions = _as_he_played(moment, Actions(types[None], aims[None], manners[None]))
    return actions, np.where(given & (types == CARRY)[:, None], places, aims)


def _options(critic: Critic, moment: Moment) -> ValuedOptions:
    if not critic.reads_frames:
        raise SettingsError(
            "This model has learned from no frames, so it offers no options. Name the actions to value, or train one "
            "on matches with 360 frames or tracking."
        )
    return offer(critic, moment.scene(), np.array([_real_manner(moment) == HEADER]), None)


def value_actions(
    critic: Critic, moment: Moment, asked: Sequence[Action] | None, recorded_ends: bool = False
) -> pl.DataFrame:
    """One row per action; without any, per open option: those that were on, best first. `x`, `y` is the aim valued."""
    scene, extra = moment.scene(), {}
    if asked:
        actions, destinations = _requested(moment, asked, recorded_ends)
    else:
        offered = _options(critic, moment)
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
                    moment.name_at(aim, RULES.receiving) if kind == PASS else None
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


def best_option(critic: Critic, moment: Moment) -> dict[str, Any] | None:
    """A real moment's best option as its players now stand, named as in `decisions`. None if it was not judged."""
    real = moment.decision
    if real.get("regret") is None or not critic.reads_frames:
        return None
    chosen, _ = _requested(moment, [(real["type"], real["aim_x"], real["aim_y"])], recorded_ends=True)
    scene = moment.scene()
    values = critic.values(scene, chosen)
    found = judge(critic, scene, chosen, values)
    x, y = found.best.aims[0, 0].tolist()
    gap = {"regret_low": found.regret_low.item(), "state_value": values.state_value.item()}
    return {"best_type": TYPES[found.best.types.item()], "best_x": x, "best_y": y} | gap


def shot_propensity(critic: Critic, moment: Moment) -> float:
    """How often players shoot in such a moment, as its options have it."""
    offered = _options(critic, moment)
    return float(offered.propensity[offered.actions.types == SHOT].sum())


def pass_surface(critic: Critic, moment: Moment) -> dict[str, Array]:
    """(105, 68) grids for a pass to every cell: its DV, its chance of `success` where the critic gives one, the cell's
    xT, and whether the data supports that pass."""
    scene, aims = moment.scene(), pitch.cell_centres().reshape(1, -1, 2)
    passes = _as_he_played(moment, Actions.imagined(np.full(aims.shape[:2], PASS), aims))
    values = critic.values(scene, passes)
    grids = {
        "dv": values.dv,
        **({} if np.isnan(values.keep).all() else {"success": values.keep}),
        "xt": critic.threat.at(aims),
        "supported": ~np.any(list(objections(scene, passes).values()), axis=0),
    }
    return {name: grid.reshape(pitch.LENGTH, pitch.WIDTH) for name, grid in grids.items()}

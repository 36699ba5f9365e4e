"""The values of a moment as the page has edited it."""

import base64
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from decision_value import pitch, plots
from decision_value.critic.options import UNREACHED, UNSEEN
from decision_value.critic.what_if import best_option
from decision_value.errors import DecisionValueError
from decision_value.football.moment import Moment
from decision_value.json_files import Id
from decision_value.pitch import Array
from decision_value.plots.moments import SURFACES, colouring
from decision_value.presenting.wording import match_time
from decision_value.results import Results
from decision_value.valuing.verdicts import counts

MOST_PASSES = 6
Action = tuple[str, float, float]


class Question(msgspec.Struct):
    """A moment as the page has edited it, the surface to show, and the destinations clicked."""

    event_id: str
    moment: Moment
    match_id: Id | None = None
    surface: str = "dv"
    passes: list[tuple[float, float]] = []


class Answer(NamedTuple):
    """`actions` are the choice, any better option and each click. If the moment is edited they have `real_dv` too."""

    moment: Moment
    original: Moment | None
    actions: pl.DataFrame
    grids: dict[str, Array]


def _choice(moment: Moment) -> Action:
    return moment.decision["type"], moment.decision["aim_x"], moment.decision["aim_y"]


def _carried_back(action: Action, edited: Moment, real: Moment) -> Action:
    """The same action from where the player really stood."""
    kind, x, y = action
    if kind in ("pass", "shot"):
        return action
    x, y = pitch.clip(np.add((x, y), np.subtract(real.ball, edited.ball))).tolist()
    return kind, x, y


def _gap_counts(row: dict[str, Any]) -> bool:
    gap = pl.DataFrame({name: [row[name]] for name in ("regret_low", "state_value")})
    return bool(gap.select(counts(pl.col("regret_low"))).item())


def _is_excused(real: dict[str, Any]) -> bool:
    """Whether what happened in the match rules out naming a better option. That outlasts any edit."""
    return real["outcome"] == "goal" or (_gap_counts(real) and not real["gap_counts"])


def _better(results: Results, moment: Moment, edited: bool) -> Action | None:
    """The option to show beside the choice, where the gap counts."""
    real = moment.decision
    if not edited or real["regret"] is None:
        return (real["best_type"], real["best_x"], real["best_y"]) if real["gap_counts"] else None
    best = None if _is_excused(real) else best_option(results.critic, moment)
    return (best["best_type"], best["best_x"], best["best_y"]) if best and _gap_counts(best) else None


def _with_unseen_receiver(table: pl.DataFrame, real: dict[str, Any], note: str | None) -> pl.DataFrame:
    """A pass that arrived had a receiver, though the real frame may show none."""
    if not (real["completed"] and (UNREACHED in (note or "") or UNSEEN in (note or ""))):
        return table
    off_camera = pl.col("note").str.replace_many(dict.fromkeys([UNREACHED, UNSEEN], "the receiver is off camera"))
    return table.with_columns(note=pl.when(role="chosen").then(off_camera).otherwise("note"))


def _against_the_choice(table: pl.DataFrame) -> pl.DataFrame:
    """Add whether each action is `clearly_better`. An option that is not is no better option."""
    table = table.with_columns(state_value=pl.col("dv") - pl.col("advantage"))
    table = table.with_columns(clearly_better=counts(pl.col("dv") - pl.first("dv"))).drop("state_value")
    return table.filter(pl.col("clearly_better") | (pl.col("role") != "better"))


def surfaces_of(results: Results) -> list[str]:
    critics = ["dv", "pitch_control", "xt", *["success"] * (results.settings.encoder == "geometry")]
    return [name for name in SURFACES if results.has_policy or name in critics]


def answer(results: Results, question: Question) -> Answer:
    if question.surface not in surfaces_of(results):
        raise DecisionValueError(f"There is no surface {question.surface!r}.")
    real, asked = results.moment(question.event_id, match_id=question.match_id), question.moment
    edits = {name: getattr(asked, name) for name in ("teammates", "opponents", "keeper", "empty_goal")}
    moment = replace(real, **edits)
    moment = moment if asked.ball == real.ball else moment.with_ball(asked.ball)
    better = _better(results, moment, edited=moment != real)
    actions, roles = [_choice(moment)], ["chosen"]
    if better:
        actions.append(better)
        roles.append("better")
    for x, y in question.passes[-MOST_PASSES:]:
        actions.append(("pass", x, y))
        roles.append("tried")
    table = results.what_if(moment, actions).with_columns(role=pl.Series(roles))
    as_it_was = table
    if moment != real:
        as_it_was = results.what_if(real, [_choice(real), *(_carried_back(one, moment, real) for one in actions[1:])])
        table = table.with_columns(real_dv=as_it_was["dv"])
    table = _against_the_choice(_with_unseen_receiver(table, real.decision, as_it_was["note"][0]))
    grids = results.pass_surface(moment) if question.surface == "dv" else results.surfaces(moment)
    return Answer(moment, real if moment != real else None, table, grids)


def for_the_page(results: Results, question: Question) -> dict[str, Any]:
    moment, original, actions, grids = answer(results, question)
    surface, (colours, norm) = SURFACES[question.surface], colouring(question.surface, grids, moment)
    return {
        "actions": actions.rows(named=True),
        "edited": original is not None,
        "judged": moment.decision["regret"] is not None and not _is_excused(moment.decision),
        "pixels": base64.b64encode((colours.swapaxes(0, 1)[::-1] * 255).astype(np.uint8).tobytes()).decode(),
        "label": surface.label.format(unit=results.moment_unit),
        "grey": surface.grey,
        "stops": surface.ends or np.asarray(norm.inverse(np.linspace(0, 1, 3))).tolist(),
        "open_ends": question.surface == "dv",
        "diverging": question.surface in ("dv", "pitch_control", "success"),
    } | {name: float(grids[name]) for name in ("shot_probability", "optimal_shot_probability") if name in grids}


def picture(results: Results, question: Question) -> bytes:
    moment, original, actions, grids = answer(results, question)
    real = moment.decision
    title = f"{real['known_as']}, {real['team_name']} v {real['opponent']}, {match_time(real)}"
    if original:
        title = f"Edited: {title}"
    figure = plots.what_if(moment, actions, grids, question.surface, title, results.simulated, results.unit, original)
    return plots.png(figure, dpi=200)

"""`dv clips`."""

import re
from pathlib import Path
from typing import Any

import click
import polars as pl

from decision_value.files import write_bytes
from decision_value.presenting.clips import LEAD, clip_table
from decision_value.presenting.sportscode import sportscode_xml
from decision_value.presenting.spreadsheet import csv_text
from decision_value.results import Results
from decision_value.valuing.verdicts import SIZE
from dv_app.commands.options import FiniteRange, home_option, model_option, open_results

_OFFSET = re.compile(r"(?:(\d{1,15}):)?([1-4])=(-?)((?:\d{1,3}:){0,2}\d{1,6}(?:\.\d+)?)")
# SQL reads 2022-12-10 as a subtraction and '2022-12-10' as text, and compares a date with a number without a word.
_DATE_OR_TEXT = re.compile(r"(?:\bDATE\s+)?'?\b(\d{4}-\d\d-\d\d)\b'?|'[^']*'", re.IGNORECASE)
_DATE_AND_NUMBER = re.compile(r'\bdate"?\s*([<>=!]+|between\s|in\b)[\s(]*\d|\d\s*[<>=!]+\s*"?date\b', re.IGNORECASE)
_TYPES = ["pass", "carry", "take_on", "clearance", "shot"]


def _offset(text: str) -> tuple[tuple[int | None, int], float]:
    if not (found := _OFFSET.fullmatch(text.replace(" ", ""))):
        raise click.BadParameter(f"{text!r} is not like 2=3120, 2=52:00 or 3869685:2=52:00.", param_hint="--offset")
    match_id, period, sign, clock = found.groups()
    seconds = sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
    return (int(match_id) if match_id else None, int(period)), -seconds if sign else seconds


def _chosen(results: Results, given: dict[str, Any]) -> pl.DataFrame:
    team_id = results.find_team(given["team"]) if given["team"] else None
    wanted = {
        "match_id": [results.find_match(match, team_id)["match_id"] for match in given["matches"]],
        "team_id": [] if team_id is None else [team_id],
        "player_id": [results.find_player(name) for name in given["players"]],
        **{column: given[column] for column in ("verdict", "type", "outcome")},
    }
    single = {column: values[0] for column, values in wanted.items() if len(values) == 1}  # so that less is read
    moves = results.in_seasons("moves", given["seasons"], **single)
    for column, values in wanted.items():
        moves = moves.filter(pl.col(column).is_in(list(values))) if values else moves
    moves = moves.filter(pl.col("zone").str.contains(given["zone"].lower(), literal=True))
    if not given["where"]:
        return moves
    where = _DATE_OR_TEXT.sub(lambda found: f"DATE '{found[1]}'" if found[1] else found[0], given["where"])
    if _DATE_AND_NUMBER.search(where):
        raise click.BadParameter("Give a whole date, as in date > 2022-12-10.", param_hint="--where")
    try:
        return moves.filter(pl.sql_expr(where))
    except pl.exceptions.PolarsError as error:
        raise click.BadParameter(str(error).splitlines()[0], param_hint="--where") from None


@click.command()
@home_option
@model_option
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, allow_dash=True), default="-")
@click.option("--format", "form", type=click.Choice(["xml", "csv"], False), help="Default: by FILE's ending, else xml.")
@click.option("--match", "matches", multiple=True, metavar="ID|latest")
@click.option("--seasons", default="", metavar="C/S,…")
@click.option("--team", metavar="NAME")
@click.option("--player", "players", multiple=True, metavar="NAME")
@click.option("--verdict", multiple=True, type=click.Choice(["good", "mistake"], False))
@click.option("--type", multiple=True, type=click.Choice(_TYPES, False))
@click.option("--outcome", multiple=True, type=click.Choice(["kept", "lost", "cleared", "goal", "no_goal"], False))
@click.option("--zone", default="", help='Such as attacking, left or "middle centre".')
@click.option("--where", metavar="SQL", help='Any condition on the columns of `moves`, such as "regret > 0.05".')
@click.option("--top", type=click.IntRange(1), help="Only this many: the costliest mistakes, or what added most.")
@click.option("--lead-in", default=LEAD, show_default=True, type=FiniteRange(0, 600), help="Seconds.")
@click.option("--lead-out", default=LEAD, show_default=True, type=FiniteRange(0, 600), help="Seconds.")
@click.option("--offset", "offsets", multiple=True, metavar="[MATCH:]PERIOD=TIME", help="Its kick-off in the video.")
def clips(home: str | None, model: str, file: Path, form: str | None, top: int | None, **given: Any) -> None:
    """Write moves as Sportscode XML or CSV, to FILE or to standard output."""
    offsets, results = dict(map(_offset, given["offsets"])), open_results(home, model)
    moves = _chosen(results, given)
    if top:
        moves = moves.top_k(top, by=SIZE)
    decisions = results.rows("decisions", ["match_id", "period", "seconds"])
    if absent := {match_id for match_id, _ in offsets} - {None, *decisions["match_id"].unique()}:
        raise click.BadParameter(f"There is no valued match {absent.pop()}.", param_hint="--offset")
    table = clip_table(moves, decisions, offsets, given["lead_in"], given["lead_out"])
    if (form or file.suffix.lower().lstrip(".")) == "csv":
        data = csv_text(table.with_columns(simulated=results.simulated)).encode("utf-8-sig")
    else:
        data = sportscode_xml(table, results.simulated)
    if str(file) == "-":
        click.echo(data, nl=False)
    else:
        write_bytes(file, data)
    click.echo(f"{len(table):,} clips from {table['match_id'].n_unique()} match(es).", err=True)

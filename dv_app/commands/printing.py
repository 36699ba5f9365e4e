"""Tables and summaries in the terminal."""

import re
from collections.abc import Iterable
from typing import Any

import click
import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

from decision_value.ratings.standings import SEASON
from decision_value.results import Results
from decision_value.store.home import Home
from decision_value.store.manifests import FEW_MATCHES

_LISTED = 20  # matches set aside that are printed; the table has them all


def printable(value: Any) -> str:
    """Names come from users' files, so control characters must not reach the terminal."""
    return "–" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def estimate(row: dict[str, Any], name: str, scale: float = 100, form: str = "+.2f") -> str:
    if row[name] is None:
        return "–"
    return f"{row[name] * scale:{form}} ± {(row[f'{name}_high'] - row[name]) * scale:{form.lstrip('+')}}"


def greyed(text: str, unsure: bool) -> Text:
    """A figure that is not shown to repeat is dimmed, and marked for where there is no colour."""
    return Text(f"{text} ?", style="dim") if unsure else Text(text)


def show_table(title: str, headings: list[str], rows: Iterable[Iterable[Any]], text: tuple[int, ...] = (0,)) -> None:
    """Columns in `text` are set left, and the others right."""
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index in text else "right")
    for row in rows:
        table.add_row(*(value if isinstance(value, Text) else Text(printable(value)) for value in row))
    click.echo(f"\n{printable(title)}")
    console = Console()
    (console if console.is_terminal else Console(width=240)).print(table)


def say_if_simulated(results: Results, err: bool = False) -> None:
    if results.simulated:
        click.echo("This is simulated data: no team, player or match is real.", err=err)


def _say_what_providers_lack(results: Results) -> None:
    valued = results.rows("matches", status="ok")
    notes = [*results.lacks(valued), results.manifest.small_training, *results.caveats(valued["provider"].to_list())]
    for note in filter(None, notes):
        click.echo(f"{printable(note)}.")
    if not results.reads_frames:
        click.echo(
            "This model has seen no 360 frames or tracking, so it names no better options. For one that does, run "
            f"`dv run --retrain` on {FEW_MATCHES} or more training matches that have them, or `dv model import` one."
        )


def show_summary(results: Results, home: Home, alias: str) -> None:
    """What a run ends with: the team table, what was set aside, and where the results are."""
    for teams in results.rows("teams").partition_by(SEASON):
        season = f"{teams['competition'][0]} {teams['season'][0]}"
        show_table(
            f"{season} (strength in goals a match, else {results.unit}; ± 95%)",
            ["team", "strength", "decisions", "DV", "advantage", "DV rank", "points/match"],
            (
                (
                    row["team_name"],
                    estimate(row, "strength", scale=1),
                    f"{row['decisions']:,}",
                    estimate(row, "dv"),
                    estimate(row, "advantage"),
                    row["dv_rank"],
                    number(row["points_per_match"], ".2f"),
                )
                for row in teams.rows(named=True)
            ),
        )
    matches, valued = results.matches, results.matches.filter(status="ok")
    in_sample = valued.select(pl.col("decisions").dot(pl.col("split") != "held_out") / pl.sum("decisions")).item()
    click.echo(
        f"\nValued {valued['decisions'].sum():,} decisions in {len(valued)} of {len(matches)} matches with "
        f"model {results.version}; {in_sample:.0%} of the values are in-sample."
    )
    aside, kept = matches.filter(status="set_aside"), valued.drop_nulls("reason")
    click.echo(f"Valued from events alone: {len(valued.filter(frame_coverage=0))}. Set aside: {len(aside)}.")
    _say_what_providers_lack(results)
    for troubled in (aside, kept):
        for match_id, reason in troubled.select("match_id", "reason").head(_LISTED).rows():
            click.echo(f"  {match_id}: {printable(reason)}")
        if len(troubled) > _LISTED:
            click.echo("  The matches table lists the rest.")
    if checks := results.snapshot.index.checks:
        failed = [check for check in checks if check.offenders]
        click.echo(f"Checks: {len(checks) - len(failed)} of {len(checks)} passed.")
        for check in (check for check in failed if check.name != "files_are_sound"):  # its matches are listed above
            click.echo(f"  {printable(check.describe())}")
    say_if_simulated(results)
    click.echo(f"Tables: {home.published(alias) / 'tables'}")
    if results.snapshot.has_report:
        click.echo(f"Report: {home.published(alias) / 'report' / 'index.html'}")
    click.echo(f"Dagster and MLflow: dv ui --home {home.root}")

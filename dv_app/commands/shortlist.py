"""`dv players`."""

from pathlib import Path
from typing import Any

import click
import polars as pl

from decision_value.files import write_bytes
from decision_value.presenting.spreadsheet import csv_text
from decision_value.ratings.shortlist import measure_named
from decision_value.ratings.standings import SEASON
from decision_value.results import Results
from dv_app.commands import player_tables, printing
from dv_app.commands.options import FiniteRange, home_option, model_option, open_home, open_results

SHOWN = 30


def _show_form(results: Results, player: str, seasons: str, trend: bool, splits: bool, as_csv: bool) -> None:
    row = results.profile(player, seasons=seasons)
    for wanted, make, show in (
        (trend, results.trend, player_tables.show_trend),
        (splits, results.splits, player_tables.show_splits),
    ):
        if wanted and as_csv:
            click.echo(csv_text(make(player, seasons=seasons).with_columns(simulated=results.simulated)), nl=False)
        elif wanted:
            show(
                make(player, seasons=seasons), f"{row['known_as']}, {row['competition']} {row['season']}", results.unit
            )
    printing.say_if_simulated(results, err=as_csv)


@click.command()
@home_option
@model_option
@click.option(
    "--position",
    default="",
    help="goalkeeper, centre-back, full-back, midfielder, attacking-midfielder, winger or striker.",
)
@click.option("--sort", default="impact", metavar="MEASURE", help="Such as choice, value-added, defending or risk.")
@click.option("--role", default="", help="Such as holding, box-to-box, creating, stopper or poacher.")
@click.option("--min-age", type=click.IntRange(0), help="In whole years, at his last match of the season.")
@click.option("--max-age", type=click.IntRange(0), help="The same.")
@click.option("--team", default="", metavar="NAME", help="Only those who played for this team.")
@click.option("--player", default="", metavar="NAME", help="Only those of this name. One alone gets his profile.")
@click.option("--trend", is_flag=True, help="With --player: his impact and his means, match by match.")
@click.option("--splits", is_flag=True, help="With --player: his means by the score and by quarter-hour.")
@click.option("--similar-to", default="", metavar="NAME", help="The players most like this one, and in what ways.")
@click.option("--min-minutes", default=0.0, type=FiniteRange(0), help="Played in a season.")
@click.option("--seasons", default="", metavar="C/S,…", help="Only these seasons.")
@click.option("--pool", is_flag=True, help="Rate linked seasons as one, allowing for their levels.")
@click.option("--top", type=click.IntRange(1), help=f"Rows of each season. Default: {SHOWN}, or all with --csv.")
@click.option("--picture", type=click.Path(path_type=Path, dir_okay=False), help="Default: HOME/profile.png.")
@click.option("--csv", "as_csv", is_flag=True, help="Write the rows to standard output, as CSV.")
def players(
    home: str | None,
    model: str,
    position: str,
    sort: str,
    player: str,
    trend: bool,
    splits: bool,
    similar_to: str,
    top: int | None,
    picture: Path | None,
    as_csv: bool,
    **filters: Any,
) -> None:
    """A shortlist; one player's profile, trend or splits; or the players most like him."""
    results, measure = open_results(home, model), measure_named(sort)
    if trend or splits:
        if not player or similar_to or filters["pool"] or (as_csv and trend and splits):
            raise click.UsageError(
                "--trend and --splits are of one --player in one season, and --csv takes one of them."
            )
        _show_form(results, player, filters["seasons"], trend, splits, as_csv)
        return
    if similar_to and (position or player or measure != "impact"):
        raise click.UsageError(
            "--similar-to keeps to his position and its own order: drop --position, --player, --sort."
        )
    if similar_to:
        table = results.similar_to(similar_to, **filters)
        similar_to = results.profile(similar_to)["known_as"]
    else:
        table = results.shortlist(position, sort=measure, player=player, **filters)
    place = pl.int_range(pl.len())
    shown = table.filter((place if similar_to else place.over(SEASON)) < (top or (len(table) if as_csv else SHOWN)))
    if as_csv:
        click.echo(csv_text(shown.with_columns(simulated=results.simulated)), nl=False)
    else:
        player_tables.show_lists(shown, measure, similar_to)
        if player and table["player_id"].n_unique() == 1:
            longest = table.sort("minutes").row(-1, named=True) | {"simulated": results.simulated}
            player_tables.show_profile(longest)
            picture = picture or open_home(home).root / "profile.png"
            write_bytes(picture, results.plots.png(results.plots.profile(longest)))
            click.echo(f"Picture: {picture}")
    if table.is_empty():
        most = printing.number(results.profiles.sort("minutes")["minutes"][-1], ".0f")
        click.echo(f"No player fits. The most minutes that anyone has in a season is {most}.", err=True)
    for sentence in player_tables.how_far_to_trust(results, table, measure, filters["seasons"], filters["pool"]):
        click.echo(sentence, err=as_csv)
    printing.say_if_simulated(results, err=as_csv)

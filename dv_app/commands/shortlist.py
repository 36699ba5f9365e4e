"""`dv players`."""

import click

from dv_app.commands.options import home_option, model_option, open_results


@click.command()
@home_option
@model_option
@click.option(
    "--position",
    default="",
    help="goalkeeper, centre-back, full-back, midfielder, attacking-midfielder, winger or striker.",
)
@click.option("--min-minutes", default=0.0, type=click.FloatRange(0), help="Played in that position in a season.")
@click.option("--seasons", default="", metavar="C/S,…", help="Only these seasons.")
@click.option("--top", type=click.IntRange(1), help="Rows to show. Default: 30, or all with --csv.")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV to standard output, in goals per decision.")
def players(
    home: str | None, model: str, position: str, min_minutes: float, seasons: str, top: int | None, as_csv: bool
) -> None:
    """A shortlist by shrunken mean advantage."""
    import polars as pl

    from decision_value.analysis.shortlist import shortlist
    from decision_value.analysis.spreadsheet import csv_text
    from decision_value.settings import build_settings
    from dv_app.commands import printing

    results = open_results(home, model)
    table = shortlist(results.players, position, min_minutes)
    if wanted := build_settings({"seasons": seasons}).seasons:
        table = table.filter(pl.format("{}/{}", "competition_id", "season_id").is_in(wanted.split(",")))
    if as_csv:
        click.echo(csv_text(table.head(top or len(table)).with_columns(simulated=results.simulated)), nl=False)
    elif len(table):
        printing.show_table(
            (
                f"Rating: shrunken mean advantage, in {results.unit}, ± 95%. Ranks are within season "
                "and position; – is withheld."
            ),
            ["player", "team", "position", "season", "rank", "minutes", "decisions", "rating"],
            (
                (
                    r["player_name"],
                    r["team_name"],
                    r["position"],
                    r["season"],
                    r["rank"],
                    printing.number(r["minutes"], ".0f"),
                    r["decisions"],
                    printing.estimate(r, "rating"),
                )
                for r in table.head(top or 30).rows(named=True)
            ),
            text=(0, 1, 2, 3),
        )
    if table.is_empty():
        click.echo(
            (
                "No player fits. The most minutes that anyone has in one position is "
                f"{results.players.select(pl.max('minutes')).item() or 0:.0f}."
            ),
            err=True,
        )
    for name, season, value, low, high in (
        table.select("competition", "season", "^reliability.*$").unique(maintain_order=True).rows()
    ):
        measured = "too few matches to measure" if value is None else f"{value:.2f} ({low:.2f} to {high:.2f})"
        click.echo(
            printing.printable(f"Split-half reliability of the rating in {name} {season}: {measured}."), err=as_csv
        )
    click.echo("League strength is not adjusted: compare players within a competition.", err=as_csv)
    printing.say_if_simulated(results, err=as_csv)

"""`dv players`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dv_app.commands.options import home_option, model_option, open_home, open_results

if TYPE_CHECKING:
    import polars as pl

    from decision_value.results import Results

SHOWN = 30


def _show_list(table: "pl.DataFrame", measure: str, title: str) -> None:
    from decision_value.presenting.wording import estimate_words, rank_words
    from decision_value.ratings.contributions import MEASURES
    from dv_app.commands import printing

    shown = list(dict.fromkeys([measure, "rating", "value_added_per_90"]))
    likeness = ["alike_in", "differs_in"] if "alike_in" in table.columns else []
    headings = ["player", "team", "position", "season", "rank", "minutes", *(MEASURES[name].label for name in shown)]
    rows = (
        (
            *(row[name] for name in ("known_as", "clubs", "position", "season")),
            rank_words(row),
            printing.number(row["minutes"], ".0f"),
            *(printing.greyed(estimate_words(row, name), not row[f"{name}_repeats"]) for name in shown),
            *(row[name] for name in likeness),
        )
        for row in table.rows(named=True)
    )
    text = (0, 1, 2, 3, len(headings), len(headings) + 1)
    printing.show_table(title, headings + [name.replace("_", " ") for name in likeness], rows, text)


def _show_profile(results: "Results", row: dict[str, Any], picture: Path) -> None:
    from decision_value.files import write_bytes
    from decision_value.presenting.wording import estimate_words, plural
    from decision_value.ratings.contributions import MEASURES
    from dv_app.commands import printing

    printing.show_table(
        f"{row['known_as']}, {row['competition']} {row['season']}, among {plural(row['position'])}",
        ["measure", "value (95%)", "unit", "percentile", "reliability"],
        (
            (
                measure.label,
                printing.greyed(estimate_words(row, name), not row[f"{name}_repeats"]),
                measure.unit,
                printing.number(row[f"{name}_percentile"] if row[f"{name}_repeats"] else None, ".0f"),
                printing.number(row[f"{name}_reliability"], ".2f"),
            )
            for name, measure in MEASURES.items()
        ),
        text=(0, 2),
    )
    write_bytes(picture, results.plots.png(results.plots.profile(row | {"simulated": results.simulated})))
    click.echo(f"Picture: {picture}")


def _show(table: "pl.DataFrame", measure: str, top: int, like: str) -> None:
    from decision_value.ratings.contributions import MEASURES

    order = f"Most like {like}" if like else f"By {MEASURES[measure].label.lower()} ({MEASURES[measure].unit})"
    above, below = table.filter("enough_minutes"), table.filter(enough_minutes=False)
    if len(above):
        _show_list(above.head(top), measure, f"{order}. Ranks are within season and position; ranges are 95%.")
    if len(below) and len(above) < top:
        _show_list(below.head(top - len(above)), measure, "Too few minutes to be ranked")


def _say_how_far_to_trust(table: "pl.DataFrame", measure: str, err: bool) -> None:
    from decision_value.ratings.contributions import MEASURES
    from dv_app.commands import printing

    seasons = table.select("competition", "season", "minutes_needed", f"{measure}_reliability", f"{measure}_repeats")
    for name, season, needed, value, repeats in seasons.unique(maintain_order=True).rows():
        measured = "too few matches to measure" if value is None else f"{value:.2f}"
        ranks = f"Ranks need {needed:.0f} minutes" if repeats else "It is not shown to repeat, so it ranks nobody"
        said = f"Split-half reliability of {MEASURES[measure].label.lower()} in {name} {season}: {measured}. {ranks}."
        click.echo(printing.printable(said), err=err)
    click.echo("League strength is not adjusted: compare players within a competition.", err=err)


@click.command()
@home_option
@model_option
@click.option(
    "--position",
    default="",
    help="goalkeeper, centre-back, full-back, midfielder, attacking-midfielder, winger or striker.",
)
@click.option("--sort", default="rating", metavar="MEASURE", help="Such as value-added, passing, risk or execution.")
@click.option("--team", default="", metavar="NAME", help="Only those who played for this team.")
@click.option("--player", default="", metavar="NAME", help="Only those of this name. One alone gets his profile.")
@click.option("--similar-to", default="", metavar="NAME", help="The players most like this one, and in what ways.")
@click.option("--min-minutes", default=0.0, type=click.FloatRange(0), help="Played in a season.")
@click.option("--seasons", default="", metavar="C/S,…", help="Only these seasons.")
@click.option("--pool", is_flag=True, help="Rate the seasons as one, with one row for each player.")
@click.option("--top", type=click.IntRange(1), help=f"Rows to show. Default: {SHOWN}, or all with --csv.")
@click.option("--picture", type=click.Path(path_type=Path, dir_okay=False), help="Default: HOME/profile.png.")
@click.option("--csv", "as_csv", is_flag=True, help="Write the rows of `profiles` to standard output, as CSV.")
def players(
    home: str | None,
    model: str,
    position: str,
    sort: str,
    player: str,
    similar_to: str,
    top: int | None,
    picture: Path | None,
    as_csv: bool,
    **filters: Any,
) -> None:
    """A shortlist, one player's profile, or the players most like him."""
    from decision_value.presenting.spreadsheet import csv_text
    from decision_value.ratings.shortlist import measure_named
    from dv_app.commands import printing

    results, measure = open_results(home, model), measure_named(sort)
    if similar_to and (position or player or measure != "rating"):
        raise click.UsageError(
            "--similar-to keeps to his position and its own order: drop --position, --player, --sort."
        )
    if similar_to:
        table = results.similar_to(similar_to, **filters)
        similar_to = results.profile(similar_to)["known_as"]
    else:
        table = results.shortlist(position, sort=measure, player=player, **filters)
    if as_csv:
        click.echo(csv_text(table.head(top or len(table)).with_columns(simulated=results.simulated)), nl=False)
    else:
        _show(table, measure, top or SHOWN, similar_to)
        if player and table["player_id"].n_unique() == 1:
            longest = table.sort("minutes").row(-1, named=True)
            _show_profile(results, longest, picture or open_home(home).root / "profile.png")
    if table.is_empty():
        most = printing.number(results.profiles.sort("minutes")["minutes"][-1], ".0f")
        click.echo(f"No player fits. The most minutes that anyone has in a season is {most}.", err=True)
    _say_how_far_to_trust(table, measure, as_csv)
    printing.say_if_simulated(results, err=as_csv)

"""Commands that read results: players, what-if, report and lineage."""

import datetime
import json
from pathlib import Path
from typing import Any

import click

from dv_app.commands.options import home_option, model_option, open_home, open_results

_DATE = click.DateTime(["%Y-%m-%d"])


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


def _place(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise click.UsageError(f"{text!r} is not a place. Give X,Y in metres, such as 60,34.") from None
    return x, y


def _find_moment(results: Any, event: str | None, match: int | None, action_id: int | None, scene: Path | None) -> Any:
    from decision_value.football.moment import Moment

    if bool(scene) == bool(event or match is not None):
        raise click.UsageError("Give one moment: --event ID, or --match ID with --action-id N, or --scene FILE.")
    return Moment.read(scene) if scene else results.moment(event, match_id=match, action_id=action_id)


@click.command("what-if")
@home_option
@model_option
@click.option("--event", metavar="ID", help="A real moment, by StatsBomb's event id.")
@click.option("--match", type=int, metavar="ID", help="A real moment's match, with --action-id.")
@click.option("--action-id", type=int, metavar="N")
@click.option("--scene", type=click.Path(path_type=Path), help="A scene typed as JSON.")
@click.option(
    "--action",
    "actions",
    multiple=True,
    metavar="TYPE[:X,Y]",
    help="Such as pass:80,30 or shot. Default: every open option.",
)
@click.option("--add-opponent", multiple=True, metavar="X,Y")
@click.option("--add-teammate", multiple=True, metavar="X,Y")
@click.option("--move", multiple=True, metavar="X,Y:X,Y", help="Move the player nearest the first place to the second.")
@click.option("--remove", multiple=True, metavar="X,Y", help="Take away the player nearest this place.")
@click.option(
    "--picture",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Where the PNG goes. Default: HOME/what-if.png, or none with --json.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in goals per decision.")
@click.option("--surface", is_flag=True, help="Add the DV of a pass to every cell to the JSON.")
def what_if(
    home: str | None,
    model: str,
    actions: tuple[str, ...],
    picture: Path | None,
    as_json: bool,
    surface: bool,
    **given: Any,
) -> None:
    """Value any actions in a real or typed moment, with players added, moved or removed."""
    import msgspec

    from decision_value.store.files import write_bytes
    from dv_app.commands import printing

    results = open_results(home, model)
    moment = _find_moment(results, given["event"], given["match"], given["action_id"], given["scene"])
    for place in given["remove"]:
        moment = moment.remove(_place(place))
    for start, _, end in (text.partition(":") for text in given["move"]):
        moment = moment.move(_place(start), _place(end))
    for edit in ("add_opponent", "add_teammate"):
        for place in given[edit]:
            moment = getattr(moment, edit)(*_place(place))
    asked = [(name, *_place(place)) if place else name for name, _, place in (text.partition(":") for text in actions)]
    table, real, grids = results.what_if(moment, asked), moment.decision, results.pass_surface(moment)
    title = (
        f"{real['known_as']}, {real['team_name']} v {real['opponent']}, {real['clock']}" if real else "A typed scene"
    )
    if picture := picture or (None if as_json else results.home.root / "what-if.png"):
        figure = results.plots.what_if(
            moment,
            table if actions else table.head(5),
            grids,
            title=title,
            is_simulated=results.simulated,
            unit=results.unit,
        )
        write_bytes(picture, results.plots.png(figure))
    if as_json:
        answer = {
            "model_version": results.version,
            "simulated": results.simulated,
            "moment": moment,
            "actions": table.rows(named=True),
        }
        click.echo(
            msgspec.json.encode(
                answer | ({"surface": {name: grid.tolist() for name, grid in grids.items()}} if surface else {})
            )
        )
        return
    printing.show_table(
        f"{title} ({results.unit})",
        ["action", "aim", "DV", "advantage", "xT", ""],
        (
            (
                r["type"],
                f"{r['x']:.1f}, {r['y']:.1f}",
                f"{r['dv'] * 100:+.2f}",
                f"{r['advantage'] * 100:+.2f}",
                f"{r['xt'] * 100:.2f}",
                f"unsupported by the data: {r['note']}" if r["note"] else "",
            )
            for r in table.rows(named=True)
        ),
        text=(0, 5),
    )
    if real:
        click.echo(
            f"In the match: a {real['type']} aimed at {real['aim_x']:.1f}, {real['aim_y']:.1f}, DV "
            f"{real['dv'] * 100:+.2f}, {real['outcome']}."
        )
    printing.say_if_simulated(results)
    click.echo(f"Picture: {picture}")


@click.command()
@home_option
@model_option
@click.option("--match", metavar="ID|latest", help="Review one match.")
@click.option("--team", metavar="NAME", help="Whose match to review, or the only team to get a page.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Rate each team's last N matches.")
@click.option("--from", "since", type=_DATE, metavar="YYYY-MM-DD", help="Rate matches from this day.")
@click.option("--to", "until", type=_DATE, metavar="YYYY-MM-DD", help="Rate matches up to and including this day.")
def report(
    home: str | None,
    model: str,
    match: str | None,
    team: str | None,
    last: int | None,
    since: datetime.datetime | None,
    until: datetime.datetime | None,
) -> None:
    """Write the report, a filtered one, or a match review."""
    from functools import partial

    results = open_results(home, model)

    from decision_value.report.build import build_report
    from decision_value.report.review import build_review, find_match
    from decision_value.report.selection import Window
    from decision_value.store.files import write_bytes
    from dv_resources.compute import PoolResource

    window = Window(last, since.date() if since else None, until.date() if until else None)
    team_id = results.find_team(team) if team else None
    if match and window.describe():
        raise click.UsageError("--match reviews one match, so it takes no --last, --from or --to.")
    parts = [results.version * (model != "production"), f"team-{team_id}" * bool(team), window.folder()]
    with results.home.writing():
        if match:
            found = find_match(results, match, team_id)
            pages, parts = build_review(results, found, team_id), [f"match-{found['match_id']}", *parts]
        else:
            pages = build_report(results, window, team_id, partial(PoolResource().map, results.home))
        folder = results.home.report / "-".join(filter(None, parts))
        for name, data in pages.items():
            write_bytes(folder / name, data)
    click.echo(f"Report: {folder / 'index.html'}")
    if match:
        click.echo(f"Times for video: {folder / 'data' / 'moments.csv'}")


@click.command()
@click.argument("subject")
@home_option
@model_option
@click.option("--json", "as_json", is_flag=True)
def lineage(subject: str, home: str | None, model: str, as_json: bool) -> None:
    """What SUBJECT came from or, for a match, went into.

    SUBJECT is a match id, a model version or variant, a table or asset (ASSET/MATCH_ID for one match's),
    or a file in the home.
    """
    from decision_value.store.lineage import trace

    found = trace(open_home(home), subject, model)
    if as_json:
        click.echo(json.dumps(found, indent=1))
        return
    for name, value in found.items():
        if isinstance(value, dict | list) and value:
            click.echo(f"{name} ({len(value)}):")
            rows = (
                value.items()
                if isinstance(value, dict)
                else (row.values() if isinstance(row, dict) else [row] for row in value)
            )
            for row in rows:
                click.echo("  " + "  ".join(str(cell) for cell in row))
        elif value:
            click.echo(f"{name}: {value}")


COMMANDS = [players, what_if, report, lineage]

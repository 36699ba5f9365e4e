"""`dv what-if`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from decision_value.files import write_bytes
from decision_value.football.moment import Moment
from decision_value.presenting.wording import match_time
from dv_app.commands import printing
from dv_app.commands.options import home_option, model_option, open_home, open_results


def _place(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise click.UsageError(f"{text!r} is not a place. Give X,Y in metres, such as 60,34.") from None
    return x, y


def _action(text: str) -> tuple[Any, ...]:
    """TYPE, then a place and a manner if they are given."""
    name, *rest = text.split(":")
    manner = [rest.pop()] if rest and rest[-1].isalpha() else []
    return (name, *(_place(":".join(rest)) if rest else ()), *manner)


def _show(title: str, rows: list[dict[str, Any]]) -> None:
    def goals(value: float | None) -> str:
        return printing.number(value, "+.3f")

    def remark(row: dict[str, Any]) -> str:
        if row["note"]:
            return f"unsupported by the data: {row['note']}"
        return "" if row.get("on", True) else "seldom on"

    printing.show_table(
        title,
        ["action", "aim", "DV", "keeps", "if kept", "if lost", "advantage", "xT", ""],
        (
            (
                row["type"],
                f"{row['x']:.1f}, {row['y']:.1f}",
                goals(row["dv"]),
                printing.number(row["keep_probability"], ".0%"),
                *(goals(row[name]) for name in ("value_if_kept", "value_if_lost", "advantage")),
                f"{row['xt']:.3f}",
                remark(row),
            )
            for row in rows
        ),
        text=(0, 8),
    )


def _find_moment(results: Any, event: str | None, match: int | None, action_id: int | None, scene: Path | None) -> Any:
    if bool(scene) == bool(event or match is not None):
        raise click.UsageError("Give one moment: --event ID, or --match ID with --action-id N, or --scene FILE.")
    return Moment.read(scene) if scene else results.moment(event, match_id=match, action_id=action_id)


@click.command("what-if")
@home_option
@model_option
@click.option("--event", metavar="ID", help="A real moment, by its provider's event id.")
@click.option("--match", type=int, metavar="ID", help="A real moment's match, with --action-id.")
@click.option("--action-id", type=int, metavar="N")
@click.option("--scene", type=click.Path(path_type=Path), help="A scene typed as JSON.")
@click.option(
    "--action",
    "actions",
    multiple=True,
    metavar="TYPE[:X,Y][:MANNER]",
    help="Such as pass:80,30, pass:80,30:high or shot. Default: every open option.",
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
    results = open_results(home, model)
    moment = _find_moment(results, given["event"], given["match"], given["action_id"], given["scene"])
    original = moment
    for place in given["remove"]:
        moment = moment.remove(_place(place))
    for start, _, end in (text.partition(":") for text in given["move"]):
        moment = moment.move(_place(start), _place(end))
    for edit in ("add_opponent", "add_teammate"):
        for place in given[edit]:
            moment = getattr(moment, edit)(*_place(place))
    asked = [_action(text) for text in actions]
    table, real, grids = results.what_if(moment, asked), moment.decision, results.pass_surface(moment)
    title = (
        f"{real['known_as']}, {real['team_name']} v {real['opponent']}, {match_time(real)}" if real else "A typed scene"
    )
    title = f"Edited: {title}" if real and moment != original else title
    if picture := picture or (None if as_json else open_home(home).root / "what-if.png"):
        figure = results.plots.what_if(
            moment,
            table if actions else table.head(5),
            grids,
            title=title,
            is_simulated=results.simulated,
            original=original if moment != original else None,
        )
        write_bytes(picture, results.plots.png(figure))
    if as_json:
        answer = {
            "model_version": results.version,
            "simulated": results.simulated,
            "moment": moment,
            "actions": table.rows(named=True),
        }
        if surface:
            answer["surface"] = {name: grid.tolist() for name, grid in grids.items()}
        click.echo(msgspec.json.encode(answer))
        return
    _show(f"{title} ({results.moment_unit})", table.rows(named=True))
    for sentence in table["explanation"].head(len(actions) or 1):
        click.echo(printing.printable(sentence))
    if real:
        click.echo(printing.printable(f"In the match: {real['explanation']}"))
    printing.say_if_simulated(results)
    click.echo(f"Picture: {picture}")

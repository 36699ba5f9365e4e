"""`dv lineage`."""

import json

import click

from decision_value.store.lineage import trace
from dv_app.commands.options import home_option, model_option, open_home


def _cells(row: object) -> list[object]:
    return list(row.values()) if isinstance(row, dict) else [row]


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
    found = trace(open_home(home), subject, model)
    if as_json:
        click.echo(json.dumps(found, indent=1))
        return
    for name, value in found.items():
        if isinstance(value, dict | list) and value:
            click.echo(f"{name} ({len(value)}):")
            for row in value.items() if isinstance(value, dict) else map(_cells, value):
                click.echo("  " + "  ".join(map(str, row)))
        elif value:
            click.echo(f"{name}: {value}")

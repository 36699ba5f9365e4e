"""`dv model export`, `dv model import` and `dv clean`."""

from pathlib import Path

import click

from decision_value import starter
from decision_value.files import write_bytes
from decision_value.pipeline.importing import import_model
from decision_value.pipeline.model_files import export_model, is_model_file
from decision_value.store import cleaning
from decision_value.store.home import PRODUCTION
from decision_value.store.registry import alias_of_variant, resolve_version
from dv_app.commands.options import home_option, model_option, open_home
from dv_app.commands.printing import show_table

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.group()
def model() -> None:
    """Share a model as one file, with no match data in it."""


@model.command("export")
@click.argument("file", type=_FILE)
@home_option
@model_option
def export_file(file: Path, home: str | None, model: str) -> None:
    """Write a model's weights, settings and lineage to FILE."""
    if file.exists() and file.stat().st_size and not is_model_file(file):
        raise click.ClickException(f"{file} exists, and is no exported model. Give another name.")
    opened = open_home(home)
    version = resolve_version(opened, model)
    data = export_model(opened, version)
    write_bytes(file, data)
    click.echo(f"Model {version} is in {file} ({len(data) / 1e3:,.0f} KB).")


@model.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@home_option
@click.option("--variant", default="", metavar="NAME", help="Default: production in an empty home, else 'imported'.")
def import_file(file: Path, home: str | None, variant: str) -> None:
    """Check an exported model, and add it to the home. FILE may be `starter`, the model in the package."""
    path = starter.PATH if str(file) == starter.NAME else file
    name, version = import_model(open_home(home), path, variant and alias_of_variant(variant))
    command = "dv run --source SOURCE" if name == PRODUCTION else f"dv run --variant {name}"
    click.echo(f"Model {version} is now {name}. `{command}` values matches with it.")


@click.command()
@home_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def clean(home: str | None, yes: bool) -> None:
    """Remove old versions' per-match files, after showing what would go. Weights, tables and lineage stay."""
    opened = open_home(home)
    found = cleaning.leftovers(opened)
    if not found:
        click.echo("There is nothing to remove.")
        return
    rows = [(item.version, item.what, f"{item.size / 1e6:,.1f}") for item in found]
    show_table("These can go", ["version", "what", "MB"], rows, text=(0, 1))
    try:
        agreed = yes or click.confirm("Remove them?")
    except click.Abort:
        agreed = False
    if not agreed:
        click.echo("\nNothing was removed. `dv clean --yes` removes them without asking.")
        return
    with opened.writing():
        shown = {item.folder for item in found}
        removed = [item for item in cleaning.leftovers(opened) if item.folder in shown and cleaning.remove(item)]
    click.echo(f"Freed {sum(item.size for item in removed) / 1e6:,.1f} MB.")
    if len(removed) < len(found):
        click.echo(f"{len(found) - len(removed)} of them are in use, and stay.")

"""`dv run` and `dv demo`."""

from typing import Any

import click

from decision_value import files
from decision_value.errors import SettingsError
from decision_value.pipeline.step import Until
from decision_value.simulation.league import League
from decision_value.store.catalogue import read_catalogue
from decision_value.store.migrations.homes import upgraded
from decision_value.store.registry import alias_of_variant
from dv_app.commands.options import (
    flags_from,
    home_option,
    open_home,
    open_results,
    settings_options,
    until_option,
)
from dv_app.commands.printing import show_summary
from dv_app.commands.running import open_runner


def _run(path: str | None, flags: dict[str, Any], until: str | None, variant: str = "", **options: bool) -> None:
    home, alias = open_home(path), alias_of_variant(variant)
    with open_runner(home, flags) as runner:
        runner.update(alias, Until(until) if until else None, **options)
    if not runner.had_work:
        click.echo("Everything is up to date; nothing was recomputed.")
    show_summary(open_results(path, alias), home, alias)


@click.command()
@home_option
@settings_options
@until_option
@click.option("--variant", default="", metavar="NAME", help="Train beside production, into HOME/variants/NAME.")
@click.option("--retrain", is_flag=True, help="Train again, with today's matches and settings.")
@click.option("--tuned", is_flag=True, help="Use the settings that won `dv tune`.")
@click.option("--prune", is_flag=True, help="Withdraw every match that the source no longer lists, however many.")
@click.option("--verify", is_flag=True, help="Check every stored file's checksum, and not just its size and time.")
def run(
    home: str | None,
    until: str | None,
    variant: str,
    retrain: bool,
    tuned: bool,
    prune: bool,
    verify: bool,
    **settings: Any,
) -> None:
    """Value new and corrected matches, training first if there is no model."""
    flags = flags_from(**settings)
    if tuned:
        root = open_home(home).root
        if not (best := files.read_json(root / "tuning" / "best.json")):
            raise SettingsError(f"{root} has no tuned settings. Run `dv tune` first.")
        flags = best | flags
    _run(home, flags, until, variant, retrain=retrain, prune=prune, verify=verify)


@click.command()
@click.option("--home", default="dv-demo", envvar="DV_HOME", metavar="DIR", help="Default: DV_HOME, else ./dv-demo.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), help="The simulated league's seed.")
@until_option
def demo(home: str, seed: int, until: str | None) -> None:
    """Run the whole pipeline, offline, on a small simulated league."""
    opened = upgraded(open_home(home))
    if (known := read_catalogue(opened)).matches and not known.simulated:
        raise SettingsError(f"{opened.root} holds real matches. Give the demo another --home.")
    folder = opened.root / "simulated"
    click.echo(f"Writing a simulated league to {folder}.", err=True)
    with opened.writing():
        League(seed).write(folder)
        flags = {"source": [str(folder)], "seasons": "", "train": "", "preset": "quick"}
        _run(home, flags, until, retrain=True, prune=True)

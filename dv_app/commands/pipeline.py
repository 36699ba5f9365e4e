"""Commands that read a source: run, demo and seasons."""

from typing import Any

import click

from dv_app.commands.options import (
    flags_from,
    home_option,
    open_home,
    open_results,
    open_runner,
    settings_options,
    until_option,
)


def _run(path: str | None, flags: dict[str, Any], until: str | None, variant: str = "", retrain: bool = False) -> None:
    with open_runner(open_home(path), flags, variant) as runner:
        runner.update(until or "report", retrain)
    from dv_app.commands.printing import show_summary

    if runner.launched == ["list_matches"]:
        click.echo("Everything is up to date; nothing was recomputed.")
    show_summary(open_results(path, runner.slot), runner.slot)


@click.command()
@home_option
@settings_options
@until_option
@click.option("--variant", default="", metavar="NAME", help="Train beside production, into HOME/variants/NAME.")
@click.option("--retrain", is_flag=True, help="Train again, with today's matches and settings.")
@click.option("--tuned", is_flag=True, help="Use the settings that won `dv tune`.")
def run(home: str | None, until: str | None, variant: str, retrain: bool, tuned: bool, **settings: Any) -> None:
    """Value new and corrected matches, training first if there is no model."""
    flags = flags_from(**settings)
    if tuned:
        from dv_assets.runner import tuned_settings

        flags = tuned_settings(open_home(home)) | flags
    _run(home, flags, until, variant, retrain)


@click.command()
@click.option("--home", default="dv-demo", envvar="DV_HOME", metavar="DIR", help="Default: DV_HOME, else ./dv-demo.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), help="The simulated league's seed.")
@until_option
def demo(home: str, seed: int, until: str | None) -> None:
    """Run the whole pipeline, offline, on a small simulated league."""
    from decision_value.errors import SettingsError
    from decision_value.simulation.league import League
    from decision_value.sources.catalogue import read_catalogue

    opened = open_home(home)
    if (known := read_catalogue(opened)).matches and not known.simulated:
        raise SettingsError(f"{opened.root} holds real matches. Give the demo another --home.")
    folder = opened.root / "simulated"
    click.echo(f"Writing a simulated league to {folder}.", err=True)
    with opened.writing():
        League(seed).write(folder)
        flags = {"source": str(folder), "seasons": "", "train": "", "preset": "quick"}
        _run(home, flags, until, retrain=True)


@click.command()
@click.option("--source", help="A folder in the open-data layout, open-data, or api. Default: the home's source.")
@home_option
def seasons(source: str | None, home: str | None) -> None:
    """List a source's seasons, with how many matches have 360 data."""
    from decision_value.errors import BadFileError
    from decision_value.sources.catalogue import open_source, played, read_catalogue
    from dv_app.commands.printing import show_table

    opened = open_home(home)
    name = opened.settings(flags_from(source=source)).source or read_catalogue(opened).source
    if not name:
        raise click.UsageError("Give --source: a folder, open-data or api.")
    listed, rows = open_source(name, opened), []
    for season in listed.competitions():
        try:
            matches = played(listed.matches(season))
            counts: tuple[object, ...] = (
                len(matches),
                sum(map(listed.has_frames, matches)),
                "simulated" * season.simulated,
            )
        except BadFileError as error:
            counts = (None, None, str(error))
        rows.append(
            (f"{season.competition_id}/{season.season_id}", season.competition_name, season.season_name, *counts)
        )
    show_table(name, ["C/S", "competition", "season", "matches", "with 360", ""], rows, text=(0, 1, 2, 5))


COMMANDS = [run, demo, seasons]

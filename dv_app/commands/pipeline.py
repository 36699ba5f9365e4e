"""Commands that read a source: run, demo and seasons."""

from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from decision_value.football.match import Season
    from decision_value.providers.base import Source


def _run(path: str | None, flags: dict[str, Any], until: str | None, variant: str = "", **options: bool) -> None:
    home = open_home(path)
    with open_runner(home, flags, variant) as runner:
        from decision_value.pipeline.step import Until

        runner.update(Until(until) if until else None, **options)
    from dv_app.commands.printing import show_summary

    results = open_results(path, runner.alias)
    if runner.launched == ["list_matches"] and results.manifest.code:
        click.echo("Everything is up to date; nothing was recomputed.")
    show_summary(results, home, runner.alias)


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
        from dv_assets.runner import tuned_settings

        flags = tuned_settings(open_home(home)) | flags
    _run(home, flags, until, variant, retrain=retrain, prune=prune, verify=verify)


@click.command()
@click.option("--home", default="dv-demo", envvar="DV_HOME", metavar="DIR", help="Default: DV_HOME, else ./dv-demo.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), help="The simulated league's seed.")
@until_option
def demo(home: str, seed: int, until: str | None) -> None:
    """Run the whole pipeline, offline, on a small simulated league."""
    from decision_value.errors import SettingsError
    from decision_value.simulation.league import League
    from decision_value.store.catalogue import read_catalogue

    opened = open_home(home).upgraded()
    if (known := read_catalogue(opened)).matches and not known.simulated:
        raise SettingsError(f"{opened.root} holds real matches. Give the demo another --home.")
    folder = opened.root / "simulated"
    click.echo(f"Writing a simulated league to {folder}.", err=True)
    with opened.writing():
        League(seed).write(folder)
        flags = {"source": [str(folder)], "seasons": "", "train": "", "preset": "quick"}
        _run(home, flags, until, retrain=True, prune=True)


@click.command()
@click.option("--source", multiple=True, help="A folder, wyscout-open, open-data or api. Default: the home's own.")
@home_option
def seasons(source: tuple[str, ...], home: str | None) -> None:
    """List a source's seasons, with how many matches have 360 data."""
    from decision_value.providers import open_source
    from decision_value.settings import REMOTE_SOURCES
    from decision_value.store.catalogue import accepted_catalogue
    from dv_app.commands.printing import show_table

    opened = open_home(home)
    names = opened.settings(flags_from(source=source)).source or accepted_catalogue(opened.upgraded()).sources
    if not names:
        raise click.UsageError("Give --source: a folder, wyscout-open, open-data or api.")
    if set(names) & set(REMOTE_SOURCES):
        opened.create()  # else what is downloaded would make the folder one that a run refuses
    for name in names:
        listed = open_source(name, opened.downloads)
        rows = [_season_row(listed, season) for season in listed.seasons()]
        show_table(name, ["C/S", "competition", "season", "matches", "with 360", ""], rows, text=(0, 1, 2, 5))
        if tracked := len(listed.tracking()):
            click.echo(f"Tracking of {tracked} matches.")


def _season_row(source: "Source", season: "Season") -> tuple[object, ...]:
    from decision_value.errors import BadFileError, SourceError
    from decision_value.settings import season_label

    names = season_label(season.key), season.competition, season.season
    try:
        matches = source.matches(season)
    except (BadFileError, SourceError) as error:
        return *names, None, None, str(error)
    return *names, len(matches), sum(match.has_frames for match in matches), "simulated" if season.simulated else ""


COMMANDS = [run, demo, seasons]

"""`dv seasons`."""

import click

from decision_value.errors import BadFileError, SourceError
from decision_value.football.match import Season
from decision_value.providers.base import Source
from decision_value.providers.sources import open_source
from decision_value.settings import REMOTE_SOURCES, season_label
from decision_value.store.catalogue import accepted_catalogue
from decision_value.store.migrations.homes import upgraded
from dv_app.commands.options import flags_from, home_option, open_home
from dv_app.commands.printing import show_table


@click.command()
@click.option("--source", multiple=True, help="A folder, wyscout-open, open-data or api. Default: the home's own.")
@home_option
def seasons(source: tuple[str, ...], home: str | None) -> None:
    """List a source's seasons, with how many matches have 360 data."""
    opened = open_home(home)
    names = opened.settings(flags_from(source=source)).source or accepted_catalogue(upgraded(opened)).sources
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


def _season_row(source: Source, season: Season) -> tuple[object, ...]:
    names = season_label(season.key), season.competition, season.season
    try:
        matches = source.matches(season)
    except (BadFileError, SourceError) as error:
        return *names, None, None, str(error)
    return *names, len(matches), sum(match.has_frames for match in matches), "simulated" if season.simulated else ""

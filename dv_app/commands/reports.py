"""`dv report`."""

import datetime
import tempfile
from pathlib import Path

import click

from decision_value import deferred
from decision_value.report.parts import checksums_of
from decision_value.report.selection import Window
from decision_value.store.home import PRODUCTION
from decision_value.store.publishing import publish_report, shows_report
from dv_app.commands.options import home_option, model_option, open_home, open_results

_DATE = click.DateTime(["%Y-%m-%d"])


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
    opened, results = open_home(home), open_results(home, model)

    results.require_table("moves")
    window = Window(last, since.date() if since else None, until.date() if until else None)
    team_id = results.find_team(team) if team else None
    if match and window.describe():
        raise click.UsageError("--match reviews one match, so it takes no --last, --from or --to.")
    parts = ["" if model == "production" else results.version, f"team-{team_id}" if team else "", window.folder()]
    with opened.writing():
        results = results.latest()  # a run may have published while this waited
        found = results.find_match(match, team_id) if match else None
        parts = [f"match-{found['match_id']}" if found else "", *parts]
        folder = opened.published() / "report" / "-".join(filter(None, parts))
        if found:
            deferred.write_review(results, folder, found, team_id)
        elif any(parts):
            deferred.write_report(results, folder, window, team_id)
        elif not shows_report(opened, PRODUCTION, results.snapshot):
            with tempfile.TemporaryDirectory(dir=opened.store) as scratch:
                written = checksums_of(deferred.write_report(results, Path(scratch)))
                publish_report(opened, PRODUCTION, results.snapshot, Path(scratch), written)
    click.echo(f"Report: {folder / 'index.html'}")
    if match:
        click.echo(f"Times for video: {folder / 'data' / 'moments.csv'}")

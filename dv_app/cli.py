"""The `dv` command."""

import logging
import os
import pkgutil
import signal
import sys
import warnings

import click

from decision_value.errors import DecisionValueError

# Each command's module is imported only when it is run, so its line in `dv --help` stands here.
_COMMANDS = {
    "run": ("pipeline:run", "Value new and corrected matches, training first if there is no model."),
    "demo": ("pipeline:demo", "Run the whole pipeline, offline, on a small simulated league."),
    "seasons": ("seasons:seasons", "List a source's seasons."),
    "ui": ("ui:ui", "Start Dagster, MLflow and the report."),
    "explore": ("serving:explore", "Step through possessions, and move players to see the values change."),
    "serve": ("serving:serve", "Serve the report alone."),
    "worker": ("cluster:worker", "Lend this machine's cores to a Dask cluster."),
    "report": ("reports:report", "Write the report, a filtered one, or a match review."),
    "players": ("shortlist:players", "A shortlist, a player's profile, or the players most like him."),
    "clips": ("clips:clips", "Write moves as Sportscode XML or CSV."),
    "what-if": ("moments:what_if", "Value any actions in a real or typed moment."),
    "tune": ("models:tune", "Search the offline algorithms and their learning rates."),
    "compare": ("models:compare", "Paired differences between two models."),
    "promote": ("models:promote", "Choose the production model, or list the versions."),
    "model": ("housekeeping:model", "Export or import a model as one file."),
    "clean": ("housekeeping:clean", "Free the space of old versions."),
    "lineage": ("tracing:lineage", "What something came from, or what a match went into."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"dv_app.commands.{_COMMANDS[name][0]}") if name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="decision-value")
def dv() -> None:
    """What each on-ball decision was worth, from events, 360 frames and tracking. Start with `dv demo`."""


def _for_the_user(error: BaseException | None) -> BaseException | None:
    """The cause that a user can act on, however Dagster has wrapped it."""
    while error is not None and not isinstance(error, DecisionValueError | OSError):
        if "disk is full" in str(error) or "disk I/O error" in str(error):  # SQLite's words
            return OSError("the disk is full, or cannot be written to")
        error = error.__cause__
    return error


def main() -> None:
    # Dagster gives SIGTERM the handler of SIGINT, which a shell sets to "ignore" for a background job.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    handler, log = logging.StreamHandler(sys.stderr), logging.getLogger("decision_value")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    warnings.filterwarnings("ignore", module="dagster|mlflow|sqlalchemy|gym")
    try:
        dv()
    except BaseException as error:
        if type(error).__name__ == "DagsterExecutionInterruptedError":  # Ctrl-C during a step
            sys.exit("Interrupted. The same command resumes the work.")
        cause = _for_the_user(error)
        if cause is None or os.environ.get("DV_TRACEBACK"):
            raise
        if isinstance(cause, OSError):
            click.echo(f"Error: {cause}. Nothing is lost: put that right and run the same command again.", err=True)
        else:
            click.echo(f"Error: {cause}", err=True)
        sys.exit(1)

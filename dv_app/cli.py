"""The `dv` command."""

import gc
import logging
import signal
import sys
import warnings

import click

from decision_value.errors import DecisionValueError
from dv_app.commands import clips, housekeeping, models, moments, pipeline, reports, serving, shortlist, tracing


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="decision-value")
def dv() -> None:
    """What each on-ball decision was worth, from events, 360 frames and tracking. Start with `dv demo`."""


_READERS = (shortlist.players, moments.what_if, reports.report, clips.clips, tracing.lineage)
for command in (*pipeline.COMMANDS, *_READERS, *models.COMMANDS, *housekeeping.COMMANDS, *serving.COMMANDS):
    dv.add_command(command)


def _for_the_user(error: BaseException | None) -> BaseException | None:
    """The cause that a user can act on, however Dagster has wrapped it."""
    while error is not None and not isinstance(error, DecisionValueError | OSError):
        if "disk is full" in str(error) or "disk I/O error" in str(error):  # SQLite's words
            return OSError("the disk is full, or cannot be written to")
        error = error.__cause__
    return error


def main() -> None:
    gc.set_threshold(100_000)  # by default it goes through every imported module again and again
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
        if cause is None:
            raise
        from decision_value.settings import Environment

        if Environment().traceback:
            raise
        if isinstance(cause, OSError):
            click.echo(f"Error: {cause}. Nothing is lost: put that right and run the same command again.", err=True)
        else:
            click.echo(f"Error: {cause}", err=True)
        sys.exit(1)

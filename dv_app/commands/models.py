"""Commands about model versions: tune, compare and promote."""

import json
from typing import Any

import click

from decision_value import files
from decision_value.pipeline import comparison
from decision_value.pipeline.step import Until
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.manifests import all_versions, read_manifest
from decision_value.store.registry import read_alias, read_aliases, resolve_version, update_alias
from dv_app.commands.options import (
    flags_from,
    home_option,
    open_home,
    open_results,
    settings_options,
    until_option,
)
from dv_app.commands.printing import number, show_table
from dv_app.commands.running import open_runner
from dv_assets import jobs
from dv_resources.links import comparison_page
from dv_resources.tracking import MlflowResource


def _version(home: Home, name: str) -> str:
    """A number is one of MLflow's registry."""
    if name.isdecimal() and name not in (aliases := read_aliases(home)) and aliases:
        name = MlflowResource().tracker(home, "").version_numbered(name) or name
    return resolve_version(home, name)


@click.command()
@home_option
@settings_options
@click.option(
    "--trials", default=10, show_default=True, type=click.IntRange(1), help="In all; a study that has some resumes."
)
@click.option("--steps", default=1000, show_default=True, type=click.IntRange(1), help="Updates per trial.")
@click.option(
    "--select",
    default="returns",
    show_default=True,
    type=click.Choice(["returns", "thesis"]),
    help="By validation error against realised returns, or by the thesis's three losses.",
)
def tune(home: str | None, trials: int, steps: int, select: str, **settings: Any) -> None:
    """Search d3rlpy's five offline algorithms and their learning rates."""
    with open_runner(open_home(home), flags_from(**settings)) as runner:
        config = {
            "resources": {"store": {"config": {"home": str(runner.home.root)}}},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "ops": {
                "study_algorithms": {"config": runner.flags | {"trials": trials, "steps": steps, "select": select}}
            },
        }
        jobs.tune.execute_in_process(config, runner.instance)
    table = files.read_table(runner.home.root / "tuning" / "trials.parquet").sort("validation_error")
    figures = [
        "critic_learning_rate",
        "actor_learning_rate",
        "validation_error",
        "td_error",
        "critic_loss",
        "actor_loss",
        "seconds",
    ]
    rows = (
        (r["algorithm"], r["trial"], *(f"{r[name]:.4g}" for name in figures), "winner" if r["winner"] else "")
        for r in table.rows(named=True)
    )
    show_table(
        "Trials, by validation error", ["algorithm", "trial", *(name.replace("_", " ") for name in figures), ""], rows
    )
    click.echo("\nTo use the winner: dv run --tuned --retrain, or dv run --tuned --variant NAME")


@click.command()
@click.argument("first")
@click.argument("second", default="production")
@home_option
@click.option("--json", "as_json", is_flag=True)
def compare(first: str, second: str, home: str | None, as_json: bool) -> None:
    """Paired differences between two models, on matches that neither saw. SECOND defaults to production."""
    opened = open_home(home)
    versions = _version(opened, first), _version(opened, second)
    table = comparison.compare(open_results(home, versions[0]), open_results(home, versions[1]), (first, second))
    if as_json:
        click.echo(json.dumps(table.rows(named=True), indent=1))
        return
    show_table(
        f"{first} ({versions[0]}) against {second} ({versions[1]}); higher is better",
        ["season", "metric", "n", first, second, "difference", "95% interval", ""],
        (
            (
                f"{r['competition_id']}/{r['season_id']}",
                r["metric"],
                r["n"],
                *(number(r[name], "+.3f") for name in ("first", "second", "difference")),
                f"{number(r['low'], '+.3f')} to {number(r['high'], '+.3f')}",
                r["verdict"],
            )
            for r in table.rows(named=True)
        ),
        text=(0, 1, 7),
    )
    trackers = [MlflowResource().tracker(opened, version) for version in versions]
    page = comparison_page(trackers[0].address, trackers[0].experiment_id, [tracker.run_id for tracker in trackers])
    click.echo(f"\nSide by side, with `dv ui` running: {page}")


@click.command()
@click.argument("model", required=False)
@home_option
@until_option
@click.option("--pin", is_flag=True, help="Keep it in production until --unpin, whatever the schedule finds.")
@click.option("--unpin", is_flag=True)
def promote(model: str | None, home: str | None, until: str | None, pin: bool, unpin: bool) -> None:
    """Make MODEL the production model; without one, list the versions.

    MODEL is a variant, a version, MLflow's number for it, or 'previous'.
    """
    if pin and unpin:
        raise click.UsageError("Give --pin or --unpin, not both.")
    opened, pinned = open_home(home), pin if pin or unpin else None
    version = _version(opened, model or PRODUCTION)
    if model:
        with open_runner(opened, {}) as runner:
            runner.promote(version, Until(until) if until else None, pinned)
    elif pinned is not None:
        with opened.writing():
            update_alias(opened, PRODUCTION, pinned=pinned)
    _show_versions(opened)


def _show_versions(home: Home) -> None:
    rows = []
    for version in all_versions(home):
        manifest = read_manifest(home, version)
        names = ", ".join(name for name, alias in read_aliases(home).items() if alias.published == version)
        settings = [manifest.settings[key] for key in ("preset", "reward", "algorithm")]
        rows.append((version, names, *settings, len(manifest.seen)))
    headings = ["version", "published as", "preset", "reward", "algorithm", "matches seen"]
    show_table("Model versions, oldest first", headings, rows, text=(0, 1, 2, 3, 4))
    production = read_alias(home)
    click.echo(f"\nProduction is {production.published}{', pinned' if production.pinned else ''}.")

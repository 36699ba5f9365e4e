"""Options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from decision_value.results import Results
from decision_value.settings import absolute_sources, build_settings
from decision_value.store.home import Home


class FiniteRange(click.FloatRange):
    """Click's own lets `nan` through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


home_option = click.option(
    "--home", metavar="DIR", help="The folder that holds everything. Default: DV_HOME, else ./dv-home."
)
model_option = click.option(
    "--model",
    default="production",
    metavar="NAME",
    help="A variant, a model version or 'previous'. Default: production.",
)
until_option = click.option(
    "--until",
    type=click.Choice(["values", "scorecard", "report"]),
    help="Stop after the DV tables, or after the scorecard.",
)
_SETTINGS = [
    click.option(
        "--source",
        multiple=True,
        help="A folder, wyscout-open, open-data or api; give it again for more. Default: the home's own.",
    ),
    click.option("--seasons", metavar="C/S,…", help="Read only these seasons."),
    click.option(
        "--train",
        metavar="C/S,…",
        help="Train on these seasons. Default: all but each competition's latest 20% of matches.",
    ),
    click.option(
        "--preset",
        metavar="default|quick|thesis|thesis-fast",
        help="quick is the smallest honest run. thesis is the thesis as written, and takes days on a CPU; thesis-fast "
        "changes only its optimiser's settings.",
    ),
    click.option("--reward", metavar="goals|thesis"),
    click.option("--encoder", metavar="geometry|cnn"),
    click.option("--algorithm", metavar="iql|cql|td3_bc|awac|crr|regression"),
    click.option("--seed", type=int),
    click.option("--device", metavar="auto|cpu|cuda"),
    click.option("--workers", type=int, help="Local worker processes. Default: one per core."),
    click.option("--scheduler", metavar="ADDRESS", help="Run per-match work and tuning trials on this Dask scheduler."),
    click.option(
        "--set", "others", multiple=True, metavar="NAME=VALUE", help="Any other setting; see docs/settings.md."
    ),
]


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def flags_from(others: tuple[str, ...] = (), **named: Any) -> dict[str, Any]:
    """The settings that were given, checked and in their own types."""
    if wrong := [pair for pair in others if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]!r} is not NAME=VALUE.", param_hint="--set")
    pairs = (pair.split("=", 1) for pair in others)
    flags: dict[str, Any] = {name.strip().replace("-", "_"): value.strip() for name, value in pairs}
    flags |= {name: value for name, value in named.items() if value not in (None, ())}
    if flags.get("source"):
        flags["source"] = absolute_sources(build_settings({"source": flags["source"]}).source, Path.cwd())
    return build_settings(flags).model_dump(include=set(flags))


def open_home(path: str | None) -> Home:
    """The home, which also takes the caches that libraries would put in the user's own folders."""
    home = Home.at(path)
    os.environ.setdefault("MPLCONFIGDIR", str(home.root / "cache" / "matplotlib"))
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(home.root / "cache" / "torch"))
    return home


def open_results(path: str | None, model: str = "production") -> Results:
    return Results.open(open_home(path).root, model)

"""What the benchmarks that read a home share."""

from pathlib import Path

from decision_value.estimation import bootstrap
from decision_value.pipeline.workspace import Workspace
from decision_value.pitch import Array
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.registry import resolve_version


def open_workspace(home: Path) -> Workspace:
    """The store of a home's production model."""
    opened = Home.at(home)
    return Workspace(opened, resolve_version(opened, PRODUCTION))


def with_interval(draws: Array, digits: int = 3) -> str:
    value, low, high = bootstrap.summarise(draws)
    if value is None or low is None:
        return "–"
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

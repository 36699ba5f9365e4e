"""Speed, scale and checks against the simulator: `python -m benchmarks --help`."""

from pathlib import Path

from decision_value.pipeline.workspace import Workspace
from decision_value.store.home import PRODUCTION, Home
from decision_value.store.registry import resolve_version

Row = tuple[object, ...]  # of a printed table


def open_workspace(home: Path) -> Workspace:
    """The store of a home's production model."""
    opened = Home.at(home)
    return Workspace(opened, resolve_version(opened, PRODUCTION))

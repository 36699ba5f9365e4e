"""What the commands that launch Dagster runs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from decision_value.errors import SettingsError, UnusedSettingsError
from decision_value.providers.sources import open_source
from decision_value.store.catalogue import accepted_catalogue
from decision_value.store.home import Home
from decision_value.store.migrations.homes import upgraded
from dv_assets.runner import Runner
from dv_resources.instance import open_instance


@contextmanager
def open_runner(home: Home, flags: dict[str, Any]) -> Iterator[Runner]:
    """A wrong path or setting is refused before anything is created."""
    sources, known = home.settings(flags).source, accepted_catalogue(upgraded(home)).sources
    for source in set(sources) - set(known):
        open_source(source, home.downloads)
    if not (sources or known):
        raise click.UsageError(f"{home.root} has no source yet. Give --source, or set source in dv.toml.")
    with open_instance(home) as instance:
        try:
            yield Runner(home, instance, flags)
        except UnusedSettingsError as error:
            advice = "Add --retrain to train with them, or --variant NAME to try them beside production."
            raise SettingsError(f"{error} {advice}") from None

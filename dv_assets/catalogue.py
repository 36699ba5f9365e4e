"""The asset that lists the source, and gives each match its partition."""

import logging
from typing import Any

import dagster as dg

from decision_value.providers.sources import open_source
from decision_value.settings import REMOTE_SOURCES
from decision_value.store.catalogue import (
    Catalogue,
    accept_catalogue,
    accepted_catalogue,
    read_catalogue,
    write_catalogue,
)
from decision_value.store.home import Home
from dv_assets.building import explained
from dv_assets.config import PRUNE
from dv_resources.store import SourceResource, StoreResource

MATCHES = dg.DynamicPartitionsDefinition(name="matches")
_PROVISIONAL = dg.Field(bool, default_value=False, description="Set by `update`, which accepts the list on success.")

log = logging.getLogger("decision_value.assets")


def sync_partitions(instance: dg.DagsterInstance, catalogue: Catalogue) -> None:
    """Give each listed match a partition, and take away those of withdrawn ones."""
    name, wanted = str(MATCHES.name), [str(match_id) for match_id in catalogue.matches]
    present = set(instance.get_dynamic_partitions(name))
    instance.add_dynamic_partitions(name, [key for key in wanted if key not in present])
    for key in present.difference(wanted):
        instance.delete_dynamic_partition(name, key)


def _prepare_sources(home: Home, catalogue: Catalogue) -> None:
    """A remote source fetches what all its matches share, or says what they will."""
    known = accepted_catalogue(home).matches
    for name in set(catalogue.sources) & set(REMOTE_SOURCES) - set(catalogue.silent):
        due = [
            listing for i, listing in catalogue.matches.items() if listing.source == name and listing != known.get(i)
        ]
        open_source(name, home.downloads).prepare(due)


_WAS_READ = dg.AssetCheckSpec(
    "source_was_read", asset="match_catalogue", description="Every source and season answered, and lists what it did."
)


@dg.asset(group_name="matches", config_schema={"prune": PRUNE, "provisional": _PROVISIONAL}, check_specs=[_WAS_READ])
def match_catalogue(
    context: dg.AssetExecutionContext, store: StoreResource, source: SourceResource
) -> dg.MaterializeResult:
    """Every match that the source lists. Materialising this adds the partitions of the per-match assets."""
    config = context.op_execution_context.op_config
    with explained(), store.writing() as home:
        before, catalogue = read_catalogue(home), source.refresh(home, config["prune"])
        for warning in catalogue.warnings:
            log.warning(warning)
        _prepare_sources(home, catalogue)
        if withdrawn := sorted(set(before.matches) - set(catalogue.matches)):
            log.info("No longer listed: %s", ", ".join(map(str, withdrawn)))
        write_catalogue(home, catalogue)
        if not config["provisional"]:
            accept_catalogue(home)
        sync_partitions(context.instance, catalogue)
    metadata: dict[str, Any] = {
        "dagster/row_count": len(catalogue.matches),
        "new": len(set(catalogue.matches) - set(before.matches)),
        "withdrawn": len(withdrawn),
        "sources": catalogue.sources,
        "simulated": catalogue.simulated,
        "matches": {str(i): listing.fixture.title for i, listing in catalogue.matches.items()},
    }
    said = " ".join(catalogue.warnings)
    was_read = dg.AssetCheckResult(passed=not said, severity=dg.AssetCheckSeverity.WARN, description=said or None)
    return dg.MaterializeResult(metadata=metadata, check_results=[was_read])

"""From the source to each match's episodes and rasters."""

import logging
from collections.abc import Iterator

import dagster as dg

from decision_value.pipeline import matches
from decision_value.sources.catalogue import Catalogue, open_source, read_catalogue, write_catalogue
from decision_value.sources.remote import MEGABYTES_PER_MATCH
from dv_assets.step_assets import MATCHES, match_asset
from dv_resources.store import SourceResource, StoreResource

log = logging.getLogger("decision_value.assets")


def sync_partitions(instance: dg.DagsterInstance, catalogue: Catalogue) -> bool:
    """Give each listed match a partition, and take away those of withdrawn ones. Returns whether any changed."""
    name, wanted = str(MATCHES.name), [str(match_id) for match_id in catalogue.matches]
    present = set(instance.get_dynamic_partitions(name))
    instance.add_dynamic_partitions(name, [key for key in wanted if key not in present])
    for key in present.difference(wanted):
        instance.delete_dynamic_partition(name, key)
    return present != set(wanted)


@dg.asset(group_name="matches", output_required=False)
def match_catalogue(
    context: dg.AssetExecutionContext, store: StoreResource, source: SourceResource
) -> Iterator[dg.MaterializeResult]:
    """Every match that the source lists. Materialising this adds the partitions of the per-match assets."""
    home = store.open()
    with home.writing():
        before, catalogue = read_catalogue(home), source.survey(home)
        opened = open_source(catalogue.source, home)
        listed = [match.record for match in catalogue.matches.values() if match.source == catalogue.source]
        if downloads := sum(map(opened.needs_download, listed)):
            log.info("To download: %d matches, up to about %d MB.", downloads, downloads * MEGABYTES_PER_MATCH)
        if withdrawn := sorted(set(before.matches) - set(catalogue.matches)):
            log.info("Withdrawn by the source: %s", ", ".join(map(str, withdrawn)))
        write_catalogue(home, catalogue)
        changed = sync_partitions(context.instance, catalogue) or catalogue != before
    # Among other assets it must materialise, or Dagster would skip them.
    if changed or context.job_name != "list_matches":
        new = len(set(catalogue.matches) - set(before.matches))
        counts = {"dagster/row_count": len(catalogue.matches), "new": new, "withdrawn": len(withdrawn)}
        yield dg.MaterializeResult(metadata=counts | {"source": catalogue.source, "simulated": catalogue.simulated})


STEPS = {
    matches.raw_match: (
        "The match's events, frames and minutes played, parsed and checked, with its content hash. A damaged "
        "match is set aside here, with file and cause."
    ),
    matches.spadl_actions: "One row per SPADL action, as socceraction converts it.",
    matches.freeze_frames: (
        "One scene per decision: its 360 frame joined, checked and turned to agree with the event. Every other "
        "action has a named reason for being left out."
    ),
    matches.episodes: "One row per decision, in chains that end by the thesis's terminal rules.",
    matches.pcm_rasters: (
        "One four-channel 105 × 68 image per decision: actor, team-mates, opponents and pitch control."
    ),
}
ASSETS = [match_catalogue, *(match_asset(step, "matches", text) for step, text in STEPS.items())]

"""The code location."""

import dagster as dg

from dv_assets import automation, jobs, variants
from dv_assets.graph import asset_definitions

defs = dg.Definitions.merge(
    asset_definitions(),
    dg.Definitions(
        jobs=[jobs.update, jobs.retrain, jobs.tune, variants.make_variant],
        sensors=[automation.match_drops],
        schedules=[automation.weekly_retraining],
    ),
)

"""The code location."""

import dagster as dg

from dv_assets import automation
from dv_assets.graph import asset_definitions

defs = dg.Definitions.merge(
    asset_definitions(),
    dg.Definitions(
        jobs=[automation.update, automation.retrain, automation.tune],
        sensors=[automation.match_drops],
        schedules=[automation.weekly_retraining],
    ),
)

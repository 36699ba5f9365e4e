"""The code location."""

import dagster as dg

from dv_assets import automation, graph, jobs

defs = dg.Definitions(
    graph.assets(),
    jobs=[jobs.update, jobs.retrain, jobs.tune, *graph.jobs().values()],
    sensors=[automation.match_drops],
    schedules=[automation.weekly_retraining],
    executor=dg.in_process_executor,
)

"""The report as a stored step."""

from decision_value.pipeline import policy_tables, publishing, scoring
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.store.records import Product

_POLICY_TABLES = (
    policy_tables.passes,
    policy_tables.surface_baselines,
    policy_tables.policy_evaluation,
    policy_tables.team_policies,
)


@step(Scope.SUMMARY, *publishing.CORE_TABLES, scoring.scorecard, *_POLICY_TABLES)
def report(task: Task) -> Product:
    from decision_value.report.build import build_report  # Matplotlib and mplsoccer are slow to import
    from decision_value.results import Results

    pages = build_report(Results(task.home, task.version), mapper=task.map)
    return Product(
        {publishing.REPORT + name: data for name, data in pages.items()},
        {"pages": sum(name.endswith(".html") for name in pages)},
    )

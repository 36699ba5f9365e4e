"""The report as a stored step."""

from decision_value import deferred
from decision_value.pipeline.drafts import draft_snapshot
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps import critic, impact, matches, policy, policy_tables, ratings, scorecard, tables
from decision_value.pipeline.workspace import Workspace
from decision_value.results import Results
from decision_value.store.snapshots import REPORT


@step(
    Scope.SUMMARY,
    tables.decisions,
    tables.matches,
    tables.goals,
    impact.appearances,
    impact.strengths,
    ratings.ratings,
    ratings.profiles,
    ratings.teams,
    ratings.build_up,
    ratings.players,
    ratings.zones,
    scorecard.scorecard,
    policy_tables.passes,
    policy_tables.surface_baselines,
    policy_tables.policy_evaluation,
    policy_tables.team_policies,
    matches.freeze_frames,
    critic.critic,
    policy.surface_models,
    until=Until.REPORT,
    revision=2,
)
def report(work: Workspace) -> Output:
    """Static pages for coaches: the league, each team, match and ranked player, and how far to trust them."""
    pages = deferred.build_report(Results(draft_snapshot(work, report.reads)), spread=work.map)
    count = sum(name.endswith(".html") for name in pages)
    return Output({REPORT + name: data for name, data in pages.items()}, {"pages": count})

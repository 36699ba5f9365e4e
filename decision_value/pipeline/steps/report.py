"""The report as a stored step."""

import msgspec

from decision_value import deferred, files
from decision_value.pipeline.drafts import draft_snapshot
from decision_value.pipeline.step import WRITTEN, Output, Scope, Until, step
from decision_value.pipeline.steps import critic, impact, matches, policy, policy_tables, ratings, scorecard, tables
from decision_value.pipeline.workspace import Workspace
from decision_value.report.parts import Part, checksums_of
from decision_value.results import Results
from decision_value.store.snapshots import REPORT

_PARTS = "report_parts.json"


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
    revision=3,
)
def report(work: Workspace) -> Output:
    """Static pages for coaches: the league, each team, match and ranked player, and how far to trust them."""
    results, folder = Results(draft_snapshot(work, report.reads)), work.own_folder
    try:
        earlier = files.parse(folder / _PARTS, dict[str, Part])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        earlier = {}
    parts = deferred.write_report(results, folder / REPORT, spread=work.map, earlier=earlier)
    written = dict.fromkeys((REPORT + name for name in checksums_of(parts)), WRITTEN)
    return Output(written | {_PARTS: parts}, {"pages": sum(name.endswith(".html") for name in written)})

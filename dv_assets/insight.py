"""The scorecard, the optimal policy and the report."""

from decision_value.pipeline import policies, policy_tables, scoring
from decision_value.report.step import report
from dv_assets.step_assets import match_asset, whole_asset

ASSETS = [
    whole_asset(scoring.peer_models, "scorecard", "VAEP, and the critic again on recorded ends and without the frame."),
    match_asset(
        scoring.peer_values, "scorecard", "One row per held-out decision: its peers' values, and probes of the critic."
    ),
    whole_asset(
        scoring.scorecard,
        "scorecard",
        "One row per season, model and metric on held-out matches, with an interval; and `calibration`.",
    ),
    whole_asset(
        policies.surface_models,
        "policy",
        "The policy network: selection, success and xG surfaces, and the chance of shooting.",
    ),
    whole_asset(policies.baseline_models, "policy", "Naive, logistic and boosted baselines for selection and success."),
    match_asset(
        policies.pass_surfaces,
        "policy",
        "One row per pass or shot: the surfaces at its end, and the choices that were open.",
    ),
    match_asset(
        policies.phase_rewards,
        "policy",
        "One row per step of a possession: its phase, its phase reward and its reward in goals.",
    ),
    whole_asset(
        policies.optimal_policy,
        "policy",
        "The league's optimal policy, by off-policy policy gradient on training matches.",
    ),
    whole_asset(
        policy_tables.passes,
        "policy",
        "One row per open-play pass with a frame; and `surface_scores`, on held-out matches.",
    ),
    whole_asset(
        policy_tables.surface_baselines,
        "policy",
        "One row per surface and model: held-out log-loss and size (the paper's Table 1).",
    ),
    whole_asset(
        policy_tables.policy_evaluation,
        "policy",
        "One row per held-out season, reward and estimator: the optimal policy's gain.",
    ),
    whole_asset(
        policy_tables.team_policies,
        "policy",
        "Cross-fitted team heads, and `team_epo`, `propensities` and `possession_steps`.",
    ),
    whole_asset(report, "report", "Static pages for coaches: the league, each team, and how far to trust them."),
]

"""The asset graph as jobs, in the order that a whole run takes them. Jobs over matches never train."""

from functools import cache
from typing import Any, NamedTuple

import dagster as dg

from decision_value.pipeline import policies, policy_tables, rewarding, scoring, training, valuing
from decision_value.pipeline.steps import Step
from decision_value.report.step import report
from dv_assets import checks, insight, matches, models
from dv_resources.compute import DeviceResource, PoolResource
from dv_resources.store import SourceResource, StoreResource
from dv_resources.tracking import MlflowResource


class Stage(NamedTuple):
    job: str
    description: str
    steps: tuple[Step, ...]


PREPARE = Stage("prepare_matches", "Raw files to episodes and rasters.", tuple(matches.STEPS))
# Each key is a value of --until, and holds the stages that lead to it from the key before.
STAGES = {
    "rewards": [
        Stage(
            "fit_reward_models",
            "Fit possession value and the aim model.",
            (rewarding.possession_value, rewarding.aim_model),
        ),
        Stage("reward_matches", "Aims, rewards and returns.", (rewarding.rewards,)),
    ],
    "values": [
        Stage("train_critic", "Train and register the critic.", (training.critic,)),
        Stage("value_matches", "Value each decision with the standing critic.", (valuing.decision_values,)),
        Stage("build_tables", "The DV tables.", tuple(models.TABLES)),
    ],
    "scorecard": [
        Stage("train_peers", "Fit VAEP and the critic's ablations.", (scoring.peer_models,)),
        Stage("score_matches", "The peers' values of held-out decisions.", (scoring.peer_values,)),
        Stage("build_scorecard", "DV beside its peers.", (scoring.scorecard,)),
    ],
    "report": [
        Stage(
            "train_surfaces",
            "Train the policy network and its baselines.",
            (policies.surface_models, policies.baseline_models),
        ),
        Stage(
            "surface_matches",
            "Surfaces, possessions and phase rewards.",
            (policies.pass_surfaces, policies.phase_rewards),
        ),
        Stage("train_policy", "The league's optimal policy.", (policies.optimal_policy,)),
        Stage(
            "build_policy_tables",
            "Evaluation, team policies and propensities.",
            (
                policy_tables.passes,
                policy_tables.surface_baselines,
                policy_tables.policy_evaluation,
                policy_tables.team_policies,
            ),
        ),
        Stage("build_report", "The report.", (report,)),
    ],
}
RESOURCES: dict[str, Any] = {
    "store": StoreResource.configure_at_launch(),
    "source": SourceResource.configure_at_launch(),
    "device": DeviceResource.configure_at_launch(),
    "pool": PoolResource.configure_at_launch(),
    "mlflow": MlflowResource.configure_at_launch(),
}


def stages_until(until: str) -> list[Stage]:
    names = list(STAGES)
    return [stage for name in names[: names.index(until) + 1] for stage in STAGES[name]]


@cache
def asset_definitions() -> dg.Definitions:
    jobs = [
        dg.define_asset_job("list_matches", ["match_catalogue"], description="List the source, and add partitions."),
        dg.define_asset_job(
            "choose_training_set", ["training_set"], description="Choose the model version to work on."
        ),
        *(
            dg.define_asset_job(stage.job, [step.name for step in stage.steps], description=stage.description)
            for stage in (PREPARE, *stages_until("report"))
        ),
    ]
    # Matches are spread over the worker pool; a process per step would only import everything again.
    return dg.Definitions(
        [*matches.ASSETS, *models.ASSETS, *insight.ASSETS],
        asset_checks=checks.CHECKS,
        jobs=jobs,
        resources=RESOURCES,
        executor=dg.in_process_executor,
    )

"""The steps that turn the policies into tables for coaches, and evaluate them."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from decision_value import deferred
from decision_value.pipeline.step import Output, Scope, Until, step
from decision_value.pipeline.steps.matches import episodes, freeze_frames
from decision_value.pipeline.steps.policy import (
    IS_PASS,
    baseline_models,
    nothing,
    optimal_policy,
    pass_surfaces,
    phase_rewards,
    read_heads,
    read_logged,
    read_network,
    read_plays,
    surface_models,
    with_plays,
)
from decision_value.pipeline.steps.ratings import ratings
from decision_value.pipeline.summaries import tables
from decision_value.pipeline.workspace import Workspace
from decision_value.pitch import Array
from decision_value.policy.phase_rewards import EPO_SCALE
from decision_value.ratings.means import TEAM
from decision_value.ratings.standings import SEASON
from decision_value.scorecard.surface_scores import surface_score_table
from decision_value.store.manifests import Split
from decision_value.training.threads import threads

if TYPE_CHECKING:
    from decision_value.policy.logged import Logged
    from decision_value.policy.optimal import HeadOutputs

BASELINE_MATCHES = 20  # held-out matches that Table 1 is measured on
_EPO_COLUMNS = pl.col("actual", "optimal", "gain", "gain_low", "gain_high")


@step(Scope.SUMMARY, pass_surfaces, until=Until.REPORT, by_season=True)
def passes(work: Workspace) -> Output:
    """One row per open-play pass with a frame; and `surface_scores`, on held-out matches."""
    seen = with_plays(work.each())
    if not seen:
        return nothing()
    plays = pl.concat(match.table(pass_surfaces) for match in seen)
    scores = surface_score_table(plays.filter(split=Split.HELD_OUT))
    return tables(passes=plays.filter(IS_PASS).drop("type", "xg", "choice", "model_xg"), surface_scores=scores)


def _baseline_matches(work: Workspace) -> list[int]:
    """The earliest held-out matches with frames, so that a new match changes nothing."""
    return [match.match_id or 0 for match in with_plays(work.held_out())[:BASELINE_MATCHES]]


@step(
    Scope.SUMMARY,
    episodes,
    freeze_frames,
    pass_surfaces,
    surface_models,
    baseline_models,
    until=Until.REPORT,
    sample=_baseline_matches,
)
def surface_baselines(work: Workspace) -> Output:
    """One row per surface and model: held-out log-loss and size (the paper's Table 1)."""
    sample = list(work.each(_baseline_matches(work)))
    if not sample:
        return nothing()
    plays = read_plays(sample).where(IS_PASS)
    with threads():
        table = deferred.baselines.compare(work.json(baseline_models, "baselines.json"), read_network(work), plays)
    # Times differ from run to run, so they are kept with the record and out of the table.
    output = tables(surface_baselines=table.drop("ms_per_surface"))
    output.metadata["ms_per_surface"] = {
        f"{row[0]}, {row[1]}": round(row[2], 2) for row in table.select("surface", "model", "ms_per_surface").rows()
    }
    return output


def _evaluated(
    outputs: "HeadOutputs", logged: "Logged", tilt: Array, keys: list[str], model_based: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The evaluation in both rewards. Only the reward in goals is also given per match."""
    team_matches, summaries = logged.steps.n_unique(["match_id", "team_id"]), []
    labels = [pl.lit(logged.steps[key][0], pl.Int64).alias(key) for key in keys]
    results = {
        reward: deferred.evaluation.evaluate(logged, tilt, outputs.optimal_values(reward), reward, model_based)
        for reward in deferred.REWARDS
    }
    for reward, result in results.items():
        per_match = pl.col("possessions") / team_matches if reward == "goals" else pl.lit(None, pl.Float64)
        summaries.append(
            result.summary.select(*labels, pl.lit(reward).alias("reward"), pl.all())
            .with_columns(_EPO_COLUMNS.cast(pl.Float64) * (1.0 if reward == "goals" else EPO_SCALE))
            .with_columns(
                **{f"goals_per_match{end}": pl.col(f"gain{end}") * per_match for end in ("", "_low", "_high")},
                verdict=pl.when(pl.col("gain_low") > 0)
                .then(pl.lit("gain"))
                .when(pl.col("gain_high") < 0)
                .then(pl.lit("loss"))
                .otherwise(pl.lit("no detectable gain")),
                in_sample_share=(logged.steps["split"] != Split.HELD_OUT).mean(),
            )
        )
    return pl.concat(summaries), results["goals"].possessions.with_columns(labels)


@step(Scope.SUMMARY, phase_rewards, pass_surfaces, optimal_policy, until=Until.REPORT, by_season=True, revision=2)
def policy_evaluation(work: Workspace) -> Output:
    """One row per held-out season, reward and estimator: the optimal policy's gain; and `possessions`."""
    unseen = with_plays(work.held_out())
    if not unseen:
        return nothing()
    with threads():
        logged = read_logged(unseen)
        outputs = read_heads(work).outputs(logged.choices)
        summary, possessions = _evaluated(outputs, logged, outputs.tilt, SEASON, model_based=True)
    return tables(policy_evaluation=summary, possessions=possessions)


def _step_values(outputs: "HeadOutputs", logged: "Logged", tilt: Array) -> pl.DataFrame:
    """EPO along each possession: as players go on, and if this one step follows the optimal policy."""
    policies = {"": logged.choices.chance, "_optimal": deferred.tilted(logged.choices.chance, tilt)}
    q = {"epo": outputs.values("phases") * EPO_SCALE, "epo_goals": outputs.values("goals")}
    values = {name + suffix: (policy * q[name]).sum(axis=1) for name in q for suffix, policy in policies.items()}
    return logged.steps.drop("play", "choice", "length").with_columns(**values)


@step(
    Scope.SUMMARY, phase_rewards, pass_surfaces, optimal_policy, ratings, until=Until.REPORT, by_season=True, revision=2
)
def team_policies(work: Workspace) -> Output:
    """Each team's own cross-fitted policy, and from it `team_epo`, `propensities` and `possession_steps`."""
    seen = with_plays(work.each())
    if not seen:
        return nothing()
    heads, fitting = read_heads(work), (work.settings.policy_reward, work.settings.policy_max_kl)
    league, team_heads = read_logged(seen), {}
    league_tilt, made = np.zeros(league.choices.chance.shape), defaultdict(list)
    with threads():
        for team_id in sorted(set(league.column("team_id"))):
            own = league.column("team_id") == team_id
            logged = league[own]
            outputs = heads.outputs(logged.choices)
            league_tilt[own], tilt = outputs.tilt, deferred.cross_fitted_tilt(heads, outputs, logged, *fitting)
            team_heads[str(team_id)] = deferred.fit_team(heads, outputs, logged, *fitting).tolist()
            made["team_epo"].append(_evaluated(outputs, logged, tilt, TEAM, model_based=False)[0])
            made["propensities"].append(deferred.propensity_table(deferred.step_shares(logged, tilt), TEAM))
            made["possession_steps"].append(_step_values(outputs, logged, tilt))
    made["propensities"].insert(0, deferred.propensity_table(deferred.step_shares(league, league_tilt), SEASON))
    names = work.table(ratings, "team_profile_workings", [*TEAM, "team_name"])
    joined = {
        name: pl.concat(parts, how="diagonal").join(names, on=TEAM, how="left", maintain_order="left")
        for name, parts in made.items()
    }
    output = tables(**joined)
    output.files["team_heads.json"] = team_heads
    return output

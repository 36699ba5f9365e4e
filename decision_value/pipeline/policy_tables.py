"""The steps that turn the policies into tables for coaches, and evaluate them."""

from operator import itemgetter

import polars as pl

from decision_value.analysis.ratings import TEAM
from decision_value.analysis.standings import SEASON
from decision_value.analysis.surface_scores import surface_score_table
from decision_value.pipeline.fitting import threads
from decision_value.pipeline.matches import match_info
from decision_value.pipeline.policies import (
    IS_PASS,
    baseline_models,
    optimal_policy,
    pass_surfaces,
    phase_rewards,
    read_heads,
    read_logged,
    read_network,
    read_plays,
    surface_models,
)
from decision_value.pipeline.scoring import held_out, track
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.values import tables, teams
from decision_value.pitch import Array
from decision_value.policy.evaluation import evaluate
from decision_value.policy.logged import Logged, tilted
from decision_value.policy.optimal import REWARDS, Outlook
from decision_value.policy.phase_rewards import EPO_SCALE
from decision_value.policy.propensities import propensity_table, step_shares
from decision_value.policy.teams import cross_fitted_tilt, fit_team
from decision_value.store import files
from decision_value.store.records import Product

BASELINE_MATCHES = 20  # held-out matches that Table 1 is measured on
_EPO_COLUMNS = pl.col("actual", "optimal", "gain", "gain_low", "gain_high")


@step(Scope.SUMMARY, pass_surfaces)
def passes(task: Task) -> Product:
    plays = task.gather(pass_surfaces)
    scores = surface_score_table(plays.filter(split="held_out"))
    track(task, scores, "surfaces")
    return tables(task, passes=plays.filter(IS_PASS).drop("type", "xg", "choice", "model_xg"), surface_scores=scores)


@step(Scope.SUMMARY, pass_surfaces, surface_models, baseline_models)
def surface_baselines(task: Task) -> Product:
    from decision_value.policy.baselines import compare

    unseen = held_out(task)
    if not unseen:
        return Product(facts={"rows": 0})
    plays = read_plays(unseen[:: len(unseen) // BASELINE_MATCHES + 1]).where(IS_PASS)
    with threads():
        table = compare(files.read_json(task.path(baseline_models, "baselines.json")), read_network(task), plays)
    # Times differ from run to run, so they are kept with the record and out of the table.
    product = tables(task, surface_baselines=table.drop("ms_per_surface"))
    product.facts["ms_per_surface"] = {
        f"{row[0]}, {row[1]}": round(row[2], 2) for row in table.select("surface", "model", "ms_per_surface").rows()
    }
    return product


def _by_season(matches: list[Task]) -> dict[tuple[int, ...], list[Task]]:
    seasons: dict[tuple[int, ...], list[Task]] = {}
    for match in matches:
        seasons.setdefault(itemgetter(*SEASON)(match_info(match)), []).append(match)
    return seasons


def _evaluated(
    outlook: Outlook, logged: Logged, tilt: Array, keys: list[str], model_based: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The evaluation in both rewards. Only the reward in goals is also given per match."""
    team_matches, summaries = logged.steps.n_unique(["match_id", "team_id"]), []
    labels = [pl.lit(logged.steps[key][0], pl.Int64).alias(key) for key in keys]
    results = {reward: evaluate(logged, tilt, outlook.values(reward), reward, model_based) for reward in REWARDS}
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
                in_sample_share=(logged.steps["split"] != "held_out").mean(),
            )
        )
    return pl.concat(summaries), results["goals"].possessions.with_columns(labels)


@step(Scope.SUMMARY, phase_rewards, pass_surfaces, optimal_policy)
def policy_evaluation(task: Task) -> Product:
    heads, results = read_heads(task), []
    with threads():
        for matches in _by_season(held_out(task)).values():
            logged = read_logged(matches)
            outlook = heads.outlook(logged.choices)
            results.append(_evaluated(outlook, logged, outlook.tilt, SEASON, model_based=True))
    if not results:
        return Product(facts={"rows": 0})
    summary, possessions = (pl.concat(part) for part in zip(*results, strict=True))
    scores = summary.drop_nulls("gain_low").select(
        *SEASON, metric="reward", model="estimator", value="gain", low="gain_low", high="gain_high"
    )
    track(task, scores, "policy_gain")
    return tables(task, policy_evaluation=summary, possessions=possessions)


def _step_values(outlook: Outlook, logged: Logged, tilt: Array) -> pl.DataFrame:
    """EPO along each possession: as players go on, and if this one step follows the optimal policy."""
    policies = {"": logged.choices.chance, "_optimal": tilted(logged.choices.chance, tilt)}
    q = {"epo": outlook.values("phases") * EPO_SCALE, "epo_goals": outlook.values("goals")}
    values = {name + suffix: (policy * q[name]).sum(axis=1) for name in q for suffix, policy in policies.items()}
    return logged.steps.drop("play", "choice", "length").with_columns(**values)


@step(Scope.SUMMARY, phase_rewards, pass_surfaces, optimal_policy, teams)
def team_policies(task: Task) -> Product:
    heads, fitting = read_heads(task), (task.settings.policy_reward, task.settings.policy_max_kl)
    made: dict[str, list[pl.DataFrame]] = {"team_epo": [], "propensities": [], "possession_steps": []}
    team_heads = {}
    with threads():
        for season, matches in _by_season(list(task.each())).items():
            league = read_logged(matches)
            made["propensities"].append(propensity_table(step_shares(league, heads.tilt(league.choices)), SEASON))
            for team_id in sorted(set(league.column("team_id"))):
                logged = league[league.column("team_id") == team_id]
                outlook = heads.outlook(logged.choices)
                tilt = cross_fitted_tilt(heads, outlook, logged, *fitting)
                team_heads["-".join(map(str, (*season, team_id)))] = fit_team(heads, outlook, logged, *fitting)
                made["team_epo"].append(_evaluated(outlook, logged, tilt, TEAM, model_based=False)[0])
                made["propensities"].append(propensity_table(step_shares(logged, tilt), TEAM))
                made["possession_steps"].append(_step_values(outlook, logged, tilt))
    names = task.table(teams, columns=[*TEAM, "team_name"])
    joined = {
        name: pl.concat(parts, how="diagonal").join(names, on=TEAM, how="left", maintain_order="left")
        for name, parts in made.items()
    }
    product = tables(task, **joined)
    product.files["team_heads.json"] = {team: head.tolist() for team, head in team_heads.items()}
    return product

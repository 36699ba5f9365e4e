"""The optimal policy trained again from each seed, and the paper's findings asked of it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scipy
from msgspec.structs import replace

from benchmarks import Row
from benchmarks.homes import open_workspace, with_interval
from decision_value import load, pitch
from decision_value.estimation import bootstrap
from decision_value.pipeline import graph
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.step import Scope
from decision_value.pipeline.steps import policy
from decision_value.pipeline.workspace import Workspace
from decision_value.policy.evaluation import evaluate
from decision_value.policy.possessions import PLAYS
from decision_value.policy.propensities import propensity_table, step_shares
from decision_value.ratings.standings import SEASON
from decision_value.store.home import Home
from decision_value.store.manifests import Origin, write_manifest
from decision_value.training.threads import threads
from dv_resources.compute import PoolResource

# The paper's Table 3: the percentage change that it advises in each play, from the left wing to the right.
TABLE_3 = {
    "backward": (63, -53, 16, -41, 87),
    "forward": (-6, -7, 33, -2, -17),
    "sideways": (-9, 17, 50, 8, 6),
    "shot": (-6, 35, -18, 19, -30),
}
# Its Table 2: each team's gain in goals a match, from the top of the league down.
TABLE_2 = (0.5, 1.6, 1.0, 1.2, 1.4, 1.1, 2.1, 1.1, 1.8, 2.0, 1.5, 1.9, 2.4, 2.6, 2.5, 2.9, 2.8, 3.2)


def _with_seed(home: Home, version: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Train all that the policy needs. Returns its gains per match, and the changes that it advises."""
    work = Workspace(home, version)
    for step in (step for step in graph.with_inputs([policy.optimal_policy]) if step.scope is not Scope.MATCH):
        for view in work.each() if step.per_match else [work]:
            run_step(step, view)
    logged = policy.read_logged(policy.with_plays(work.held_out()))
    with threads():
        outputs = policy.read_heads(work).outputs(logged.choices)
    summary = evaluate(logged, outputs.tilt, outputs.optimal_values("goals"), "goals", model_based=False).summary
    per_match = pl.col("possessions") / logged.steps.n_unique(["match_id", "team_id"])
    advice = propensity_table(step_shares(logged, outputs.tilt), SEASON).filter(view="lane")
    return summary.select("estimator", pl.col("gain", "gain_low", "gain_high") * per_match), advice


def _advice(by_seed: list[pl.DataFrame]) -> Iterator[Row]:
    changes = pl.concat(by_seed).with_columns(percent=100 * pl.col("change") / pl.col("actual"))
    yield "Advised change, % (the paper's)", *reversed(pitch.LANES)
    agreeing = 0
    for play in PLAYS["lane"]:
        cells = []
        for lane, theirs in zip(reversed(pitch.LANES), TABLE_3[play], strict=True):
            ours = changes.filter(play=play, where=lane)["percent"].to_numpy()
            agreeing += ours.mean() * theirs > 0
            cells.append(f"{ours.min():+.0f} to {ours.max():+.0f} ({theirs:+d})")
        yield play, *cells
    yield "Signs that agree with the paper's", f"{agreeing} of 20"


def _teams(home: Path) -> Row:
    results = load(home)
    gains = results.team_epo.filter(reward="goals", estimator="doubly_robust", in_sample_share=0)
    teams = gains.join(results.teams, on=[*SEASON, "team_id"], maintain_order="left")
    ours = bootstrap.rank_correlation(*teams.select("goals_per_match", "points_per_match").to_numpy().T)
    theirs = scipy.stats.spearmanr(TABLE_2, -np.arange(len(TABLE_2))).statistic
    return "Spearman of a team's gain with its results", with_interval(ours, 2), f"the paper's: {theirs:.2f}"


def over_seeds(home: Path, seeds: int) -> Iterator[Row]:
    """Each seed is a model version with production's matches. They are never published, so `dv clean` removes them."""
    work = open_workspace(home)
    manifests = [replace(work.manifest, settings=work.manifest.settings | {"seed": seed}) for seed in range(seeds)]
    with work.home.writing():
        for manifest in (manifest for manifest in manifests if manifest.version != work.version):
            write_manifest(work.home, manifest, Origin())
        versions = [manifest.version for manifest in manifests]
        gains, advice = zip(*PoolResource().map(work.home, partial(_with_seed, work.home), versions), strict=True)
    yield "Goals a match", *gains[0]["estimator"]
    for seed, table in enumerate(gains):
        yield f"seed {seed}", *(f"{gain:.2f} ({low:.2f} to {high:.2f})" for _, gain, low, high in table.rows())
    estimates = np.array([table["gain"] for table in gains])
    yield "mean; standard deviation", *(f"{column.mean():.2f}; {column.std(ddof=1):.2f}" for column in estimates.T)
    yield from _advice(list(advice))
    yield _teams(home)

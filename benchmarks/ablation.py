"""What estimated velocities add to the policy network, and what the seed does to the optimal policy."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import Row
from decision_value import load
from decision_value.learning.loop import Schedule, helper_schedule
from decision_value.pipeline import fitting, policies, rewarding, scoring
from decision_value.policy import surfaces
from decision_value.policy.behaviour import fit_network
from decision_value.policy.evaluation import evaluate
from decision_value.policy.optimal import fit_league

EVERY = 5  # of the held-out passes is scored


def velocities(home: Path, steps: int) -> Iterator[Row]:
    task = load(home).task
    train, validation = map(policies.read_plays, fitting.split_tasks(task))
    table, scenes = policies.read_plays(scoring.held_out(task)).where(policies.IS_PASS)
    table, scenes, losses = table[::EVERY], scenes[::EVERY], []
    for used in (True, False):
        settings = task.settings.model_copy(update={"policy_velocities": used})
        with fitting.threads():
            network, _ = fit_network(
                settings, rewarding.read_threat(task), train, validation, Schedule(steps, steps // 5, 5, 0)
            )
            reading = surfaces.read(network, scenes, table.select("end_x", "end_y").to_numpy()[:, None])
        right = np.where(table["completed"], reading.success[:, 0], 1 - reading.success[:, 0])
        losses.append(-np.stack([reading.log_selection[:, 0], np.log(right.clip(1e-7))]))
    for name, used, unused in zip(("selection", "success"), *losses, strict=True):
        margin = 1.96 * (used - unused).std() / len(used) ** 0.5
        yield (
            f"{name} log-loss, {len(used):,} passes",
            f"with {used.mean():.3f}",
            f"without {unused.mean():.3f}",
            f"{(used - unused).mean():+.3f} ± {margin:.3f}",
        )


def policy_seeds(home: Path, seeds: int) -> Iterator[Row]:
    task = load(home).task
    settings, (train, validation) = task.settings, map(policies.read_logged, fitting.split_tasks(task))
    held_out, threat = policies.read_logged(scoring.held_out(task)), rewarding.read_threat(task)
    for seed in range(seeds):
        schedule = replace(helper_schedule(settings), seed=seed)
        with fitting.threads():
            heads = fit_league(train, validation, threat, settings.policy_reward, settings.policy_max_kl, schedule)
            outlook = heads.outlook(held_out.choices)
        summary = evaluate(held_out, outlook.tilt, outlook.values("goals"), "goals", model_based=False).summary
        row = summary.filter(estimator="doubly_robust").row(0, named=True)
        per_match = row["possessions"] / held_out.steps.n_unique(["match_id", "team_id"])
        gain, low, high = (per_match * row[name] for name in ("gain", "gain_low", "gain_high"))
        yield f"seed {seed}", f"{gain:.2f} ({low:.2f} to {high:.2f}) goals a match"

"""What estimated velocities add to the policy network."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import Row
from decision_value import load
from decision_value.learning.loop import Schedule
from decision_value.pipeline import fitting, policies, rewarding, scoring
from decision_value.policy import surfaces
from decision_value.policy.behaviour import fit_network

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

"""What estimated velocities add to the policy network."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import Row
from benchmarks.homes import open_workspace
from decision_value.pipeline.steps import policy, rewards
from decision_value.policy import surfaces
from decision_value.policy.behaviour import fit_network
from decision_value.training.loop import TrainingPlan
from decision_value.training.threads import threads

EVERY = 5  # of the held-out passes is scored


def velocities(home: Path, steps: int) -> Iterator[Row]:
    work = open_workspace(home)
    train, validation = map(policy.read_plays, policy.seen_split(work))
    table, scenes = policy.read_plays(work.held_out()).where(policy.IS_PASS)
    table, scenes, losses = table[::EVERY], scenes[::EVERY], []
    for used in (True, False):
        settings = work.settings.model_copy(update={"policy_velocities": used})
        with threads():
            network, _ = fit_network(
                settings, rewards.read_xg_model(work), train, validation, TrainingPlan(steps, steps // 5, 5, 0)
            )
            prediction = surfaces.read(network, scenes, table.select("end_x", "end_y").to_numpy()[:, None])
        right = np.where(table["completed"], prediction.success[:, 0], 1 - prediction.success[:, 0])
        losses.append(-np.stack([prediction.log_selection[:, 0], np.log(right.clip(1e-7))]))
    for name, used, unused in zip(("selection", "success"), *losses, strict=True):
        margin = 1.96 * (used - unused).std() / len(used) ** 0.5
        yield (
            f"{name} log-loss, {len(used):,} passes",
            f"with {used.mean():.3f}",
            f"without {unused.mean():.3f}",
            f"{(used - unused).mean():+.3f} ± {margin:.3f}",
        )

"""Simulated matches straight from the simulator's arrays, with no file and no provider between."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.protocol import TrainingMatch
from decision_value.football.actions import SHOT, TYPES
from decision_value.football.rasters import rasterise
from decision_value.football.scenes import Scenes
from decision_value.simulation.engine import Step, Tilt, play
from decision_value.simulation.league import League


def played(count: int, tilt: Tilt | None = None, seed: int = 0) -> Step:
    """(steps, matches) arrays from the demo league's pairings, home and away."""
    league = League()
    pairs = league.fixtures()
    pairs = np.resize(np.concatenate([pairs, pairs[:, ::-1]]), (count, 2))
    halves = play(league.matches(pairs, np.random.default_rng(seed), tilt), league.actions_per_half)
    return Step(*map(np.stack, zip(*halves[0], *halves[1], strict=True)))


def training_match(steps: Step) -> TrainingMatch:
    """All matches as one. An episode is a run of one side's actions, and earns its xG."""
    steps = Step(*(np.concatenate(part.swapaxes(0, 1)) for part in steps))
    ball = steps.ours[np.arange(len(steps.actor)), steps.actor]
    mates = steps.ours[np.arange(11) != steps.actor[:, None]].reshape(-1, 10, 2)
    scenes = Scenes.of(ball, mates, steps.theirs, keeper=steps.theirs[:, 0])
    (x, y), is_shot = pitch.clip(steps.end).T, steps.kind == SHOT
    columns = {"type": np.array(TYPES)[steps.kind], "side": steps.side, "xg": steps.xg * is_shot}
    table = pl.DataFrame(columns | {"aim_x": x, "aim_y": y, "end_x": x, "end_y": y}).with_columns(
        episode=pl.col("side").rle_id(),
        completed=steps.success,
        kept=steps.success & ~is_shot,
        judged=True,
        height=pl.lit("ground"),
        body_part=pl.lit("foot"),
    )
    table = table.with_columns(realised_return=pl.col("xg").cum_sum(reverse=True).over("episode"))
    images = rasterise(scenes)
    return TrainingMatch(table, lambda: scenes, lambda: images)

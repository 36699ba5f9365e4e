"""From a `Match` to what a critic reads: one scene for every decision."""

from dataclasses import replace

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.football.actions import IS_DECISION, View, context_table, places
from decision_value.football.scenes import CONTEXT, Scenes
from decision_value.football.velocities import with_velocities


def decision_scenes(actions: pl.DataFrame, seen: Scenes) -> Scenes:
    """A scene for each decision, in order, with its context. One that was not `seen` holds nobody."""
    decisions = actions.filter(IS_DECISION)
    context = decisions.select("action_id").join(context_table(actions), on="action_id", maintain_order="left")
    tracked, framed, unseen = (decisions.filter(view=view) for view in (View.TRACKING, View.FRAME, View.EVENTS))
    times = (framed[name].to_numpy() for name in ("period", "seconds", "team_id"))
    parts = [
        seen.of_actions(tracked["action_id"]),
        with_velocities(seen.of_actions(framed["action_id"]), *times),
        Scenes.of(pitch.clip(places(unseen)), [], [], action_id=unseen["action_id"]).without_frame(),
    ]
    scenes = Scenes.join(parts).of_actions(decisions["action_id"])
    return replace(scenes, context=context.select(list(CONTEXT)).to_numpy().astype(np.float32))

"""The step that values one match's decisions with the critic."""

import polars as pl

from decision_value import deferred
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.critic import critic, read_critic
from decision_value.pipeline.steps.matches import (
    freeze_frames,
    match_columns,
    raw_match,
    read_fixture,
    read_scenes,
)
from decision_value.pipeline.steps.rewards import rewards
from decision_value.pipeline.workspace import Workspace
from decision_value.ratings.appearances import appearance_table
from decision_value.store.schemas import SCHEMAS
from decision_value.training.threads import threads
from decision_value.valuing.defending import value_challenges

_NAMES = ["player_id", "player_name", "known_as", "team_id", "team_name"]


@step(Scope.MODEL_MATCH, raw_match, freeze_frames, rewards, critic, revision=6)
def decision_values(work: Workspace) -> Output:
    """One row per decision with its value, the parts of that, and the best option; one per move, with a verdict;
    one per challenge, with its value; and one per player, with his sums."""
    table = work.table(rewards)
    scenes, squads = read_scenes(work, table), work.table(raw_match, "squads")
    with threads():
        table = deferred.value_decisions(read_critic(work), work.settings, table, scenes, squads)
    fixture, of_match, line_ups = read_fixture(work), match_columns(work), work.table(raw_match, "line_ups")
    table = deferred.with_fixture(table, fixture).with_columns(of_match)
    challenges = value_challenges(work.table(raw_match, "challenges"), table, line_ups)
    birthdays = squads.select("player_id", "born").unique("player_id", maintain_order=True)
    played = appearance_table(table, challenges, line_ups, fixture)
    stored = {
        "decision_values.parquet": SCHEMAS["decisions"].known_columns(table),
        "moves.parquet": SCHEMAS["moves"].known_columns(deferred.move_table(table)),
        "challenges.parquet": challenges.with_columns(of_match),
        "appearances.parquet": played.join(birthdays, "player_id", "left", maintain_order="left").with_columns(
            of_match
        ),
        "names.parquet": table.select(_NAMES).unique(keep="last", maintain_order=True),
    }
    numbers = stored["decision_values.parquet"].select(pl.selectors.float().is_finite().all())
    not_finite = [column.name for column in numbers if not column.item()]
    return Output(stored, {"rows": len(table), "mean_dv": table["dv"].mean() or 0.0, "not_finite": not_finite})


@decision_values.check(blocking=True)
def finite_values(work: Workspace) -> dict[int, str]:
    """Every place, reward and value is a finite number."""
    broken = {match_id: work.on(match_id).metadata(decision_values).get("not_finite") for match_id in work.usable}
    return {match_id: f"{', '.join(names)} not finite" for match_id, names in broken.items() if names}

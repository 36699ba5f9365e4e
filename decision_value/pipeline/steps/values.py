"""The step that values one match's decisions with the critic."""

import polars as pl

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
from decision_value.store.schemas import SCHEMAS
from decision_value.training.threads import threads

_NAMES = ["player_id", "player_name", "known_as", "team_id", "team_name"]


def _published(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return table.select(column for column in SCHEMAS[name].columns if column in table.columns)


@step(Scope.MODEL_MATCH, raw_match, freeze_frames, rewards, critic, revision=3)
def decision_values(work: Workspace) -> Output:
    """One row per decision with its value, the parts of that, and the best option; and one per move, with a verdict."""
    from decision_value.valuing.values import move_table, value_decisions, with_fixture

    table = work.table(rewards)
    scenes, squads = read_scenes(work, table), work.table(raw_match, "squads")
    with threads():
        table = value_decisions(read_critic(work), work.settings, table, scenes, squads)
    table = with_fixture(table, read_fixture(work)).with_columns(match_columns(work))
    stored = {
        "decision_values.parquet": _published(table, "decisions"),
        "moves.parquet": _published(move_table(table), "moves"),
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

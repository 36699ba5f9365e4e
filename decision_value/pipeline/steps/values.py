"""The step that values one match's decisions with the critic."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.critic.protocol import judge
from decision_value.football.actions import TYPES, places, type_codes
from decision_value.football.match import Fixture
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.steps.critic import critic, read_critic
from decision_value.pipeline.steps.matches import (
    episodes,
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


def _sides(fixture: Fixture) -> dict[str, pl.Expr]:
    def pick(home: int | str, away: int | str) -> pl.Expr:
        return pl.when(pl.col("team_id") == fixture.home_team_id).then(pl.lit(home)).otherwise(pl.lit(away))

    return {
        "team_name": pick(fixture.home_team, fixture.away_team),
        "opponent": pick(fixture.away_team, fixture.home_team),
        "opponent_id": pick(fixture.away_team_id, fixture.home_team_id).cast(pl.Int64),
    }


@step(Scope.MODEL_MATCH, raw_match, episodes, freeze_frames, rewards, critic)
def decision_values(work: Workspace) -> Output:
    """One row per decision: DV, advantage, execution, the best option and regret."""
    earned = work.table(rewards).drop("type", "ending", "terminal", "xg")
    table = work.table(episodes).join(earned, on="action_id", maintain_order="left")
    aims = places(table, "aim_")
    with threads():
        model = read_critic(work)
        judged = judge(model, read_scenes(work, table), type_codes(table["type"]), aims)
    next_value = np.where(table["terminal"], 0, np.roll(judged.state_value, -1))
    table = table.with_columns(
        *match_columns(work),
        pl.col("x", "end_x").clip(0, pitch.LENGTH),
        pl.col("y", "end_y").clip(0, pitch.WIDTH),
        **_sides(read_fixture(work)),
        score=pl.format("{}-{}", "goals_for", "goals_against"),
        zone=pitch.zone_of(places(table)),
        xt=model.threat.at(aims),
        dv=judged.dv,
        state_value=judged.state_value,
        advantage=judged.dv - judged.state_value,
        execution=table["reward"].to_numpy() + work.settings.gamma * next_value - judged.dv,
        best_type=np.array(TYPES)[judged.best_type],
        best_x=judged.best_aim[:, 0],
        best_y=judged.best_aim[:, 1],
        best_dv=judged.best_dv,
        regret=judged.best_dv - judged.dv,
    )
    published = [name for name in SCHEMAS["decisions"].columns if name in table.columns]
    metadata = {"rows": len(table), "mean_dv": float(judged.dv.mean())}
    return Output({"decision_values.parquet": table.select(published)}, metadata)


@decision_values.check(blocking=True)
def finite_values(work: Workspace) -> dict[int, str]:
    """Every place, reward and value is a finite number."""
    offenders = {}
    for match_id in work.usable:
        match = work.on(match_id)
        if match.record(decision_values) is None:
            continue
        numbers = match.table(decision_values).select(pl.selectors.float())
        if broken := [column.name for column in numbers if not column.is_finite().all()]:
            offenders[match_id] = f"{', '.join(broken)} not finite"
    return offenders

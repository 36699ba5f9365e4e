"""The step that values one match's decisions with the critic."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.analysis.standings import SEASON
from decision_value.football.actions import TYPES, type_codes
from decision_value.football.minutes import position_group
from decision_value.pipeline.fitting import threads
from decision_value.pipeline.matches import episodes, match_info, read_scenes
from decision_value.pipeline.rewarding import rewards
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.training import critic, read_critic
from decision_value.store.records import Product


def match_columns(task: Task) -> list[pl.Expr]:
    """What every per-match table says of its match and model."""
    match = match_info(task)
    return [
        *(pl.lit(match[name], pl.Int64).alias(name) for name in ("match_id", *SEASON)),
        pl.lit(task.manifest.split_of(match["match_id"])).alias("split"),
    ]


@step(Scope.MODEL_MATCH, episodes, rewards, critic)
def decision_values(task: Task) -> Product:
    table, earned, match = task.table(episodes), task.table(rewards), match_info(task)
    with threads():
        model = read_critic(task)
        judged = model.judge(read_scenes(task), type_codes(table["type"]), earned.select("aim_x", "aim_y").to_numpy())
    followed = earned["reward"].to_numpy() + task.settings.gamma * ~table["terminal"].to_numpy() * np.roll(
        judged.state_value, -1
    )
    at_home = pl.col("team_id") == match["home_team_id"]

    def side(field: str, ours: bool) -> pl.Expr:
        return pl.when(at_home == ours).then(pl.lit(match[f"home_{field}"])).otherwise(pl.lit(match[f"away_{field}"]))

    result = table.select(
        *match_columns(task),
        "action_id",
        "event_id",
        "episode",
        "possession",
        pl.lit(match["competition"]).alias("competition"),
        pl.lit(match["season"]).alias("season"),
        pl.lit(match["date"]).str.to_date(strict=False).alias("date"),
        "period",
        "clock",
        "seconds",
        pl.format("{}-{}", "goals_for", "goals_against").alias("score"),
        "team_id",
        side("team", True).alias("team_name"),
        side("team_id", False).cast(pl.Int64).alias("opponent_id"),
        side("team", False).alias("opponent"),
        "player_id",
        "player_name",
        "known_as",
        position_group(pl.col("position")).alias("position"),
        pl.col("position").alias("position_detail"),
        "type",
        "outcome",
        "ending",
        "terminal",
        "completed",
        "kept",
        pl.col("x", "end_x").clip(0, pitch.LENGTH),
        pl.col("y", "end_y").clip(0, pitch.WIDTH),
        pl.Series("zone", pitch.zone_of(table.select("x", "y").to_numpy())),
        *earned.select(
            "aim_x",
            "aim_y",
            "aim_confidence",
            "pitch_control",
            "reward",
            "reward_thesis",
            "realised_return",
            "stand_in",
        ),
        "xg",
        "later_xg",
        "obv",
        xt=model.threat.at(earned.select("aim_x", "aim_y").to_numpy()),
        dv=judged.dv,
        state_value=judged.state_value,
        advantage=judged.dv - judged.state_value,
        execution=followed - judged.dv,
        best_type=np.array(TYPES)[judged.best_type],
        best_x=judged.best_aim[:, 0],
        best_y=judged.best_aim[:, 1],
        best_dv=judged.best_dv,
        regret=judged.best_dv - judged.dv,
        model_version=pl.lit(task.version),
    )
    return Product({"decision_values.parquet": result}, {"rows": len(result), "mean_dv": float(judged.dv.mean())})

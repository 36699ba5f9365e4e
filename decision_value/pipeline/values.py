"""The steps from a critic to the DV tables."""

import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.analysis import ratings
from decision_value.analysis.standings import SEASON, team_results
from decision_value.football.actions import TYPES, type_codes
from decision_value.football.minutes import position_group
from decision_value.pipeline.matches import episodes, freeze_frames, match_info, raw_match, read_scenes
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.training import critic, read_critic, rewards, threads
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


def tables(task: Task, **named: pl.DataFrame) -> Product:
    """A summary step's product: each table stamped with the model version."""
    stamped = {
        f"{name}.parquet": table.with_columns(model_version=pl.lit(task.version)) for name, table in named.items()
    }
    return Product(stamped, {"rows": len(next(iter(named.values())))})


@step(Scope.SUMMARY, decision_values)
def decisions(task: Task) -> Product:
    # Ids are the keys. Where a name was respelled, the latest spelling stands.
    table = task.gather(decision_values).with_columns(
        pl.col("player_name", "known_as").last().over("player_id"),
        pl.col("team_name").last().over("team_id"),
        pl.col("opponent").last().over("opponent_id"),
    )
    return tables(task, decisions=table)


_MATCH_SCHEMA = {
    "match_id": pl.Int64,
    "competition_id": pl.Int64,
    "season_id": pl.Int64,
    "competition": pl.String,
    "season": pl.String,
    "date": pl.String,
    "home_team_id": pl.Int64,
    "home_team": pl.String,
    "away_team_id": pl.Int64,
    "away_team": pl.String,
    "home_score": pl.Int64,
    "away_score": pl.Int64,
    "simulated": pl.Boolean,
    "status": pl.String,
    "reason": pl.String,
    "frame_coverage": pl.Float64,
    "split": pl.String,
    "content_hash": pl.String,
    "actions": pl.Int64,
    "decisions": pl.Int64,
}


@step(Scope.SUMMARY, episodes)
def matches(task: Task) -> Product:
    rows, accounts = [], []
    for match_id in task.catalogue.matches:
        match = task.on(match_id)
        verdict, info = match.verdict(), match_info(match)
        row = info | {
            "status": verdict.status if verdict else "set_aside",
            "reason": verdict.reason if verdict else "not yet prepared",
        }
        if match_id in task.usable:
            facts, frames = match.facts(episodes), match.facts(freeze_frames)
            row |= {"split": task.manifest.split_of(match_id), "content_hash": task.usable[match_id], "reason": None}
            row |= {"frame_coverage": frames["frame_coverage"], "actions": facts["actions"], "decisions": facts["rows"]}
            counts = {"action": {"decision": facts["rows"]} | facts["left_out"], "frame": frames["frames"]}
            accounts += [
                (match_id, *(info[key] for key in SEASON), of, *item) for of in counts for item in counts[of].items()
            ]
        rows.append({name: row.get(name) for name in _MATCH_SCHEMA})
    return tables(
        task,
        matches=pl.DataFrame(rows, schema=_MATCH_SCHEMA).with_columns(pl.col("date").str.to_date(strict=False)),
        accounting=pl.DataFrame(accounts, ["match_id", *SEASON, "of", "fate", "count"], orient="row"),
    )


def _rated(task: Task) -> pl.DataFrame:
    return task.table(decisions, columns=ratings.NEEDED)


def _minutes(task: Task) -> pl.DataFrame:
    return pl.concat(match.table(raw_match, "minutes").with_columns(match_columns(match)) for match in task.each())


@step(Scope.SUMMARY, decisions, matches)
def teams(task: Task) -> Product:
    rows = _rated(task)
    league = ratings.team_table(rows, rows, team_results(task.table(matches)), _minutes(task))
    return tables(task, teams=league, team_actions=ratings.breakdown(rows, ratings.TEAM, ["type"]))


@step(Scope.SUMMARY, decisions)
def players(task: Task) -> Product:
    rows, minutes = _rated(task), _minutes(task)
    by_type = ratings.breakdown(rows, ratings.PLAYER, ["position", "type"])
    return tables(task, players=ratings.player_table(rows, minutes), player_actions=by_type, minutes=minutes)


@step(Scope.SUMMARY, decisions)
def zones(task: Task) -> Product:
    rows = _rated(task)
    return tables(task, zones=ratings.zone_table(rows), conceded=ratings.conceded_table(rows))

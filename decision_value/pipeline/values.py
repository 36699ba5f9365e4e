"""The DV tables, over all matches."""

import polars as pl

from decision_value.analysis import ratings
from decision_value.analysis.standings import SEASON, team_results
from decision_value.pipeline.matches import episodes, freeze_frames, match_info, raw_match
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.pipeline.valuing import decision_values, match_columns
from decision_value.store.records import Product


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

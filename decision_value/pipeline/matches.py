"""The steps that prepare one match, whatever the model."""

import hashlib
from collections import Counter
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from decision_value import pitch
from decision_value.errors import BadFileError, MissingFileError
from decision_value.football import frames, rasters
from decision_value.football.actions import action_table, context_table
from decision_value.football.episodes import episode_table
from decision_value.football.events import (
    SHOOT_OUT,
    event_table,
    formation_table,
    frame_arrays,
    is_goal,
    with_match_state,
)
from decision_value.football.minutes import minutes_table
from decision_value.football.scenes import CONTEXT, Scenes
from decision_value.football.velocities import with_velocities
from decision_value.pipeline.steps import Scope, Task, step
from decision_value.sources.base import Listed
from decision_value.sources.catalogue import open_source
from decision_value.store import files
from decision_value.store.records import Product

MIN_JOIN_RATE = 0.5
MIN_COVERAGE = 0.05


def _describe(listed: Listed) -> dict[str, Any]:
    """What the listing says of the match itself. Its timestamps stay out, so they never change the content hash."""
    record, season, metadata = listed.record, listed.season, listed.record.metadata or {}
    home, away = record.home_team, record.away_team
    return {
        "match_id": record.match_id,
        "competition_id": season.competition_id,
        "season_id": season.season_id,
        "competition": season.competition_name or str(season.competition_id),
        "season": season.season_name or str(season.season_id),
        "simulated": season.simulated,
        "date": record.match_date[:10],
        "home_team_id": home.home_team_id,
        "home_team": home.home_team_name or str(home.home_team_id),
        "away_team_id": away.away_team_id,
        "away_team": away.away_team_name or str(away.away_team_id),
        "home_score": record.home_score,
        "away_score": record.away_score,
        "fidelity": [1 if str(metadata.get(f"{kind}_fidelity_version")) == "1" else 2 for kind in ("xy", "shot")],
    }


@step(Scope.MATCH)
def raw_match(task: Task) -> Product:
    listed = task.catalogue.matches[task.match_id or 0]
    source, match = open_source(listed.source, task.home), _describe(listed)
    nothing = Product({"match.json": match}, status="no_360", reason="the source lists no 360 data for it")
    if not source.has_frames(listed.record):
        return nothing
    try:
        try:
            loaded = {"three-sixty": source.load("three-sixty", listed.record)}
        except MissingFileError as error:
            return replace(nothing, reason=str(error))
        raw = frame_arrays(loaded["three-sixty"].content)
        if not len(raw["event_id"]):
            return replace(nothing, reason=f"{loaded['three-sixty'].name}: holds no frames")
        loaded["events"] = source.load("events", listed.record)
        try:
            loaded["lineups"] = source.load("lineups", listed.record)
            lineups = loaded["lineups"].content
        except MissingFileError:
            lineups = []
        events = event_table(loaded["events"].content, lineups)
        _check_events(events, match, loaded["events"].name)
    except BadFileError as error:
        return Product({"match.json": match}, status="set_aside", reason=str(error))

    goals = events.filter(is_goal())
    for_home = (goals["team_id"] == match["home_team_id"]) != (goals["event_type"] == "Own Goal Against")
    if match["home_score"] is None or match["away_score"] is None:
        match |= {"home_score": int(for_home.sum()), "away_score": int((~for_home).sum())}
    content = hashlib.sha256(
        msgspec.msgpack.encode([match, lineups, *(loaded[k].content for k in ("events", "three-sixty"))])
    )
    return Product(
        {
            "match.json": match,
            "events.parquet": with_match_state(events, match["home_team_id"]),
            "minutes.parquet": minutes_table(events, formation_table(loaded["events"].content)),
            "raw_frames.npz": raw,
        },
        {
            "rows": len(events),
            "frames": len(raw["event_id"]),
            "has_obv": events["obv"].null_count() < len(events),
            "sources": {kind: {"file": file.name, "sha256": file.sha256} for kind, file in loaded.items()},
        },
        matches={match["match_id"]: content.hexdigest()},
    )


def _check_events(events: pl.DataFrame, match: dict[str, Any], name: str) -> None:
    teams = {match["home_team_id"], match["away_team_id"]}
    if events.filter(
        pl.col("event_type") == "Pass", pl.col("x").is_not_null(), pl.col("period") < SHOOT_OUT
    ).is_empty():
        raise BadFileError(f"{name}: holds no passes")
    if set(events["team_id"]) != teams:
        raise BadFileError(f"{name}: its teams {sorted(set(events['team_id']))} are not the listed {sorted(teams)}")
    if events["event_id"].is_duplicated().any():
        raise BadFileError(f"{name}: event {events['event_id'].filter(events['event_id'].is_duplicated())[0]} repeats")


def match_info(task: Task) -> dict[str, Any]:
    return files.read_json(task.path(raw_match, "match.json")) or _describe(task.catalogue.matches[task.match_id or 0])


def _source_file(task: Task, kind: str) -> str:
    return task.facts(raw_match)["sources"][kind]["file"]


@step(Scope.MATCH, raw_match)
def spadl_actions(task: Task) -> Product:
    from decision_value.football.spadl import to_actions  # socceraction takes seconds to import

    match, events = match_info(task), task.table(raw_match, "events")
    try:
        spadl = to_actions(events, match["match_id"], match["home_team_id"], tuple(match["fidelity"]))
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise BadFileError(f"{_source_file(task, 'events')}: socceraction cannot convert it: {error!r}") from None
    return Product({"spadl_actions.parquet": spadl}, {"rows": len(spadl)})


@step(Scope.MATCH, raw_match, spadl_actions)
def freeze_frames(task: Task) -> Product:
    events, raw = task.table(raw_match, "events"), files.read_arrays(task.path(raw_match, "raw_frames.npz"))
    if (joined := frames.join_rate(raw, events)) < MIN_JOIN_RATE:
        raise BadFileError(
            f"{_source_file(task, 'three-sixty')}: only {joined:.0%} of its frame ids match an event. Ids change "
            "when a match is re-issued: fetch events and frames together"
        )
    actions = action_table(task.table(spadl_actions), events)
    candidates = actions.filter(pl.col("left_out").is_null())
    scenes, status = frames.join_frames(candidates, raw)
    coverage = len(scenes) / max(len(candidates), 1)
    if coverage < MIN_COVERAGE:
        raise BadFileError(f"{_source_file(task, 'three-sixty')}: only {coverage:.0%} of decisions have a usable frame")

    statuses = candidates.select("action_id", frame=pl.Series(status))
    actions = actions.join(statuses, on="action_id", how="left", maintain_order="left").with_columns(
        left_out=pl.when(pl.col("frame").is_in(frames.REJECTED)).then("frame_" + pl.col("frame")).otherwise("left_out")
    )
    decisions = actions.filter(pl.col("left_out").is_null())
    context = decisions.select("action_id").join(context_table(actions), on="action_id", maintain_order="left")
    scenes = replace(scenes, context=context.select(list(CONTEXT)).to_numpy().astype(np.float32))
    scenes = with_velocities(scenes, *(decisions[name].to_numpy() for name in ("period", "seconds", "team_id")))
    keepers = scenes.keeper[~np.isnan(scenes.keeper[:, 0]), 0]
    return Product(
        {"actions.parquet": actions, "scenes.npz": scenes.arrays()},
        {
            "rows": len(scenes),
            "frame_coverage": coverage,
            "join_rate": joined,
            "frames": dict(sorted(Counter(status.tolist()).items())),
            "keeper_at_right_end": float((keepers > pitch.LENGTH / 2).mean()) if len(keepers) else 1.0,
        },
    )


def read_scenes(task: Task) -> Scenes:
    """One scene per row of the match's episodes."""
    return Scenes(**files.read_arrays(task.path(freeze_frames, "scenes.npz")))


@step(Scope.MATCH, freeze_frames)
def episodes(task: Task) -> Product:
    actions = task.table(freeze_frames, "actions")
    table = episode_table(actions)
    return Product(
        {"episodes.parquet": table},
        {
            "rows": len(table),
            "episodes": int(table["terminal"].sum()),
            "actions": len(actions),
            "left_out": dict(sorted(Counter(actions["left_out"].drop_nulls()).items())),
            "endings": dict(sorted(Counter(table["ending"]).items())),
        },
    )


@step(Scope.MATCH, freeze_frames, revision=2)
def pcm_rasters(task: Task) -> Product:
    images = rasters.rasterise(read_scenes(task))
    shard = rasters.shard_bytes(images)
    return Product({"rasters.parquet": shard}, {"rows": len(images), "megabytes": round(len(shard) / 1e6, 2)})

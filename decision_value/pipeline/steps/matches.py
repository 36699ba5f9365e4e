"""The steps that prepare one match, whatever the model."""

from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from decision_value import files, pitch
from decision_value.football import rasters
from decision_value.football.actions import IS_DECISION, IS_VALUED, context_table
from decision_value.football.episodes import episode_table
from decision_value.football.match import Fixture
from decision_value.football.scenes import CONTEXT, Scenes
from decision_value.football.velocities import with_velocities
from decision_value.pipeline.releasing import SCENES
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.workspace import Workspace

MIN_COVERAGE = 0.6
MIN_KEEPERS_AT_RIGHT_END = 0.95


def _counts(values: pl.Series) -> dict[str, int]:
    return dict(sorted(Counter(values.drop_nulls()).items()))


@step(Scope.MATCH, catalogue=True)
def raw_match(work: Workspace) -> Output:
    """One match as its provider reads it: actions, minutes played and scenes, with its content hash.

    A match that cannot be read is set aside here, with file and cause. One that was read before keeps that copy.
    """
    match = work.read_from_source()
    return Output(
        {
            "match.json": match.fixture,
            "actions.parquet": match.actions,
            "spadl.parquet": match.spadl,
            "minutes.parquet": match.minutes,
            "raw_frames.npz": match.scenes.arrays(),
        },
        {
            "rows": len(match.actions),
            "has_obv": match.actions["obv"].is_not_null().any(),
            "sources": match.files,
        },
        matches={match.fixture.match_id: match.content_hash},
    )


def read_fixture(match: Workspace) -> Fixture:
    return msgspec.convert(match.json(raw_match, "match.json"), Fixture)


def match_columns(match: Workspace) -> list[pl.Expr]:
    """What a per-match table says of its match, and of the match's part in the model."""
    fixture = read_fixture(match)
    ids = {"match_id": fixture.match_id, "competition_id": fixture.competition_id, "season_id": fixture.season_id}
    split = pl.lit(match.manifest.split_of(fixture.match_id).value).alias("split")
    return [*(pl.lit(value, pl.Int64).alias(name) for name, value in ids.items()), split]


@step(Scope.MATCH, raw_match)
def spadl_actions(work: Workspace) -> Output:
    """One row per SPADL action, for xT and VAEP. The team `at_home` attacks x = 105."""
    spadl = work.table(raw_match, "spadl").with_columns(at_home=pl.col("team_id") == read_fixture(work).home_team_id)
    return Output({"spadl_actions.parquet": spadl}, {"rows": len(spadl)})


@step(Scope.MATCH, raw_match)
def freeze_frames(work: Workspace) -> Output:
    """One scene per decision that was seen: where everyone stood, how they moved, and what had just happened."""
    actions = work.table(raw_match, "actions")
    seen = actions.filter(IS_VALUED).join(context_table(actions), on="action_id", maintain_order="left")
    scenes = Scenes(**files.read_arrays(work.path(raw_match, "raw_frames.npz"))).of_actions(seen["action_id"])
    scenes = replace(scenes, context=seen.select(list(CONTEXT)).to_numpy().astype(np.float32))
    scenes = with_velocities(scenes, *(seen[name].to_numpy() for name in ("period", "seconds", "team_id")))
    keepers = scenes.keeper[~np.isnan(scenes.keeper[:, 0]), 0]
    return Output(
        {SCENES: scenes.arrays()},
        {
            "rows": len(scenes),
            "frame_coverage": len(scenes) / len(actions.filter(IS_DECISION)),
            "frames": _counts(actions["frame"]),
            "keeper_at_right_end": float((keepers > pitch.LENGTH / 2).mean()) if len(keepers) else 1.0,
        },
    )


def read_scenes(match: Workspace, of: pl.DataFrame | None = None) -> Scenes:
    """The scenes of a table's `action_id`s, or all that the match has."""
    scenes = Scenes(**files.read_arrays(match.path(freeze_frames, SCENES)))
    return scenes if of is None else scenes.of_actions(of["action_id"])


@step(Scope.MATCH, raw_match, freeze_frames)
def episodes(work: Workspace) -> Output:
    """One row per decision, in chains that end by the thesis's terminal rules."""
    actions = work.table(raw_match, "actions")
    table = episode_table(actions)
    fates = actions.filter(~IS_VALUED).select(pl.coalesce("left_out", "frame_" + pl.col("frame"))).to_series()
    return Output(
        {"episodes.parquet": table},
        {
            "rows": len(table),
            "episodes": int(table["terminal"].sum()),
            "actions": len(actions),
            "left_out": _counts(fates),
            "endings": _counts(table["ending"]),
        },
    )


def _below(work: Workspace, figure: str, floor: float) -> dict[int, str]:
    values = {match_id: work.on(match_id).metadata(freeze_frames).get(figure, 1.0) for match_id in work.usable}
    return {match_id: f"{value:.1%}" for match_id, value in values.items() if value < floor}


@episodes.check(blocking=False)
def frame_coverage(work: Workspace) -> dict[int, str]:
    """At least 60% of each match's open-play decisions have a usable frame."""
    return _below(work, "frame_coverage", MIN_COVERAGE)


@episodes.check(blocking=False)
def orientation(work: Workspace) -> dict[int, str]:
    """In each match, 95% of the opposing keepers seen are in the half attacked."""
    return _below(work, "keeper_at_right_end", MIN_KEEPERS_AT_RIGHT_END)


@step(Scope.MATCH, freeze_frames)
def pcm_rasters(work: Workspace) -> Output:
    """One four-channel 105 × 68 image per scene: actor, team-mates, opponents and pitch control."""
    scenes = read_scenes(work)
    shard = rasters.shard_bytes(scenes.action_id, rasters.rasterise(scenes))
    return Output({"rasters.parquet": shard}, {"rows": len(scenes), "megabytes": round(len(shard) / 1e6, 2)})

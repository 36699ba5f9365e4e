"""The steps that prepare one match, whatever the model."""

from collections import Counter

import msgspec
import numpy as np
import polars as pl

from decision_value import files, pitch
from decision_value.football import rasters
from decision_value.football.actions import IS_DECISION, IS_OPEN_PLAY, IS_SEEN, View, in_play
from decision_value.football.episodes import episode_table
from decision_value.football.match import Fixture, Status, counted_score
from decision_value.football.minutes import Clock
from decision_value.football.moves import with_moves
from decision_value.football.preparing import decision_scenes
from decision_value.football.reconciling import faults
from decision_value.football.scenes import Scenes
from decision_value.pipeline.drafts import SCENES
from decision_value.pipeline.step import Output, Scope, step
from decision_value.pipeline.workspace import Workspace
from decision_value.store.records import READING_REVISION

MIN_COVERAGE = 0.6
MIN_KEEPERS_AT_RIGHT_END = 0.95


def _counts(values: pl.Series) -> dict[str, int]:
    return dict(sorted(Counter(values.drop_nulls()).items()))


@step(Scope.MATCH, catalogue=True, revision=READING_REVISION)
def raw_match(work: Workspace) -> Output:
    """One match as its provider reads it: actions, challenges, line-ups and scenes, with its content hash.

    A match that cannot be read is set aside here, with file and cause. Each is reconciled with its own files, and one
    that was read better before keeps that copy.
    """
    match = work.read_from_source()
    found = faults(match)
    return Output(
        {
            "match.json": match.fixture,
            "actions.parquet": match.actions,
            "spadl.parquet": match.spadl,
            "challenges.parquet": match.challenges,
            "line_ups.parquet": match.line_ups,
            "squads.parquet": match.squads,
            "raw_frames.npz": match.scenes.arrays(),
        },
        {
            "rows": len(match.actions),
            "competition_id": match.fixture.competition_id,
            "season_id": match.fixture.season_id,
            "has_obv": match.actions["obv"].is_not_null().any(),
            "events": match.event_fates,
            "sources": match.files,
            "provider": match.provider,
            "notes": match.notes,
            "credits": match.credits,
            "date": match.fixture.date,
            "game_id": match.game_id,
            "goals": counted_score(match.fixture, match.actions),
            "seconds": Clock(in_play(match.actions)).end,
            "faults": list(found),
        },
        matches={match.fixture.match_id: match.content_hash},
        unread=match.unread,
        warnings=list(found.values()),
    )


@raw_match.check(blocking=False)
def files_are_sound(work: Workspace) -> dict[int, str]:
    """No listed match is set aside, kept as its last good copy, or at odds with what its own files say."""
    said = {i: reading.reason or reading.warning for i, reading in work.listed_readings().items()}
    return {i: fault for i, fault in said.items() if fault} | work.twins


def read_fixture(match: Workspace) -> Fixture:
    return msgspec.convert(match.json(raw_match, "match.json"), Fixture)


def match_columns(match: Workspace) -> list[pl.Expr]:
    """What a per-match table says of its match, and of the match's part in the model."""
    fixture = read_fixture(match)
    return [*fixture.id_columns, pl.lit(match.manifest.split_of(fixture.match_id).value).alias("split")]


@step(Scope.MATCH, raw_match)
def spadl_actions(work: Workspace) -> Output:
    """One row per SPADL action, for xT and VAEP. The team `at_home` attacks x = 105."""
    spadl = work.table(raw_match, "spadl").with_columns(at_home=pl.col("team_id") == read_fixture(work).home_team_id)
    return Output({"spadl_actions.parquet": spadl}, {"rows": len(spadl)})


@step(Scope.MATCH, raw_match, revision=2)
def freeze_frames(work: Workspace) -> Output:
    """One scene per decision: where everyone stood and how they moved, if it was seen, and what had just happened."""
    actions = work.table(raw_match, "actions")
    scenes = decision_scenes(actions, Scenes(**files.read_arrays(work.path(raw_match, "raw_frames.npz"))))
    open_play = actions.filter(IS_DECISION, IS_OPEN_PLAY)
    keepers = scenes.keeper[~np.isnan(scenes.keeper[:, 0]), 0]
    return Output(
        {SCENES: scenes.arrays()},
        {
            "rows": len(scenes),
            "frame_coverage": open_play.select(IS_SEEN.mean()).item(),
            "tracking_coverage": open_play.select((pl.col("view") == View.TRACKING).mean()).item(),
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
    """One row per decision, with its spell, its move and what followed it."""
    actions = work.table(raw_match, "actions")
    table = with_moves(episode_table(actions))
    return Output(
        {"episodes.parquet": table},
        {
            "rows": len(table),
            "spells": table["spell"].n_unique(),
            "actions": len(actions),
            "left_out": _counts(actions["left_out"]),
            "endings": _counts(table["ending"]),
        },
    )


def _below(work: Workspace, figure: str, floor: float) -> dict[int, str]:
    figures = {match_id: work.on(match_id).metadata(freeze_frames) for match_id in work.usable}
    return {
        i: f"{found[figure]:.1%}"
        for i, found in figures.items()
        if found.get("frame_coverage") and found[figure] < floor
    }


@episodes.check(blocking=False)
def frame_coverage(work: Workspace) -> dict[int, str]:
    """In each match that has frames or tracking, at least 60% of the open-play decisions were seen."""
    return _below(work, "frame_coverage", MIN_COVERAGE)


@episodes.check(blocking=False)
def orientation(work: Workspace) -> dict[int, str]:
    """In each match, 95% of the opposing keepers seen are in the half attacked."""
    return _below(work, "keeper_at_right_end", MIN_KEEPERS_AT_RIGHT_END)


@step(Scope.MATCH, freeze_frames, revision=2)
def pcm_rasters(work: Workspace) -> Output:
    """One four-channel 105 × 68 image per decision that was seen: actor, team-mates, opponents and pitch control.

    The thesis's CNN trains on them, and `zones` takes from them each team's control of the zone that the ball is in.
    """
    scenes = read_scenes(work)
    shard, control = rasters.shard_and_zone_control(scenes[scenes.seen])
    zones = pl.DataFrame({"action_id": scenes.action_id[scenes.seen], "control": control}).fill_nan(None)
    return Output(
        {"rasters.parquet": shard, "zone_control.parquet": zones},
        {"rows": len(zones), "megabytes": round(len(shard) / 1e6, 2)},
    )


def match_title(match: Workspace) -> str:
    """Such as "Japan v Spain, 2022-12-01". The files may name teams that the listing does not."""
    reading, listing = match.reading(), match.catalogue.matches.get(match.match_id or 0)
    read = reading and reading.status == Status.OK and match.artefact(raw_match).intact(reading)
    fixture = read_fixture(match) if read else listing and listing.fixture
    return fixture.title if fixture else "withdrawn"

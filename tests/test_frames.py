import msgspec
import numpy as np
import polars as pl
import pytest

from decision_value import pitch
from decision_value.football import rasters
from decision_value.football.scenes import Scenes
from decision_value.football.velocities import with_velocities
from decision_value.pipeline.steps import matches
from decision_value.providers.statsbomb.frames import frame_arrays, orient
from decision_value.providers.statsbomb.schema import Frame
from tests.kit import edit, file_of, prepare, random_scenes, read

AREA = [60, 0, 120, 0, 120, 60, 70, 60]


def player(x, y, teammate=False, actor=False, keeper=False):
    return {"location": [x, y], "teammate": teammate, "actor": actor, "keeper": keeper}


ACTOR, OTHERS = player(96, 20, True, True), [player(100, 40, True), player(104, 24), player(118, 40, keeper=True)]


def oriented(players, area=AREA, rotated=False):
    if rotated:
        players = [p | {"location": [120 - p["location"][0], 80 - p["location"][1]]} for p in players]
        area = [size - value for size, value in zip([120, 80] * 4, area, strict=True)]
    frame = msgspec.convert({"event_uuid": "a", "freeze_frame": players, "visible_area": area}, Frame)
    scenes, status = orient(frame_arrays([frame]), np.array([0]), np.array([[84.0, 51.0]]))
    return scenes, status[0]


@pytest.mark.parametrize(
    ("players", "rotated", "status"),
    [
        ([ACTOR, *OTHERS], False, "ok"),
        ([*OTHERS[::-1], ACTOR], False, "ok"),
        ([ACTOR, *OTHERS], True, "rotated"),
        ([ACTOR, ACTOR, *OTHERS], False, "two_actors"),
        ([ACTOR, OTHERS[0] | {"actor": True}, *OTHERS[1:]], False, "two_actors"),
        (OTHERS, False, "actor_added"),
        ([ACTOR | {"actor": False}, *OTHERS], False, "actor_added"),
    ],
)
def test_repairable_frames_give_the_same_scene(players, rotated, status):
    scene, found = oriented(players, rotated=rotated)
    assert found == status
    np.testing.assert_allclose(scene.mates[0, :2], [[87.5, 34], [np.nan, np.nan]], atol=1e-4)
    np.testing.assert_allclose(scene.opponents[0, :3], [[91, 47.6], [103.25, 34], [np.nan, np.nan]], atol=1e-4)
    np.testing.assert_allclose(scene.keeper[0], [103.25, 34], atol=1e-4)
    np.testing.assert_allclose(scene.area[0], [[52.5, 68], [105, 68], [105, 17], [61.25, 17]], atol=1e-4)


def test_frames_that_cannot_be_made_consistent_are_rejected():
    assert oriented([player(70, 60, True, True), *OTHERS])[1] == "actor_far"
    assert oriented([ACTOR, player(3, 40, keeper=True)], rotated=True)[1] == "keeper_wrong_end"


@pytest.mark.parametrize("area", [None, []])
def test_no_visible_area_and_players_outside_the_lines_are_ordinary(area):
    scene, status = oriented([ACTOR, player(122, -3)], area)
    assert status == "ok"
    np.testing.assert_allclose(scene.opponents[0, 0], [106.75, 70.55], atol=1e-4)
    assert np.ptp(scene.area[0], axis=0).tolist() == [107, 70]


def test_both_teams_attack_x_105_in_both_halves(league, tmp_path):
    work = prepare(league, tmp_path)
    table, scenes = work.table(matches.episodes).with_row_index(), matches.read_scenes(work)
    events = {event["id"]: event for event in read(file_of(league, "events"))}
    raw = np.array([events[event_id]["location"] for event_id in table["event_id"]])
    np.testing.assert_allclose(
        scenes.ball, np.column_stack([raw[:, 0] * 105 / 120, 68 - raw[:, 1] * 68 / 80]), atol=1e-3
    )
    assert (scenes.area[..., 0].min(1) <= scenes.ball[:, 0] + 0.01).all()
    assert (scenes.area[..., 0].max(1) >= scenes.ball[:, 0] - 0.01).all()
    halves = table.partition_by("team_id", "period")
    assert len(halves) == 4
    for half in halves:
        assert np.nanmin(scenes.keeper[half["index"].to_numpy(), 0]) > 80
    assert table.filter(type="shot")["x"].min() > 70
    assert (
        table.filter(position_detail="Right Back")["y"].mean()
        < 34
        < table.filter(position_detail="Left Back")["y"].mean()
    )


def test_offside_needs_the_opponents_half_the_ball_and_two_defenders():
    def offside(ball, mate, keeper):
        known = {"keeper": [keeper]} if keeper else {}
        scene = Scenes.of([[ball, 34]], [[[mate, 30]]], [[[80, 20], [45, 40], *([keeper] if keeper else [])]], **known)
        return bool(np.isnan(scene.onside_mates()[0, 0, 0]))

    assert offside(60, 85, None)
    assert offside(60, 85, [103, 34])
    assert not offside(60, 80, [103, 34])
    assert not offside(90, 85, None)
    assert not np.isnan(Scenes.of([[20, 34]], [[[50, 30]]], [[[30, 20]]]).onside_mates()[0, 0, 0])


def test_velocities_are_found_across_a_change_of_team_and_unknown_after_a_pause():
    first = random_scenes(1)
    moved = pitch.rotate(first.mates + np.array([2, -1]))
    second = Scenes.of([[50, 30]], [[]], moved)
    scenes = with_velocities(
        Scenes.join([first, second, second]), np.ones(3), np.array([0, 1, 9.0]), np.array([1, 2, 2])
    )
    np.testing.assert_allclose(scenes.opponent_velocities[1, :7], np.tile([-2, 1], (7, 1)), atol=1e-3)
    assert np.isnan(scenes.opponent_velocities[[0, 2]]).all()


def test_deleting_later_frames_changes_no_earlier_scene(source, tmp_path):
    whole = matches.read_scenes(prepare(source, tmp_path / "a"))

    with edit(file_of(source, "three-sixty")) as frames:
        del frames[150:]
    work = prepare(source, tmp_path / "b")
    part = matches.read_scenes(work)
    assert 100 < len(part) < len(whole)
    assert np.isfinite(part.opponent_velocities).any()
    for name, array in part.arrays().items():
        np.testing.assert_array_equal(array, getattr(whole, name)[: len(part)], name)


def test_real_frames(real, tmp_path):
    work = prepare(real, tmp_path, 3788741)
    table, scenes = work.table(matches.episodes), matches.read_scenes(work)
    named = table.filter(
        pl.col("event_id").str.starts_with("658d02af") | pl.col("event_id").str.starts_with("7c67e62e")
    )
    assert set(named["frame"]) == {"rotated"}
    duels = scenes[((table["type"] == "take_on") & (table["frame"] == "rotated")).to_numpy()]
    assert np.median(pitch.length_of(duels.opponents[:, 0] - duels.ball)) < 3

    control = rasters.control_at(
        rasters.rasterise(scenes)[:, rasters.CONTROL], table.select("end_x", "end_y").to_numpy()
    )
    kept, lost = (np.median(control[table["outcome"] == outcome]) for outcome in ("kept", "lost"))
    assert kept > lost + 0.25

import msgspec
import numpy as np
import polars as pl
import pytest

from decision_value import pitch
from decision_value.football import rasters
from decision_value.football.moment import Moment
from decision_value.football.scenes import Scenes
from decision_value.football.velocities import with_velocities
from decision_value.pipeline.steps import matches
from decision_value.providers.statsbomb.frames import join_frames
from decision_value.providers.statsbomb.schema import Frame
from decision_value.providers.statsbomb.units import to_metres, to_units
from tests.kit import edit, file_of, prepare, random_scenes, read

AREA = [60, 0, 120, 0, 120, 60, 70, 60]


def player(x, y, teammate=False, actor=False, keeper=False):
    return {"location": [x, y], "teammate": teammate, "actor": actor, "keeper": keeper}


ACTOR, OTHERS = player(96, 20, True, True), [player(100, 40, True), player(104, 24), player(118, 40, keeper=True)]


def metres(*units):
    return to_metres(np.array(units, dtype=float))


def turned(players):
    return [p | {"location": [120 - p["location"][0], 80 - p["location"][1]]} for p in players]


def oriented(players, area=AREA, rotated=False, event=(96, 20), then=None):
    """The scene and status of one carry's frame. `then` is the frame of the team's next event, a second later."""
    if rotated:
        players, area = turned(players), [size - value for size, value in zip([120, 80] * 4, area, strict=True)]
    frames = [{"event_uuid": "a", "freeze_frame": players, "visible_area": area}]
    frames += [{"event_uuid": "b", "freeze_frame": then}] if then else []
    events = pl.DataFrame({"event_id": ["a", "b"], "seconds": [0.0, 1.0]}).with_columns(
        unit_x=float(event[0]),
        unit_y=float(event[1]),
        period=1,
        team_id=1,
        event_type=pl.lit("Carry"),
        position=pl.lit("winger"),
    )
    decisions = pl.DataFrame({"event_id": ["a"], "action_id": [0]})
    scenes, status = join_frames(decisions, events, msgspec.convert(frames, list[Frame]))
    return scenes, status[0]


def assert_is_the_scene(scene):
    np.testing.assert_allclose(scene.mates[0, :2], [metres(100, 40), [np.nan, np.nan]], atol=1e-4)
    np.testing.assert_allclose(scene.opponents[0, :3], [metres(104, 24), metres(118, 40), [np.nan, np.nan]], atol=1e-4)
    np.testing.assert_allclose(scene.keeper[0], metres(118, 40), atol=1e-4)


def test_markings_land_on_the_real_ones():
    marks = metres((102, 18), (108, 40), (120, 44), (114, 50), (60, 40), (0, 80))
    np.testing.assert_allclose(marks, [[88.5, 54.16], [94, 34], [105, 30.34], [99.5, 24.84], [52.5, 34], [0, 0]])
    anywhere = np.random.default_rng(0).uniform(-5, 125, (500, 2))
    np.testing.assert_allclose(to_units(to_metres(anywhere)), anywhere, atol=1e-9)
    np.testing.assert_allclose(to_metres((120, 80) - anywhere), pitch.rotate(to_metres(anywhere)), atol=1e-9)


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
    assert_is_the_scene(scene)
    np.testing.assert_allclose(scene.area[0], metres(*np.reshape(AREA, (4, 2))), atol=1e-4)


@pytest.mark.parametrize("shift", [(1, 0), (-9, 0), (4, -6)])
def test_a_displaced_frame_is_moved_back(shift):
    moved = [p | {"location": np.add(p["location"], shift).tolist()} for p in (ACTOR, *OTHERS)]
    scene, status = oriented(moved, (np.array(AREA) + shift * 4).tolist())
    assert status == "ok"
    assert_is_the_scene(scene)
    np.testing.assert_allclose(scene.area[0], metres(*np.reshape(AREA, (4, 2))), atol=1e-4)


def test_a_frame_by_the_centre_spot_is_not_turned():
    scene, status = oriented([player(59, 40, True, True), player(80, 20)], event=(62, 40))
    assert status == "ok"
    np.testing.assert_allclose(scene.opponents[0, 0], metres(83, 20), atol=1e-4)


def test_a_frame_from_the_opponents_side_gets_its_teams_back():
    swapped = [ACTOR, *(p | {"teammate": not p["teammate"]} for p in OTHERS)]
    for evidence in ({}, {"then": [ACTOR, *OTHERS]}):
        scene, status = oriented(swapped, rotated=True, **evidence)
        assert status == "teams_swapped"
        assert_is_the_scene(scene)
    scene, status = oriented(swapped[:3], rotated=True)
    assert (len(scene), status) == (0, "teams_unclear")


def test_a_keeper_belongs_to_the_goal_that_he_guards_unless_he_has_come_up():
    actor, in_goal = player(20, 30, True, True), player(3, 40, keeper=True)
    scene, status = oriented([actor, in_goal], event=(20, 30))
    assert (status, np.isnan(scene.keeper).all()) == ("keeper_relabelled", True)
    np.testing.assert_allclose(scene.mates[0, 0], metres(3, 40), atol=1e-4)
    scene, status = oriented([actor, in_goal, player(2, 38, True, keeper=True)], event=(20, 30))
    assert status == "ok"
    np.testing.assert_allclose(scene.keeper[0], metres(3, 40), atol=1e-4)


def test_a_frame_far_from_its_event_is_rejected():
    scene, status = oriented([player(70, 60, True, True), *OTHERS])
    assert (len(scene), status) == (0, "actor_far")


@pytest.mark.parametrize("area", [None, []])
def test_no_visible_area_and_players_outside_the_lines_are_ordinary(area):
    scene, status = oriented([ACTOR, player(122, -3)], area)
    assert status == "ok"
    np.testing.assert_allclose(scene.opponents[0, 0], metres(122, -3), atol=1e-4)
    assert np.ptp(scene.area[0], axis=0).tolist() == [107, 70]


def test_both_teams_attack_x_105_in_both_halves(league, tmp_path):
    work = prepare(league, tmp_path)
    table, scenes = work.table(matches.episodes).with_row_index(), matches.read_scenes(work)
    events = {event["id"]: event for event in read(file_of(league, "events"))}
    raw = np.array([events[event_id]["location"] for event_id in table["event_id"]])
    np.testing.assert_allclose(scenes.ball, to_metres(raw), atol=1e-3)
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
    for restart, exempt in (("throw_in", True), ("goal_kick", True), ("corner", True), ("free_kick", False)):
        scene = Moment((60, 34), ((85, 30),), ((80, 20),), context={restart: 1}).scene()
        assert np.isnan(scene.onside_mates()[0, 0, 0]) != exempt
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
        del frames[350:]
    work = prepare(source, tmp_path / "b")
    part, whole = (scenes[scenes.seen] for scenes in (matches.read_scenes(work), whole))
    assert 100 < len(part) < len(whole)
    assert np.isfinite(part.opponent_velocities).any()
    for name, array in part.arrays().items():
        np.testing.assert_array_equal(array, getattr(whole, name)[: len(part)], name)


def test_an_older_release_gives_todays_scenes(real, tmp_path):
    old, new = (
        matches.read_scenes(prepare(source, tmp_path / source.name, 3788741))
        for source in (real.parent / "older-release", real)
    )
    by_place = {tuple(ball): nearest for ball, nearest in zip(new.ball.tolist(), new.opponents[:, 0], strict=True)}
    pairs = zip(old.ball.tolist(), old.opponents[:, 0], strict=True)
    apart = [pitch.length_of(nearest - by_place[tuple(ball)]) for ball, nearest in pairs if tuple(ball) in by_place]
    assert len(apart) > 1000
    assert np.nanmedian(apart) < 0.1


def test_real_frames(real, tmp_path):
    work = prepare(real, tmp_path, 3788741)
    table, scenes = work.table(matches.episodes), matches.read_scenes(work)
    named = table.filter(
        pl.col("event_id").str.starts_with("658d02af") | pl.col("event_id").str.starts_with("7c67e62e")
    )
    assert set(named["frame"]) == {"rotated"}
    duels = scenes[((table["type"] == "take_on") & (table["frame"] == "rotated")).to_numpy()]
    assert np.median(pitch.length_of(duels.opponents[:, 0] - duels.ball)) < 3

    table, scenes = table.filter(scenes.seen), scenes[scenes.seen]
    control = rasters.control_at(scenes, table.select("end_x", "end_y").to_numpy())
    kept, lost = (np.median(control[table["outcome"] == outcome]) for outcome in ("kept", "lost"))
    assert kept > lost + 0.25

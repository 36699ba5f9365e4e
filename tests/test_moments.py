"""Values answer to the players in the picture, on the simulated league."""

import numpy as np
import polars as pl
import pytest
import torch

from benchmarks import edits
from decision_value import load, pitch
from decision_value.critic.actions import Actions
from decision_value.critic.control import pass_control
from decision_value.critic.geometry.imagining import Imagined
from decision_value.critic.view import NOWHERE, SceneTensors
from decision_value.errors import SettingsError
from decision_value.football.actions import CARRY, IS_OPEN_PLAY, MANNERS, PASS
from decision_value.football.scenes import Scenes
from tests.kit import BRIEFLY, LAST, edit, file_of, random_scenes, read, update

CUT_BACK = {"ball": (101, 22), "teammates": [(96, 35)], "opponents": [(99, 14), (88, 45)], "keeper": (104, 31)}


@pytest.fixture(scope="module")
def passes(results):
    return edits.well_inside(*edits.scenes_of(results, results.decisions.filter(type="pass")))


def test_a_pass_to_nobody_or_through_two_opponents_is_not_safe(results, passes):
    chances = edits.spoilt_passes(results.critic, *passes)
    as_it_was, to_nobody, shut_off = map(np.median, chances.values())
    assert len(chances["as it was"]) > 200
    assert (as_it_was > 0.75, to_nobody < 0.3, shut_off < 0.6) == (True, True, True)


def test_a_receiver_off_camera_is_unknown_and_not_absent(results):
    def to_an_empty_wing(**view):
        scene = results.scene((40, 34), [(35, 30)], [(46, 30)], **view)
        return results.what_if(scene, [("pass", 42, 56)]).row(0, named=True)

    seen, unseen = to_an_empty_wing(), to_an_empty_wing(visible_area=((20, 10), (60, 10), (60, 48), (20, 48)))
    assert 2 * seen["keep_probability"] < unseen["keep_probability"] > 0.7
    assert ("no visible team-mate" in seen["note"], "off camera" in unseen["note"]) == (True, True)


def test_an_open_goal_passes_back_to_the_cut_back_that_sets_it_up(results):
    guarded = results.scene(**CUT_BACK)
    empty = guarded.remove(CUT_BACK["keeper"])
    before, after = (results.what_if(scene, [("pass", 96, 35)]).row(0, named=True) for scene in (guarded, empty))
    shot = results.what_if(empty.remove((96, 35)).with_ball((96, 35)), ["shot"])["dv"][0]
    assert after["value_if_kept"] > max(0.6 * shot, before["value_if_kept"])
    assert results.what_if(empty.remove((96, 35)), [("pass", 96, 35)])["dv"][0] < after["dv"] / 3


def test_a_far_keeper_whom_only_tracking_shows_changes_nothing(results):
    players = (50, 34), [(66, 20)], [(56, 30), (72, 40)]
    tracked, framed = results.scene(*players, keeper=(95, 42)), results.scene(*players)
    assert results.what_if(tracked).equals(results.what_if(framed))


def random_actions(scenes, kind, seed):
    aims = pitch.clip(scenes.ball[:, None] + np.random.default_rng(seed).normal(0, 15, (len(scenes), 3, 2)))
    return Actions.imagined(np.full(aims.shape[:2], kind), aims).tensors()


@pytest.mark.parametrize("seed", range(3))
def test_an_opponent_never_adds_to_pitch_control_nor_a_team_mate_takes_from_it(seed):
    scenes, extra = random_scenes(100, seed), random_scenes(100, seed + 10).ball
    _, aims, manners = random_actions(scenes, PASS, seed)

    def control(shown):
        view = SceneTensors.of(shown)
        return pass_control(view, aims, manners, view.depth_in_view(aims)).log_odds()

    crowded, alone = control(scenes.with_opponent(extra)), control(edits.without_receivers(scenes, aims[:, 0].numpy()))
    for fewer in (crowded, alone):
        assert (fewer <= control(scenes) + 1e-5).all()
        assert (fewer < control(scenes) - 0.1).any()


@pytest.mark.parametrize("kind", [PASS, CARRY])
@pytest.mark.parametrize("seed", range(3))
def test_an_imagined_moment_has_the_ball_at_the_aim_and_loses_no_opponent(kind, seed):
    scenes = random_scenes(50, seed).in_play()
    view, actions = SceneTensors.of(scenes), random_actions(scenes, kind, seed)
    played = Imagined(view, actions)
    kept, lost = played.kept(), played.lost()

    def count(players):
        return (players[..., 0] > NOWHERE[0]).sum(1)

    assert torch.equal(kept.ball, actions.aims.flatten(0, 1))
    assert torch.equal(count(kept.opponents), count(view.opponents).repeat_interleave(3))
    assert set((count(kept.mates) - count(view.mates).repeat_interleave(3)).tolist()) <= {0, int(kind == PASS)}
    start, where = played.view.ball, torch.tensor(pitch.SIZE).float() - lost.ball
    on_the_way = (where - start).norm(dim=1) + (kept.ball - where).norm(dim=1)
    torch.testing.assert_close(on_the_way, (kept.ball - start).norm(dim=1), atol=1e-3, rtol=0)


def test_each_question_has_one_answer(results):
    real = results.decisions.filter(pl.col("x") > 85, IS_OPEN_PLAY, type="pass", view="360").row(0, named=True)
    moment = results.moment(real["event_id"])
    grids, options = results.surfaces(moment), results.what_if(moment)
    for cell in ((int(real["aim_x"]), int(real["aim_y"])), (80, 20)):
        asked = results.what_if(moment, [("pass", cell[0] + 0.5, cell[1] + 0.5)])
        assert grids["success"][cell] == pytest.approx(asked["keep_probability"][0], abs=1e-5)
    assert grids["shot_probability"] == pytest.approx(options.filter(type="shot")["propensity"].sum())


def test_offside_does_not_depend_on_the_manner(results):
    scene = results.scene((70, 34), [(87.5, 34)], [(85, 20), (86, 50)], keeper=(104, 34))
    asked = Actions(np.full((1, 5), PASS), np.tile((87.5, 34), (1, 5, 1)), np.arange(len(MANNERS))[None])
    keep = results.critic.values(scene.scene(), asked).keep[0]
    assert 0.1 < keep.min() <= keep.max() < 0.5


def test_a_penalty_is_worth_its_shot_and_only_from_the_spot(results):
    def shot(moment):
        return results.what_if(moment, ["shot"]).row(0, named=True)

    penalty = results.scene((94, 34), keeper=(105, 34), context={"penalty": 1})
    assert (shot(penalty)["keep_probability"], shot(penalty)["advantage"]) == pytest.approx((0.78, 0), abs=1e-6)
    open_play = shot(results.scene((80, 20), keeper=(105, 34)))
    assert shot(penalty.with_ball((80, 20))) == open_play
    assert shot(results.scene((80, 20), keeper=(105, 34), context={"penalty": 1})) == open_play


def test_a_ball_that_is_contested_in_the_air_cannot_be_carried(results):
    scene = results.scene(
        (60, 34), [(70, 30), (20, 30)], [(61, 34), (75, 40)], context={"contested": 1, "high_ball": 1}
    )
    options = results.what_if(scene)
    assert set(options["type"]) == {"pass", "clearance"}
    assert options["x"].min() > 30
    in_the_box = results.scene((96, 34), [(90, 30)], [(97, 35)], context={"contested": 1})
    offered = results.what_if(in_the_box).filter(type="shot")
    assert results.what_if(in_the_box, ["shot"])["manner", "dv"].row(0) == ("header", pytest.approx(offered["dv"][0]))


def test_the_state_knows_the_score_and_the_clock(results):
    decisions = results.decisions.filter(match_id=LAST)
    late = decisions.filter(pl.col("score").str.head(1) != pl.col("score").str.tail(1), period=2).row(0, named=True)
    moment, (ours, theirs) = results.moment(late["event_id"]), map(int, late["score"].split("-"))
    assert moment.context["goal_difference"] == ours - theirs
    assert moment.context["minute"] == pytest.approx(45 + late["seconds"] / 60)


def test_nobody_can_be_added_to_a_moment_without_a_frame(results):
    moment = results.moment(results.decisions.filter(view="events")["event_id"][0])
    for add in (moment.add_opponent, moment.add_teammate):
        with pytest.raises(SettingsError, match="has no frame"):
            add(50, 30)


def test_a_model_that_has_seen_no_frame_values_from_events_alone(source, league, tmp_path):
    framed = file_of(source, "three-sixty", LAST)
    for path in set(framed.parent.iterdir()) - {framed}:
        path.unlink()
    with edit(source / "matches/9000/1.json") as listing:
        for match in listing:
            match["match_status_360"] = "available" if match["match_id"] == LAST else "unscheduled"
    update(tmp_path / "home", source, *BRIEFLY, "--until", "values", "--workers", 1)
    results, events = load(tmp_path / "home"), read(file_of(league, "events", LAST))
    stored = results.decisions.filter(match_id=LAST)
    assert "360" in stored["view"]
    for table in (stored, results.value(events, read(framed))):
        np.testing.assert_allclose(table["dv"], results.value(events)["dv"], atol=1e-6)
        assert table["best_type"].null_count() == table["regret"].null_count() == len(table)
    moment = results.moment(stored.filter(view="360")["event_id"][0])
    with pytest.raises(SettingsError, match="offers no options"):
        results.what_if(moment)
    assert len(results.what_if(moment, ["shot"])) == 1
    assert not results.critic.encoder.view(Scenes.join([moment.scene()])).seen.any()

from dataclasses import replace

import numpy as np
import optuna
import polars as pl
import pytest
import torch

from decision_value import pitch
from decision_value.critic import aims as aim
from decision_value.critic import d3rlpy_glue
from decision_value.critic.actions import Actions
from decision_value.critic.creation import critic_bytes, load_critic
from decision_value.critic.judging import judge
from decision_value.critic.options import options
from decision_value.critic.raster import replay_buffer as streaming
from decision_value.critic.replay_buffer import Transitions
from decision_value.critic.view import SceneTensors
from decision_value.errors import SettingsError, StoreError, TrainingError
from decision_value.football.actions import CARRY, PASS, SHOT
from decision_value.football.scenes import Scenes
from decision_value.pipeline import tuning
from decision_value.pipeline.split import split_off_validation, training_matches
from decision_value.pipeline.steps import critic, matches, rewards
from decision_value.pipeline.workspace import Workspace
from decision_value.rules import RULES
from decision_value.settings import ModelSettings, build_settings
from decision_value.store.home import Home
from decision_value.training.checkpoints import stored_feature_names, weights_bytes
from decision_value.valuing import rewarding
from tests.kit import LAST, random_scenes, run_steps


def test_the_latest_fifth_is_held_out_and_validation_comes_out_of_the_rest(work):
    listed = list(work.catalogue.matches.values())
    chosen = training_matches(listed[::-1], "")
    assert chosen == [match.fixture.match_id for match in listed[:8]]
    train, validation = split_off_validation(chosen, 0)
    assert sorted(train + validation) == chosen
    with pytest.raises(SettingsError, match="1/2 has no usable match"):
        training_matches(listed, "1/2")
    with pytest.raises(TrainingError, match="too little"):
        split_off_validation(chosen[:1], 0)


def test_nothing_is_fitted_on_a_held_out_match(work):
    records = [path.read_text() for path in work.home.model(work.version).glob("*.record.json")]
    assert len(records) == 9
    assert not any(str(LAST) in record for record in records)
    assert set(work.artefact(rewards.possession_value).record().matches) == set(work.manifest.train)


@pytest.fixture(scope="module")
def aim_model(results):
    return rewarding.load_aim_model(results.snapshot.read("aim.safetensors"))


def passes(scenes, ends, completed, targets=None):
    targets = np.full_like(ends, np.nan) if targets is None else targets
    columns = ["x", "y", "end_x", "end_y", "target_x", "target_y"]
    table = pl.DataFrame(np.column_stack([scenes.ball, ends, targets]), columns, orient="row").fill_nan(None)
    return table.with_columns(type=pl.lit("pass"), completed=completed, height=pl.lit("ground"))


def test_a_pass_aims_at_the_best_evidence_of_its_intent(aim_model):
    scenes = random_scenes(200)
    mate = scenes.mates[:, 0].astype(float)
    cut_out = scenes.ball + 0.4 * (mate - scenes.ball)

    def aims(*evidence):
        return aim.infer_aims(passes(scenes, *evidence), scenes, "learned", aim_model)[0]

    np.testing.assert_array_equal(aims(mate, True), mate)
    np.testing.assert_array_equal(aims(cut_out, False, mate), mate)
    inferred = aims(cut_out, False)
    assert (pitch.length_of(inferred - scenes.ball) >= pitch.length_of(cut_out - scenes.ball) - 1e-3).all()
    assert np.median(pitch.length_of(inferred - mate)) < np.median(pitch.length_of(cut_out - mate))


def test_a_blocked_pass_says_less_of_its_aim_than_one_that_travelled(aim_model):
    scenes = random_scenes(200)
    direction = pitch.unit(scenes.mates[:, 0] - scenes.ball)
    doubt, trust = (
        aim.infer_aims(passes(scenes, scenes.ball + metres * direction, False), scenes, "learned", aim_model)[1]
        for metres in (0.8, 40)
    )
    assert doubt.max() < RULES.confident < trust.max()


def test_a_model_without_the_frame_gets_no_aim_from_it(aim_model):
    scenes = random_scenes(100)
    others = replace(random_scenes(100, seed=1), ball=scenes.ball)
    failed = passes(scenes, np.random.default_rng(2).uniform((0, 0), (105, 68), (100, 2)), False)

    def same_aims(**chosen):
        first, second = (rewarding.with_aims(failed, s, ModelSettings(**chosen), aim_model) for s in (scenes, others))
        return first.equals(second)

    assert same_aims(use_frame=False)
    assert same_aims(use_frame=False, aim="crude")
    assert not same_aims()


def test_row_numbers_past_float32s_reach_stay_exact():
    def column(value, *shape):
        return np.broadcast_to(value, (2**24 + 9, *shape))

    data = Transitions(column(np.float32(0), 7), column(np.float32(0)), column(2**24 + 3))
    batch = d3rlpy_glue.mini_batch(data, np.array([2**24 + 1]), np.array([1]), 1.0, 1.0, "cpu")
    assert (batch.observations.item(), batch.next_observations.item()) == (2**24 + 1, 2**24 + 3)


def test_the_crude_rule_goes_as_far_as_the_mate_best_in_line():
    scene = Scenes.of([[50, 34]] * 2, [[[70, 35], [55, 44]]] * 2, [[]] * 2)
    np.testing.assert_allclose(aim.crude_lengths(scene, np.array([[1, 0], [-1, 0]])), [np.hypot(20, 1), 15], rtol=1e-6)


def test_mirroring_and_the_order_of_players_change_no_value(results, work):
    table = results.decisions.filter(match_id=LAST).drop_nulls("regret")
    scenes, played = matches.read_scenes(work.on(LAST), table), Actions.played(table)
    mirrored = scenes.mirrored(), played._replace(aims=played.aims * [1, -1] + [0, 68])
    order = {name: getattr(scenes, name)[:, ::-1] for name in ("opponents", "opponent_velocities")}
    for changed in (mirrored, (replace(scenes, **order), played)):
        values = results.critic.values(*changed)
        np.testing.assert_allclose(values.dv[:, 0], table["dv"], atol=2e-5)
        np.testing.assert_allclose(values.state_value, table["state_value"], atol=2e-5)
        np.testing.assert_allclose(judge(results.critic, *changed, values).regret, table["regret"], atol=2e-5)


def test_an_unseen_keeper_is_no_open_goal_and_a_shot_from_the_wing_no_chance(results):
    def shot(ball, **keeper):
        return results.what_if(results.scene(ball, [], [(90, 50)], **keeper), ["shot"])["dv"][0]

    assert shot((96, 34)) == pytest.approx(shot((96, 34), keeper=(103.5, 34)))
    assert max(shot((x, y)) for x in (85, 95, 104) for y in (1, 8)) < 0.1 < shot((96, 34))


def test_options_are_onside_in_range_and_on_the_pitch():
    scene = Scenes.of([[60, 2]], [[[70, 30], [95, 30]]], [[[80, 20], [75, 40]]])
    (types, aims, _), open_ = options(scene)
    assert aims[open_ & (types == PASS), 0].round().tolist() == [70, 74]
    assert set(types[open_]) == {PASS, CARRY, 3}
    assert (aims[open_] == pitch.clip(aims[open_])).all()
    (types, _, _), open_ = options(Scenes.of([[90, 30]], [[]], [[[92, 30]]]))
    assert set(types[open_]) == {CARRY, 2, SHOT}


def test_a_runner_is_offered_a_pass_into_his_path_and_a_restart_its_own_options(results):
    def offered(mate, **context):
        (types, aims, _), open_ = options(results.scene((80, 5), [mate], [(99, 50)], context=context).scene())
        return set(types[open_]), aims[open_ & (types == PASS)]

    standing, running = offered((80, 25))[1], offered((80, 25, 7, 0))[1]
    assert running[:, 0].max() > standing[:, 0].max() + 4
    assert offered((80, 25), throw_in=1)[0] == {PASS}
    assert offered((80, 50), throw_in=1)[0] == set()


def test_the_cameras_view_is_a_polygon():
    view = SceneTensors.of(Scenes.of([[5, 5]], [[]], [[]], area=[[[0, 0], [40, 0], [0, 40], [0, 40]]]))
    assert view.sees(torch.tensor([[[10.0, 10], [30, 30], [0, 0], [39, 0.5]]])).tolist() == [[1, 0, 1, 1]]


class Interrupted(Exception):
    pass


def test_training_resumed_from_a_checkpoint_ends_with_the_same_weights(results, work, tmp_path):
    settings = results.settings.model_copy(update={"max_steps": 60, "steps_per_epoch": 20, "helper_steps": 10})
    plan, heard = replace(critic.plan_for(work, settings), checkpoint=tmp_path / "resume"), []

    def stop(metrics, step):
        raise Interrupted

    with pytest.raises(Interrupted):
        critic.train_critic(work, settings, replace(plan, report=stop))
    resumed, _ = critic.train_critic(work, settings, replace(plan, report=lambda _, step: heard.append(step)))
    straight, _ = critic.train_critic(work, settings, critic.plan_for(work, settings))
    assert heard == [40, 60]
    for name, weights in straight.state_dict().items():
        assert torch.equal(weights, resumed.state_dict()[name]), name


def test_the_thesis_cnn_learns_from_streamed_shards(own_home, results, monkeypatch):
    run_steps([matches.pcm_rasters], Home.at(own_home))
    work = Workspace(Home.at(own_home), results.version)
    monkeypatch.setattr(streaming, "RASTER_MATCHES", 2)
    chosen = {
        "preset": "thesis",
        "max_steps": 30,
        "steps_per_epoch": 10,
        "batch_size": 16,
        "critic_learning_rate": 1e-4,
    }
    settings = build_settings(chosen).for_model()
    model, curves = critic.train_critic(work, settings, critic.plan_for(work, settings))
    assert curves[-1]["v_loss"] < curves[0]["v_loss"]
    asked = random_scenes(3), Actions.imagined(np.full((3, 1), PASS), np.full((3, 1, 2), 30.0))
    judged = judge(model, *asked, model.values(*asked))
    assert (judged.regret >= 0).all()


def test_obv_can_be_the_thesis_rewards_possession_value(results, work):
    match = work.on(LAST)
    table = match.table(matches.episodes).with_columns(obv=pl.when(pl.col("type") == "pass").then(0.25))
    helpers = rewarding.Helpers.load(results.snapshot.read, results.snapshot, "obv", "statsbomb")
    change = rewarding._delta_pv(table, helpers, pl.DataFrame())
    assert ((change == 0.25) == (table["type"] == "pass").to_numpy()).all()
    assert np.isfinite(change).all()


def test_the_thesis_picks_the_pareto_point_nearest_the_origin():
    study = optuna.create_study(directions=["minimize"] * 2)
    study.add_trials(optuna.create_trial(values=point) for point in ([0, 1], [-1, 1], [3, 0], [2, 2]))
    assert tuning.nearest_pareto_trial(study).values == [-1, 1]


def test_weights_carry_their_feature_names_and_refuse_others(results):
    data = critic_bytes(results.critic)
    assert {"ball_pressure", "worst_in_lane"} <= set(stored_feature_names(data))
    with pytest.raises(StoreError, match="other features"):
        load_critic(results.settings, weights_bytes(results.critic, stored_feature_names(data)[::-1]))


@pytest.mark.parametrize("mates", [0, 1, 3, 5])
def test_a_scenes_aim_and_values_do_not_depend_on_its_batch(mates, results, aim_model):
    alone = random_scenes(40, mates=mates, opponents=mates)
    among = Scenes.join([alone, random_scenes(5, seed=1, mates=13, opponents=14)])
    # Empty slots stand behind the ball, so passes backwards are the ones that they could sway.
    directions = pitch.unit(np.random.default_rng(0).normal([-1, 0], 0.1, (45, 2)))
    actions = Actions.imagined(np.full((45, 1), PASS), pitch.clip(among.ball + 12 * directions)[:, None])
    for one, other in (
        (aim_model.lengths(alone, directions[:40]), aim_model.lengths(among, directions)),
        (results.critic.values(alone, actions.rows(slice(40))), results.critic.values(among, actions)),
    ):
        for part, whole in zip(one, other, strict=True):
            np.testing.assert_allclose(part, whole[:40], atol=1e-4)

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import torch

from decision_value import pitch
from decision_value.errors import SettingsError, TrainingError
from decision_value.football.actions import CARRY, PASS, SHOT, type_codes
from decision_value.football.scenes import Scenes
from decision_value.learning import aim, algorithms, banks
from decision_value.learning.geometry import View
from decision_value.learning.networks import RasterBody
from decision_value.learning.split import make_manifest, training_matches
from decision_value.learning.support import options
from decision_value.pipeline import matches, rewarding, training, tuning
from decision_value.settings import ModelSettings, build_settings
from tests.kit import LAST, random_scenes


def test_the_latest_fifth_is_held_out_and_validation_comes_out_of_the_rest(results):
    listed = list(results.task.catalogue.matches.values())
    chosen = training_matches(listed[::-1], "")
    assert chosen == [match.record.match_id for match in listed[:8]]
    manifest = make_manifest(chosen, dict.fromkeys(chosen, ""), ModelSettings())
    assert sorted([*manifest.train, *manifest.validation]) == chosen
    with pytest.raises(SettingsError, match="1/2 has no usable match"):
        training_matches(listed, "1/2")
    with pytest.raises(TrainingError, match="too little"):
        make_manifest(chosen[:1], dict.fromkeys(chosen, ""), ModelSettings())


def test_nothing_is_fitted_on_a_held_out_match(results):
    task = results.task
    records = [path.read_text() for path in task.home.model(task.version).glob("*.record.json")]
    assert len(records) == 7
    assert not any(str(LAST) in record for record in records)
    assert set(task.artefact(rewarding.possession_value).record().matches) == set(task.manifest.train)


def test_a_pass_has_one_aim_however_far_it_got(results):
    scenes, random = random_scenes(200), np.random.default_rng(1)
    direction, types = pitch.unit(random.normal(size=(200, 2))), np.repeat([PASS, CARRY], 100)
    model = rewarding.read_aim_model(results.task)
    (short, doubt), (long, trust) = (
        aim.infer_aims(scenes, types, scenes.ball, scenes.ball + metres * direction, "learned", model)
        for metres in (0.8, 40)
    )
    np.testing.assert_allclose(short, long, atol=1e-2)
    assert doubt.max() < aim.CONFIDENT < trust.max()


def test_a_model_without_the_frame_gets_no_aim_from_it(results):
    random, model = np.random.default_rng(2), rewarding.read_aim_model(results.task)
    scenes, types = random_scenes(100), np.full(100, PASS)
    others, ends = replace(random_scenes(100, seed=1), ball=scenes.ball), random.uniform((0, 0), (105, 68), (100, 2))

    def same_aims(**chosen):
        rule = aim.rule_of(ModelSettings(**chosen))
        return np.array_equal(*(aim.infer_aims(s, types, s.ball, ends, rule, model)[0] for s in (scenes, others)))

    assert same_aims(use_frame=False)
    assert same_aims(use_frame=False, aim="crude")
    assert not same_aims()


def test_row_numbers_past_float32s_reach_stay_exact():
    def column(*shape):
        return np.broadcast_to(np.float32(0), (2**24 + 9, *shape))

    bank = SimpleNamespace(transitions=banks.Transitions(column(7), column(), column(), column()))
    batch = algorithms.mini_batch(bank, np.array([2**24 + 1]), 1.0, "cpu")
    assert (batch.observations.item(), batch.next_observations.item()) == (2**24 + 1, 2**24 + 2)


def test_the_crude_rule_goes_as_far_as_the_mate_best_in_line():
    scene = Scenes.of([[50, 34]] * 2, [[[70, 35], [55, 44]]] * 2, [[]] * 2)
    np.testing.assert_allclose(aim.crude_lengths(scene, np.array([[1, 0], [-1, 0]])), [np.hypot(20, 1), 15], rtol=1e-6)


def test_mirroring_and_the_order_of_players_change_no_value(results):
    scenes = matches.read_scenes(results.task.on(LAST))
    table = results.decisions.filter(match_id=LAST)
    types, aims = type_codes(table["type"]), table.select("aim_x", "aim_y").to_numpy()
    mirrored = results.critic.judge(scenes.mirrored(), types, aims * [1, -1] + [0, 68])
    shuffled = results.critic.judge(replace(scenes, opponents=scenes.opponents[:, ::-1]), types, aims)
    for judged in (mirrored, shuffled):
        for name in ("dv", "state_value", "best_dv"):
            np.testing.assert_allclose(getattr(judged, name), table[name], atol=2e-5)


def test_an_unseen_keeper_is_no_open_goal_and_a_shot_from_the_wing_no_chance(results):
    def shot(ball, **keeper):
        return results.what_if(results.scene(ball, [], [(90, 50)], **keeper), ["shot"])["dv"][0]

    assert shot((96, 34)) == pytest.approx(shot((96, 34), keeper=(103.5, 34)))
    assert max(shot((x, y)) for x in (85, 95, 104) for y in (1, 8)) < 0.1 < shot((96, 34))


def test_options_are_onside_in_range_and_on_the_pitch():
    scene = Scenes.of([[60, 2]], [[[70, 30], [95, 30]]], [[[80, 20], [75, 40]]])
    types, aims, open_ = options(scene)
    assert aims[open_ & (types == PASS), 0].round().tolist() == [70, 72]
    assert set(types[open_]) == {PASS, CARRY, 3}
    assert (aims[open_] == pitch.clip(aims[open_])).all()
    types, _, open_ = options(Scenes.of([[90, 30]], [[]], [[[92, 30]]]))
    assert set(types[open_]) == {CARRY, 2, SHOT}


def test_the_cameras_view_is_a_polygon():
    view = View.of(Scenes.of([[5, 5]], [[]], [[]], area=[[[0, 0], [40, 0], [0, 40], [0, 40]]]))
    assert view.sees(torch.tensor([[[10.0, 10], [30, 30], [0, 0], [39, 0.5]]])).tolist() == [[1, 0, 1, 1]]


def test_the_cnn_sees_the_last_five_metres():
    torch.manual_seed(0)
    body, images = RasterBody(with_action=False), torch.zeros(2, 4, 105, 68, dtype=torch.uint8)
    images[1, 0, 104, 67] = 255
    seen = body(images)
    assert not torch.equal(seen[0], seen[1])


class Interrupted(Exception):
    pass


def test_training_resumed_from_a_checkpoint_ends_with_the_same_weights(results, tmp_path):
    settings = results.settings.model_copy(update={"max_steps": 60, "steps_per_epoch": 20, "helper_steps": 10})
    schedule, heard = replace(training.schedule_for(results.task, settings), checkpoint=tmp_path / "resume"), []

    def stop(metrics, step):
        raise Interrupted

    with pytest.raises(Interrupted):
        training.train_critic(results.task, settings, replace(schedule, report=stop))
    resumed, _ = training.train_critic(
        results.task, settings, replace(schedule, report=lambda _, step: heard.append(step))
    )
    straight, _ = training.train_critic(results.task, settings, training.schedule_for(results.task, settings))
    assert heard == [40, 60]
    for name, weights in straight.state_dict().items():
        assert torch.equal(weights, resumed.state_dict()[name]), name


def test_the_thesis_cnn_learns_from_streamed_shards(results, monkeypatch):
    monkeypatch.setattr(banks, "RASTER_MATCHES", 2)
    chosen = {
        "preset": "thesis",
        "max_steps": 30,
        "steps_per_epoch": 10,
        "batch_size": 16,
        "critic_learning_rate": 1e-4,
    }
    settings = build_settings(chosen).for_model()
    model, curves = training.train_critic(results.task, settings, training.schedule_for(results.task, settings))
    assert curves[-1]["v_loss"] < curves[0]["v_loss"]
    judged = model.judge(random_scenes(3), np.zeros(3, dtype=int), np.full((3, 2), 30.0))
    assert (judged.best_dv >= judged.dv).all()


def test_obv_can_be_the_thesis_rewards_possession_value(results, monkeypatch):
    match = results.task.on(LAST)
    table = match.table(matches.episodes).with_columns(obv=pl.when(pl.col("type") == "pass").then(0.25))
    monkeypatch.setattr(type(match), "facts", lambda *_: {"delta_pv": "obv"})
    change = rewarding._delta_pv(match, table, results.critic.threat)
    assert ((change == 0.25) == (table["type"] == "pass").to_numpy()).all()
    assert np.isfinite(change).all()


def test_the_thesis_picks_the_pareto_point_nearest_the_origin():
    assert tuning.nearest_pareto_point(np.array([[-1, 1.0], [0, 1], [3, 0], [2, 2]])) == 0

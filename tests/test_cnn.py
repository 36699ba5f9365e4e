"""The thesis's CNN takes short cuts. These tests hold it to the plain network, and to stock d3rlpy."""

from typing import get_args

import numpy as np
import pytest
import torch

from benchmarks.stock import PlainBody, losses_side_by_side
from decision_value.critic.d3rlpy_glue import OfflineLearner, mini_batch
from decision_value.critic.raster.images import Images
from decision_value.critic.raster.network import RasterBody
from decision_value.critic.raster.replay_buffer import RasterBuffer
from decision_value.critic.replay_buffer import END, Transitions
from decision_value.football.rasters import SHAPE, rasterise
from decision_value.settings import PRESETS, Algorithm, ModelSettings
from tests.kit import random_scenes


def test_a_player_on_any_pixel_is_seen_as_the_plain_network_sees_him():
    torch.manual_seed(0)
    plain, ours, random = PlainBody(False), RasterBody(False), np.random.default_rng(0)
    ours.load_state_dict(plain.state_dict())
    pixels = np.zeros((765, *SHAPE), dtype=np.uint8)
    pixels[:, 3] = random.integers(256, size=pixels[:, 3].shape)
    channel, x, y = np.unravel_index(random.permutation(3 * 105 * 68).reshape(765, 28), (3, 105, 68))
    pixels[np.arange(765)[:, None], channel, x, y] = 255
    with torch.no_grad():
        first = ours.convolutions["1"](Images.of(pixels))
        torch.testing.assert_close(first, plain.convolutions[:3](torch.tensor(pixels) / 255))
        torch.testing.assert_close(ours(Images.of(pixels[:70])), plain(torch.tensor(pixels[:70])))


def test_the_cnn_sees_the_last_five_metres():
    torch.manual_seed(0)
    pixels = np.zeros((2, *SHAPE), dtype=np.uint8)
    pixels[1, 0, 104, 67] = 255
    seen = RasterBody(with_action=False)(Images.of(pixels))
    assert not torch.equal(seen[0], seen[1])


def test_bfloat16_changes_the_features_only_by_its_rounding():
    torch.manual_seed(0)
    exact, rounded, images = RasterBody(False), RasterBody(False, bfloat16=True), Images.of(rasterise(random_scenes(4)))
    rounded.load_state_dict(exact.state_dict())
    assert 0 < (rounded(images) - exact(images)).norm() / exact(images).norm() < 0.02
    rounded(images).sum().backward()
    assert {weights.grad.dtype for weights in rounded.parameters()} == {torch.float32}


def ten_episodes():
    random, follows = np.random.default_rng(0), np.where(np.arange(40) % 4 == 3, END, np.arange(1, 41))
    data = Transitions(random.uniform(-1, 1, (40, 7)).astype("f"), random.normal(size=40).astype("f"), follows)
    return rasterise(random_scenes(40)), data


@pytest.mark.parametrize("algorithm", get_args(Algorithm))
def test_no_algorithm_adds_a_bonus_to_the_value_of_what_follows(algorithm):
    pixels, data = ten_episodes()
    buffer = RasterBuffer([(lambda: pixels, data)], "cpu")
    learner = OfflineLearner(ModelSettings(algorithm=algorithm), buffer, "cpu", RasterBody, RasterBody)
    modules = learner.impl.modules
    for weights in (modules.value_func if learner.is_iql else modules.targ_q_funcs).parameters():
        torch.nn.init.zeros_(weights)
    batch = mini_batch(data, np.arange(8), np.ones(8, dtype=int), 1.0, 1.0, "cpu")
    assert not learner.impl.compute_target(batch).any()


def test_updates_give_the_losses_of_stock_d3rlpy_on_the_same_batches():
    for found, expected in losses_side_by_side(*ten_episodes(), "cpu", updates=6, size=16):
        assert found == pytest.approx(expected, rel=1e-3)
    assert set(expected) == {"critic_loss", "q_loss", "v_loss", "actor_loss"}


def test_the_fast_preset_changes_only_the_optimisers_settings():
    changed = {name for name, value in PRESETS["thesis-fast"].items() if value != PRESETS["thesis"].get(name)}
    optimisers = {
        "batch_size",
        "critic_learning_rate",
        "actor_learning_rate",
        "actor_interval",
        "max_steps",
        "patience",
    }
    assert changed == optimisers

"""Training from arrays alone, as on a bare GPU box. The CUDA cases skip without one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
import torch

from decision_value import pitch
from decision_value.critic.actions import Actions
from decision_value.critic.creation import new_critic
from decision_value.critic.protocol import TrainingMatch
from decision_value.critic.raster import replay_buffer as streaming
from decision_value.critic.replay_buffer import END, Transitions
from decision_value.critic.threat import Threat
from decision_value.critic.xg import ShotModel, fit_shot_model
from decision_value.errors import SettingsError
from decision_value.football.actions import manner_codes
from decision_value.football.rasters import rasterise
from decision_value.policy import surfaces
from decision_value.policy.behaviour import Plays, fit_network
from decision_value.settings import ModelSettings
from decision_value.store.home import Home
from decision_value.training import batches
from decision_value.training.batches import ahead
from decision_value.training.loop import TrainingPlan
from decision_value.training.threads import threads
from dv_resources import compute
from tests.kit import random_scenes
from tests.pretend_gpu import PretendGpu

THREAT = np.tile(np.linspace(0.005, 0.1, 16)[:, None], (1, 12))
CUDA = pytest.param("cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"))
CRITICS = pytest.mark.parametrize(
    ("encoder", "algorithm"),
    [*(("geometry", name) for name in ("iql", "cql", "td3_bc", "awac", "crr")), ("cnn", "iql"), ("cnn", "td3_bc")],
)


def match(seed, count=150):
    """Shots earn 0.3 and passes nothing, and each ends its episode."""
    scenes, shot = random_scenes(count, seed), np.arange(count) % 3 == 0
    scenes = replace(scenes, ball=np.where(shot[:, None], scenes.ball / 5 + (80, 27), scenes.ball).astype(np.float32))
    x, y = np.where(shot[:, None], pitch.GOAL, scenes.mates[:, 0]).T
    table = pl.DataFrame({"type": np.where(shot, "shot", "pass"), "aim_x": x, "aim_y": y, "end_x": x, "end_y": y})
    table = table.with_columns(
        xg=0.3 * shot,
        realised_return=0.3 * shot,
        episode=np.arange(count),
        judged=True,
        kept=(x < 70) & ~shot,
        completed=x < 70,
        height=pl.lit("ground"),
        body_part=pl.lit("foot"),
    )
    return TrainingMatch(table, lambda: scenes, lambda: rasterise(scenes))


def test_the_next_item_is_made_while_this_one_is_in_use():
    second_made = threading.Event()

    def make(number):
        if number == 1:
            second_made.set()
        return 6 // (3 - number)

    made = ahead(make, range(5))
    assert next(made) == 2
    assert second_made.wait(60)
    assert [next(made), next(made)] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(made)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_streamed_images_stay_with_their_own_transitions(device, monkeypatch):
    monkeypatch.setattr(streaming, "RASTER_MATCHES", 2)
    monkeypatch.setattr(streaming, "RASTER_SAMPLES", 48)

    def numbered(marks):
        images = np.zeros((len(marks), 4, 105, 68), dtype=np.uint8)
        images[:, 3], images[np.arange(len(marks)), 0, 0, marks.astype(int)] = marks[:, None, None], 255
        return lambda: images, Transitions(np.tile(marks[:, None], 7), marks, np.full(len(marks), END))

    marks = np.arange(60, dtype=np.float32)
    buffer, seen = streaming.RasterBuffer([numbered(part) for part in np.split(marks, [5, 25, 32, 50])], device), set()
    for rows in buffer.batches(np.random.default_rng(0), 40, 16):
        expected = buffer.transitions.returns[rows].tolist()
        control, dots = buffer.state(rows.to(device))
        assert control[:, 9, 9, 9].tolist() == dots[:, 0].tolist() == expected
        assert buffer.logged_action(rows)[:, 0].tolist() == expected
        seen |= set(expected)
    assert len(seen) > 50
    swept = [
        part.state(torch.arange(len(part.transitions), device=device)).dots[:, 0].tolist() for part in buffer.sweep()
    ]
    assert np.concatenate(swept).tolist() == marks.tolist()


@cache
def shot_model():
    """The geometry critic takes a shot's value from this, so it must know what `match`'s shots earn."""
    table, scenes = Plays(match(0).rewards, match(0).scenes()).where(pl.col("type") == "shot")
    shots = scenes, manner_codes(table), table["xg"].to_numpy()
    return fit_shot_model(Threat(THREAT), shots, shots, TrainingPlan(100, 100, 4, 0))


def fit_critic(settings, shots, train, validation, plan, device):
    critic = new_critic(settings, shots)
    return critic, critic.fit(train, validation, plan, device)


def fitted(device, plan, **chosen):
    settings = ModelSettings(helper_steps=100, batch_size=64, **chosen)
    with threads():
        return fit_critic(settings, deepcopy(shot_model()), [match(0), match(1)], [match(2)], plan, device)


def test_iqls_critic_is_the_same_however_seldom_its_actor_is_updated():
    always, seldom = (fitted("cpu", TrainingPlan(20, 10, 4, 0), actor_interval=every)[0] for every in (1, 10))
    for name, weights in always.state_dict().items():
        assert torch.equal(weights, seldom.state_dict()[name]), name


def test_regression_learns_each_return_as_counted_whatever_follows():
    """Here every pass leads on to a shot, which IQL would look at. With no link to follow, the weights are the same."""

    def weights(algorithm, episodes):
        table, *rest = match(0, 60)
        few = [TrainingMatch(table.with_columns(episode=episodes), *rest)]
        settings = ModelSettings(helper_steps=2, batch_size=8, encoder="cnn", algorithm=algorithm)
        critic, _ = fit_critic(settings, ShotModel(Threat(THREAT)), few, few, TrainingPlan(3, 3, 4, 0), "cpu")
        return critic.networks.state_dict()

    linked, apart = (np.arange(60) + 2) // 3, np.arange(60)
    torch.testing.assert_close(weights("regression", linked), weights("iql", apart), rtol=0, atol=0)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(weights("iql", linked), weights("iql", apart), rtol=0, atol=0)


def test_with_no_hidden_units_a_value_is_its_rough_one():
    critic, _ = fitted("cpu", TrainingPlan(1, 1, 4, 0), hidden=0)
    table, scenes, _ = match(2)
    dv = table.with_columns(dv=critic.values(scenes(), Actions.played(table)).dv[:, 0])
    assert sum(weights.numel() for weights in critic.networks.parameters()) < 100
    assert dv.filter(type="shot")["dv"].mean() > dv.filter(type="pass")["dv"].mean() + 0.02


@pytest.fixture
def pretend_gpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("there is a real GPU")
    threads_too = partial(ThreadPoolExecutor, initializer=lambda: PretendGpu().__enter__())
    for module in (streaming, batches):
        monkeypatch.setattr(module, "ThreadPoolExecutor", threads_too)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    with PretendGpu():
        yield "cuda:0"


def test_the_pretend_gpu_refuses_what_cuda_does(pretend_gpu):
    there, here = torch.ones(2, device=pretend_gpu) * 2, torch.zeros(2, dtype=torch.long)
    assert there[here].is_cuda
    assert (there.cpu() + here).tolist() == [2, 2]
    for wrong in (
        lambda: there + here,
        lambda: there.index_select(0, here),
        lambda: here[there.long() - 2],
        there.numpy,
    ):
        with pytest.raises((RuntimeError, TypeError), match="GPU"):
            wrong()


@CRITICS
def test_a_critics_tensors_stay_on_one_device(pretend_gpu, encoder, algorithm, tmp_path):
    settings = ModelSettings(helper_steps=2, batch_size=4, encoder=encoder, algorithm=algorithm)
    for steps in (2, 4):
        plan, few = TrainingPlan(steps, 2, 4, 0, checkpoint=tmp_path / "resume"), [match(0, 20)]
        critic, curves = fit_critic(settings, ShotModel(Threat(THREAT)), few, few, plan, pretend_gpu)
    assert [row["step"] for row in curves] == [2, 4]
    assert np.isfinite(critic.values(few[0].scenes(), Actions.played(few[0].rewards)).dv).all()


@pytest.mark.parametrize("encoder", ["geometry", "cnn"])
def test_an_update_reads_nothing_back_from_the_gpu(pretend_gpu, encoder):
    settings, few = ModelSettings(helper_steps=2, batch_size=4, encoder=encoder, actor_interval=1), [match(0, 20)]
    reads = []
    for steps in (2, 8):
        before = PretendGpu.reads
        fit_critic(settings, ShotModel(Threat(THREAT)), few, few, TrainingPlan(steps, steps, 4, 0), pretend_gpu)
        reads.append(PretendGpu.reads - before)
    assert reads[0] == reads[1] > 0


def test_a_card_that_cannot_compute_is_passed_over_by_auto_and_refused_by_name(monkeypatch, tmp_path):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for …")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(compute, "_automatic_device", compute._automatic_device.__wrapped__)
    assert compute.DeviceResource().resolve(Home.at(tmp_path)) == "cpu"
    with pytest.raises(SettingsError, match=r"cannot compute there: CUDA error: no kernel image .* device$"):
        compute.DeviceResource(device="cuda").resolve(Home.at(tmp_path))


def test_the_policy_networks_tensors_stay_on_one_device(pretend_gpu):
    plays = Plays(match(0, 20).rewards, match(0, 20).scenes())
    network, _ = fit_network(
        ModelSettings(helper_steps=2), ShotModel(Threat(THREAT)), plays, plays, TrainingPlan(2, 2, 4, 0), pretend_gpu
    )
    assert surfaces.grids(network, random_scenes(1))[1]["selection"].sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("device", [CUDA])
@CRITICS
def test_a_critic_resumes_on_the_gpu_and_gives_its_values_on_the_cpu(device, encoder, algorithm, tmp_path):
    plan, chosen = (
        TrainingPlan(100, 100, 4, 0, checkpoint=tmp_path / "resume"),
        {"encoder": encoder, "algorithm": algorithm},
    )
    first = fitted(device, plan, **chosen)[1]
    critic, curves = fitted(device, replace(plan, max_steps=300), **chosen)
    assert (curves[0], len(curves)) == (first[0], 3)
    table, scenes, _ = match(2)
    error = (
        (critic.values(scenes(), Actions.played(table)).dv[:, 0] - table["realised_return"].to_numpy()) ** 2
    ).mean()
    assert error == pytest.approx(min(row["validation_error"] for row in curves), rel=0.05, abs=1e-5)
    assert error < table["realised_return"].var() / 4


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_policy_network_learns_who_gets_the_ball(device):
    train, held = (Plays(part.rewards, part.scenes()) for part in (match(0, 600), match(1)))
    with threads():
        settings, plan = ModelSettings(helper_steps=20, policy_width=16), TrainingPlan(60, 30, 4, 0)
        network, _ = fit_network(settings, ShotModel(Threat(THREAT)), train, held, plan, device)
    table, scenes = held.where(pl.col("type") == "pass")
    reading = surfaces.read(network, scenes, table.select("end_x", "end_y").to_numpy()[:, None])
    assert reading.log_selection.mean() > 2 - np.log(pitch.CELLS)

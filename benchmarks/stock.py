"""Our update of the thesis's CNN beside stock d3rlpy's IQL on the same images: its losses, and its time."""

import dataclasses
import io
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from decision_value.critic.d3rlpy_glue import ACTION_SIZE, OfflineLearner, d3rlpy, d3rlpy_device, mini_batch
from decision_value.critic.raster.network import RasterBody, has_fast_bfloat16
from decision_value.critic.raster.replay_buffer import RasterBuffer
from decision_value.critic.replay_buffer import END, Transitions
from decision_value.football.rasters import SHAPE
from decision_value.pitch import Array
from decision_value.settings import build_settings

Figures = dict[str, float]


class PlainBody(nn.Module):
    """Figure 4.8 on dense images, with its weights under the names that ours have."""

    def __init__(self, with_action: bool) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.ZeroPad2d((0, 0, 0, 3)),
            *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU()),
            nn.Flatten(),
        )
        self.of_image = nn.Linear(3200, 512)
        self.of_action = nn.Linear(ACTION_SIZE, 512, bias=False) if with_action else None

    def forward(self, pixels: Tensor, action: Tensor | None = None) -> Tensor:
        seen = self.of_image(self.convolutions(pixels / 255))
        return (seen if action is None else seen + self.of_action(action)).relu()


class _PlainFactory(d3rlpy.models.EncoderFactory):
    def create(self, observation_shape: Any) -> PlainBody:
        return PlainBody(False)

    def create_with_action(self, observation_shape: Any, action_size: int, discrete_action: bool = False) -> PlainBody:
        return PlainBody(True)


def _learner(pixels: Array, data: Transitions, device: str, bfloat16: bool, actor_interval: int) -> OfflineLearner:
    settings = build_settings({"preset": "thesis-fast", "actor_interval": actor_interval})
    body = partial(RasterBody, bfloat16=bfloat16)
    return OfflineLearner(
        settings, RasterBuffer([(lambda: pixels, data)], device), device, body, body, wide_bodies=True
    )


def _batch(learner: OfflineLearner, random: np.random.Generator, size: int) -> Any:
    data, one_step = learner.buffer.transitions, np.ones(size, dtype=int)
    return mini_batch(data, random.integers(len(data), size=size), one_step, learner.settings.gamma, 1, learner.device)


def losses_side_by_side(
    pixels: Array, data: Transitions, device: str, updates: int, size: int, bfloat16: bool = False
) -> Iterator[tuple[Figures, Figures]]:
    """Ours and stock d3rlpy's in each update, from the same weights and on the same batches."""
    ours, random = _learner(pixels, data, device, bfloat16, 1), np.random.default_rng(0)
    factories = {f"{name}_encoder_factory": _PlainFactory() for name in ("actor", "critic", "value")}
    stock = d3rlpy.algos.IQLConfig(**factories).create(device=d3rlpy_device(device))
    stock.create_impl(SHAPE, ACTION_SIZE)
    for name in ("policy", "q_funcs", "targ_q_funcs", "value_func"):
        weights = getattr(ours.impl.modules, name).state_dict()
        getattr(stock.impl.modules, name).load_state_dict({k.replace(".body", ""): v for k, v in weights.items()})
    images = torch.tensor(pixels, device=device)
    for step in range(updates):
        batch = _batch(ours, random, size)
        now, later = images[batch.observations[:, 0]], images[batch.next_observations[:, 0]]
        expected = stock.impl.update(dataclasses.replace(batch, observations=now, next_observations=later), step)
        found = ours.update(batch, step, step)
        yield {name: found[name].item() for name in expected}, expected


def stock_updates(pixels: Array, data: Transitions, device: str, size: int) -> Callable[[int], None]:
    """A way to make some updates of IQL as d3rlpy's manual sets it up for images."""
    rewards = data.ahead(np.arange(len(data)), np.ones(len(data), dtype=int), 1.0)[1]
    with redirect_stdout(io.StringIO()):  # it logs what it finds in the data
        dataset = d3rlpy.dataset.MDPDataset(
            pixels, data.actions, rewards, data.next == END, action_space=d3rlpy.ActionSpace.CONTINUOUS
        )
    config = d3rlpy.algos.IQLConfig(batch_size=size, observation_scaler=d3rlpy.preprocessing.PixelObservationScaler())
    algorithm = config.create(device=d3rlpy_device(device))
    algorithm.build_with_dataset(dataset)

    def update(count: int) -> None:
        for _ in range(count):
            algorithm.update(dataset.sample_transition_batch(size))

    return update


def _our_updates(
    pixels: Array, data: Transitions, device: str, size: int, actor_interval: int
) -> Callable[[int], None]:
    learner = _learner(pixels, data, device, has_fast_bfloat16(device), actor_interval)
    random = np.random.default_rng(0)

    def update(count: int) -> None:
        losses = [learner.update(_batch(learner, random, size), step, step) for step in range(count)]
        losses[-1]["critic_loss"].item()  # waits for the device

    return update


def seconds_per_update(pixels: Array, data: Transitions, device: str, size: int, rounds: int = 3) -> Figures:
    """Medians of rounds of ten updates, in which the three take turns, since a machine's speed drifts."""
    ways = {
        "stock d3rlpy": stock_updates(pixels, data, device, size),
        "ours, with the actor every time": _our_updates(pixels, data, device, size, 1),
        "ours, with the actor every tenth time": _our_updates(pixels, data, device, size, 10),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for update in ways.values():
        update(1)
    for _ in range(rounds):
        for name, update in ways.items():
            started = time.perf_counter()
            update(10)
            times[name].append((time.perf_counter() - started) / 10)
    return {name: statistics.median(seconds) for name, seconds in times.items()}

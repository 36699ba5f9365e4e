"""The CNN's replay buffer, which streams images from their shards."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decision_value.critic.raster.images import Images
from decision_value.critic.replay_buffer import Transitions
from decision_value.pitch import Array
from decision_value.training.batches import ahead, random_rows

RASTER_MATCHES = 12  # matches that batches are drawn from at one time
RASTER_SAMPLES = 32_000  # drawn from them before other matches take their place


class RasterBuffer:
    """Streams shards, a few matches at a time, so that memory does not grow with their number.

    The next matches are unpacked while training goes on with the present ones.
    """

    _images: Images
    _actions: Tensor

    def __init__(self, matches: list[tuple[Callable[[], Array], Transitions]], device: str) -> None:
        self._matches, self._device = matches, device
        self._hold(*self._fetch([0]))

    def _fetch(self, chosen: list[int]) -> tuple[Images, Transitions]:
        with ThreadPoolExecutor(1 if self._device == "cpu" else len(chosen)) as threads:
            parts = list(threads.map(lambda index: Images.of(self._matches[index][0]()), chosen))
        images = Images(*map(torch.cat, zip(*parts, strict=True)))
        return images, Transitions.join([self._matches[index][1] for index in chosen])

    def _hold(self, images: Images, transitions: Transitions) -> Self:
        self._images, self.transitions = Images(*(part.to(self._device) for part in images)), transitions
        self._actions = torch.tensor(transitions.actions, device=self._device)
        return self

    def _in_turn(self, groups: list[list[int]]) -> Iterator[Self]:
        return (self._hold(*fetched) for fetched in ahead(self._fetch, groups))

    def state(self, rows: Tensor) -> Images:
        return Images(*(part.index_select(0, rows) for part in self._images))

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        return actions

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._actions[rows]

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        turn = max(RASTER_SAMPLES // size, 1)
        starts = range(0, steps, turn)
        groups = [random.permutation(len(self._matches))[:RASTER_MATCHES].tolist() for _ in starts]
        for start, _ in zip(starts, self._in_turn(groups), strict=True):
            yield from random_rows(len(self.transitions), size)(random, min(turn, steps - start))

    def sweep(self) -> Iterator[Self]:
        every = list(range(len(self._matches)))
        return self._in_turn([every[start : start + RASTER_MATCHES] for start in every[::RASTER_MATCHES]])

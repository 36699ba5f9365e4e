"""The CNN's replay buffer, which streams images from their shards."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decision_value.critic.replay_buffer import Transitions
from decision_value.football.rasters import SHAPE
from decision_value.pitch import Array
from decision_value.training.batches import ahead, random_rows

RASTER_MATCHES = 6  # matches that batches are drawn from at one time
RASTER_STEPS = 50  # updates before other matches take their place


class RasterBuffer:
    """Streams shards, a few matches at a time, so that memory does not grow with their number.

    The next matches are unpacked, on CUDA into pinned memory, while training goes on with the present ones.
    """

    def __init__(self, matches: list[tuple[Callable[[], Array], Transitions]], device: str) -> None:
        self._matches, self.transitions = matches, matches[0][1]
        room = sum(sorted(len(transitions.actions) for _, transitions in matches)[-RASTER_MATCHES:])
        self._images = torch.empty((room, *SHAPE), dtype=torch.uint8, device=device)
        self._actions = torch.zeros((room, 7), device=device)

    def _unpack(self, index: int) -> Tensor:
        images = torch.from_numpy(self._matches[index][0]())
        return images.pin_memory() if self._images.is_cuda else images

    def _fetch(self, chosen: list[int]) -> tuple[list[Tensor], Transitions]:
        with ThreadPoolExecutor(len(chosen) if self._images.is_cuda else 1) as threads:
            return list(threads.map(self._unpack, chosen)), Transitions.join([self._matches[i][1] for i in chosen])

    def _hold(self, groups: list[list[int]]) -> Iterator[Self]:
        """The buffer with each group of matches in turn."""
        for parts, transitions in ahead(self._fetch, groups):
            self.transitions, rows = transitions, len(transitions.actions)
            self._actions[:rows] = torch.from_numpy(transitions.actions)
            for place in reversed(self._images[:rows].split([len(part) for part in parts])):
                place.copy_(parts.pop(), non_blocking=True)  # popped, to free each as it goes
            yield self

    def state(self, rows: Tensor) -> Tensor:
        return self._images[rows]

    def action(self, rows: Tensor, actions: Tensor) -> Tensor:
        return actions

    def logged_action(self, rows: Tensor) -> Tensor:
        return self._actions[rows]

    def batches(self, random: np.random.Generator, steps: int, size: int) -> Iterator[Tensor]:
        starts = range(0, steps, RASTER_STEPS)
        groups = [random.permutation(len(self._matches))[:RASTER_MATCHES].tolist() for _ in starts]
        for start, _ in zip(starts, self._hold(groups), strict=True):
            yield from random_rows(len(self.transitions.actions), size)(random, min(RASTER_STEPS, steps - start))

    def sweep(self) -> Iterator[Self]:
        every = list(range(len(self._matches)))
        return self._hold([every[start : start + RASTER_MATCHES] for start in every[::RASTER_MATCHES]])

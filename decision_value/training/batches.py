"""Drawing batches, and having the next one ready."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")
# Gives an epoch's batches, from its generator and its number of updates.
Batches = Callable[[np.random.Generator, int], Iterable[Any]]


def random_rows(count: int, size: int) -> Callable[[np.random.Generator, int], Iterator[Tensor]]:
    """Batches of `size` row numbers below `count`."""
    return lambda random, steps: (torch.from_numpy(random.integers(count, size=size)) for _ in range(steps))


def balanced_rows(favoured: np.ndarray, size: int) -> Callable[[np.random.Generator, int], Iterator[Tensor]]:
    """The same, with at least half of each batch from the rows that `favoured` marks, if there are any."""
    groups = np.flatnonzero(favoured), np.flatnonzero(~favoured)
    first = round(size * max(favoured.mean(), 0.5)) if favoured.any() else 0
    counts = first, size - first

    def draw(random: np.random.Generator) -> Tensor:
        parts = [
            rows[random.integers(len(rows), size=count)] for rows, count in zip(groups, counts, strict=True) if count
        ]
        return torch.from_numpy(np.concatenate(parts))

    return lambda random, steps: (draw(random) for _ in range(steps))


def ahead(make: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map`, with each result made on a second thread while the one before it is in use.

    They are made one at a time and in order, so `make` may draw random numbers as long as the caller does not.
    """
    with ThreadPoolExecutor(1) as thread:
        waiting = None
        for item in items:
            ready, waiting = waiting, thread.submit(make, item)
            if ready:
                yield ready.result()
        if waiting:
            yield waiting.result()

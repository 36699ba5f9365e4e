"""PyTorch's thread count, which decides the last bits of every sum."""

from collections.abc import Iterator
from contextlib import contextmanager

from decision_value import deferred


@contextmanager
def threads(count: int = 1) -> Iterator[None]:
    """Sums repeat exactly only with a fixed number of threads, and small networks gain nothing from more."""
    before = deferred.torch.get_num_threads()
    deferred.torch.set_num_threads(count)
    try:
        yield
    finally:
        deferred.torch.set_num_threads(before)

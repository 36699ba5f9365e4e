"""PyTorch's thread count, which decides the last bits of every sum."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def threads(count: int = 1) -> Iterator[None]:
    """Sums repeat exactly only with a fixed number of threads, and small networks gain nothing from more."""
    import torch  # here, so that declaring a step imports nothing slow

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)

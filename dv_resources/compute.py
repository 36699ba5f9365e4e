"""The training device, and the pool that per-match work and tuning trials run on."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import dagster as dg
import loky
from pydantic import Field, PrivateAttr

from decision_value import deferred
from decision_value.errors import SettingsError
from decision_value.store.home import Home
from dv_resources import worker

DEVICE_POOL = "gpu"
MAX_WORKERS = 8
FEW, START_UP = 32, 5.0  # matches; and about the seconds that a worker needs to import PyTorch

log = logging.getLogger("decision_value.compute")


def _fault_of(device: str) -> str:
    """Why PyTorch cannot compute there, if it cannot. A card that is too old for its build still shows."""
    try:
        deferred.torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).splitlines()[0]
    return ""


@cache
def _automatic_device() -> str:
    """Said once in each process."""
    torch = deferred.torch
    if not torch.cuda.is_available():
        why = "sees no CUDA device" if torch.version.cuda else "is a build without CUDA"
    elif fault := _fault_of("cuda:0"):
        why = f"cannot compute on cuda:0 ({fault})"
    else:
        log.info("device = auto: training on cuda:0, %s.", torch.cuda.get_device_name(0))
        return "cuda:0"
    log.info("device = auto: training on the cpu, since PyTorch %s.", why)
    return "cpu"


class DeviceResource(dg.ConfigurableResource):
    """Where networks train. The assets that use it share a Dagster pool of one."""

    device: str = Field(default="", description="auto, cpu, cuda or cuda:N. Empty: dv.toml's, else auto.")

    def resolve(self, home: Home) -> str:
        name = home.settings_with(device=self.device).device
        if name == "auto":
            return _automatic_device()
        if name == "cpu":
            return name
        if int(name.partition(":")[2] or 0) >= (count := deferred.torch.cuda.device_count()):
            raise SettingsError(f"device = {name!r}, but PyTorch sees {count} CUDA devices.")
        if fault := _fault_of(name):
            raise SettingsError(f"device = {name!r}, but PyTorch cannot compute there: {fault}")
        return "cuda:0" if name == "cuda" else name


class PoolResource(dg.ConfigurableResource):
    """Local processes, or a Dask cluster whose workers see the home and the source at the same paths."""

    workers: int = Field(default=0, description="Local worker processes. 0: dv.toml's, else one per core.")
    scheduler: str = Field(default="", description="A Dask scheduler's address. Empty: dv.toml's, else local workers.")
    _processes: Any = PrivateAttr(None)

    def size(self, home: Home) -> int:
        return home.settings_with(workers=self.workers).workers or min(loky.cpu_count(), MAX_WORKERS)

    def map(self, home: Home, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Results in the items' order."""
        items, size = list(items), self.size(home)
        if items and (address := home.settings_with(scheduler=self.scheduler).scheduler):
            return _dask_map(address, function, items)
        if len(items) < 2 or size == 1:
            return map(function, items)
        self._processes = self._processes or loky.ProcessPoolExecutor(
            size, timeout=60, initializer=worker.start, initargs=(os.getpid(),), env=worker.ENVIRONMENT
        )
        return self._processes.map(function, items)

    def map_matches(self, home: Home, function: Callable[[Any], Any], matches: Iterable[Any]) -> Iterator[Any]:
        """`map`, but a few matches are begun in this process, since they may be done before workers could start."""
        waiting, deadline = deque(matches), time.monotonic() + START_UP
        if len(waiting) <= FEW and not (self._processes or home.settings_with(scheduler=self.scheduler).scheduler):
            while waiting and time.monotonic() < deadline:
                yield function(waiting.popleft())
        yield from self.map(home, function, waiting)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        """The workers end with their run."""
        if self._processes:
            self._processes.shutdown()


def _dask_map(address: str, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
    try:
        client = deferred.distributed.Client(address, timeout=15, set_as_default=False)
        client.wait_for_workers(1, timeout=120)
    except ImportError:
        raise SettingsError("A Dask scheduler needs the dask extra: pip install '.[dask]'.") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"No Dask scheduler with workers answers at {address}: {error}") from None
    with client:
        waiting = deque(client.map(partial(worker.alone, function), items, pure=False))
        while waiting:  # a result stays on its worker for as long as its future is held
            yield waiting.popleft().result()

"""What runs inside a worker process. It imports no Dagster, which would cost each worker two seconds."""

import ctypes
import gc
import os
import platform
import threading
import time
from collections.abc import Callable
from typing import Any

ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",  # importing PyTorch is no leak
    # glibc would hand each large array back to the system and fault it in again, a third of the time of a surface.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
_ONE_AT_A_TIME = threading.Lock()


def start(parent: int) -> None:
    """A worker must not go on writing after its run was killed."""
    gc.set_threshold(100_000)  # as in the `dv` command

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def return_free_memory() -> None:
    """glibc keeps what a step has freed, up to a gigabyte, and Polars and Arrow allocate elsewhere."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def alone(function: Callable[[Any], Any], item: Any) -> Any:
    """PyTorch's seed and thread count belong to the process, so a Dask worker's threads take turns."""
    with _ONE_AT_A_TIME:
        return function(item)

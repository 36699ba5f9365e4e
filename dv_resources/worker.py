"""What runs inside a worker process. It imports no Dagster, which would cost each worker two seconds."""

import os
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
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # else loky replaces a worker that has imported PyTorch
}
_ONE_AT_A_TIME = threading.Lock()


def live_while(parent_lives: Callable[[], bool]) -> None:
    """A process must not go on writing after its run was killed."""

    def watch() -> None:
        while parent_lives():
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def start(parent: int) -> None:
    live_while(lambda: os.getppid() == parent)


def alone(function: Callable[[Any], Any], item: Any) -> Any:
    """PyTorch's seed and thread count belong to the process, so a Dask worker's threads take turns."""
    with _ONE_AT_A_TIME:
        return function(item)

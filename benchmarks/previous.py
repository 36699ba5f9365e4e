"""How soon default training reaches the best validation error of an earlier commit."""

import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import Row, training
from benchmarks.training import Epoch

ROOT = Path(__file__).parents[1]
ROUNDS = 3


def _python(code: Path, *arguments: str | Path) -> bytes:
    return subprocess.check_output([sys.executable, "-P", *arguments], env=os.environ | {"PYTHONPATH": str(code)})


def against(commit: str, source: Path, train: str, scratch: Path) -> Iterator[Row]:
    """Each version fills a home of its own, with its own defaults, and then trains there again against the clock."""
    archive = subprocess.check_output(["git", "archive", "--end-of-options", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "code", filter="data")
    homes = {scratch / "code": scratch / "then", ROOT: scratch / "now"}
    run = ["-m", "dv_app", "run", "--source", source, "--seasons", train, "--train", train, "--until", "values"]
    for code, home in homes.items():
        _python(code, *run, "--home", home)

    def timed(code: Path) -> list[Epoch]:
        return [Epoch(*epoch) for epoch in json.loads(_python(code, training.__file__, homes[code]))]

    ratios = []
    for _ in range(ROUNDS):
        with ThreadPoolExecutor(2) as both:  # at once, a core each, since a machine's speed drifts between two runs
            then, now = both.map(timed, homes)
        best = min(then, key=lambda epoch: epoch.validation_error)
        reached = next((epoch for epoch in now if epoch.validation_error <= best.validation_error), None)
        if reached is None:
            yield f"{commit}'s {best.validation_error:.6g}", "is never reached"
            return
        ratios.append(best.seconds / reached.seconds)
        yield (
            f"{best.validation_error:.6g}",
            *(
                f"{name}: {epoch.seconds:.1f} s, update {epoch.step:,}"
                for name, epoch in ((commit, best), ("now", reached))
            ),
        )
    yield "Median", f"{statistics.median(ratios):.2f} times as fast"

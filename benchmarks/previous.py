"""How soon default training reaches the best validation error of an earlier commit."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import Row, training
from benchmarks.training import Epoch

ROOT = Path(__file__).parents[1]


def _epochs(code: Path, source: Path, train: str, home: Path) -> list[Epoch]:
    """Each version fills a home of its own, with its own defaults, and then trains there again against the clock."""
    options = {"cwd": code, "env": os.environ | {"PYTHONPATH": str(code)}}
    run = ["run", "--source", source, "--seasons", train, "--train", train, "--home", home, "--until", "values"]
    subprocess.check_output([sys.executable, "-m", "dv_app", *run], **options)
    printed = subprocess.check_output([sys.executable, "-P", training.__file__, home], **options)
    return [Epoch(*epoch) for epoch in json.loads(printed)]


def against(commit: str, source: Path, train: str, scratch: Path) -> Iterator[Row]:
    archive = subprocess.check_output(["git", "archive", "--end-of-options", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "code", filter="data")
    best = min(_epochs(scratch / "code", source, train, scratch / "then"), key=lambda epoch: epoch.validation_error)
    yield commit, f"{best.validation_error:.6g} at update {best.step:,}", f"{best.seconds:.1f} s"
    for epoch in _epochs(ROOT, source, train, scratch / "now"):
        if epoch.validation_error <= best.validation_error:
            reached = f"{epoch.validation_error:.6g} at update {epoch.step:,}"
            yield "Now", reached, f"{epoch.seconds:.1f} s", f"{best.seconds / epoch.seconds:.2f} times as fast"
            return
    yield "Now", "never reached"

"""Runs `dv` as users do, and watches the time and memory of all its processes."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import Row
from decision_value.store.home import Home

PAUSE = 0.5  # seconds between samples


class Sample(NamedTuple):
    when: float
    gigabytes: float  # resident, in all processes that this one has started


class Usage(NamedTuple):
    seconds: float
    samples: list[Sample]

    @property
    def peak(self) -> float:
        return max((sample.gigabytes for sample in self.samples), default=0)

    def between(self, start: float, end: float) -> "Usage":
        return Usage(end - start, [sample for sample in self.samples if start - PAUSE <= sample.when <= end + PAUSE])

    def row(self, name: str) -> Row:
        return name, f"{self.seconds:.1f} s", f"{self.peak:.2f} GB"


def dv(*arguments: object) -> Usage:
    started, samples = time.perf_counter(), []
    process = psutil.Popen([sys.executable, "-m", "dv_app", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process().children(recursive=True)
            resident = sum(member.memory_info().rss for member in family)
            samples.append(Sample(time.time(), resident / 1e9))
        with suppress(psutil.TimeoutExpired):
            process.wait(PAUSE)
    if process.returncode:
        raise RuntimeError(f"dv {arguments[0]} failed")
    return Usage(time.perf_counter() - started, samples)


def stages(home: Path, usage: Usage) -> dict[str, Usage]:
    """The usage of each job in a home's first runs. What comes before a job counts as its own."""
    from dv_resources.instance import open_instance

    with open_instance(Home.at(home)) as instance:
        records = instance.get_run_records(ascending=True)
    starts = [usage.samples[0].when, *(record.end_time for record in records)]
    found: dict[str, Usage] = {}
    for record, start in zip(records, starts, strict=False):
        found.setdefault(record.dagster_run.job_name, usage.between(start, record.end_time))
    return found

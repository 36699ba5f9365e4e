"""The commands as users run them."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks import Row
from benchmarks.scale import copied, correct_a_shot
from benchmarks.usage import Usage, dv, stages


def _drag(home: Path) -> Row:
    from decision_value import load
    from dv_app.explorer.server import create_app

    results, times = load(home), []
    client = create_app(results).test_client()
    for event_id in results.decisions["event_id"].sample(40, seed=0):
        body = msgspec.json.encode({"event_id": event_id, "moment": results.moment(event_id).add_opponent(60, 30)})
        started = time.perf_counter()
        client.post("/api/values", data=body).json["pixels"]
        times.append(1000 * (time.perf_counter() - started))
    return (
        "A dragged player's DV surface",
        f"median {statistics.median(times):.0f} ms",
        f"slowest {max(times[1:]):.0f} ms",
    )


def _load_seconds(home: Path) -> float:
    started = time.perf_counter()
    code = "import sys, decision_value; decision_value.load(sys.argv[1]).teams"
    subprocess.run([sys.executable, "-c", code, home], check=True)
    return time.perf_counter() - started


def timed_commands(source: Path, train: str, home: Path, scratch: Path) -> Iterator[Row]:
    """Each in seconds and in baseline epochs. The epoch is the mean of two timings, since a machine's speed drifts."""
    from benchmarks.ratios import baseline_epoch_apart

    source = copied(source, scratch / "source", 1)
    run, timed = ["run", "--source", source, "--train", train, "--home"], dict[str, Usage]()
    timed["From an empty home to the DV tables"] = dv(*run, scratch / "values", "--until", "values")
    epochs = [baseline_epoch_apart(scratch / "values")]
    whole = timed["The whole run, from an empty home"] = dv(*run, home)
    timed |= {f"… {name}": usage for name, usage in stages(home, whole).items()}
    timed["A run with nothing to do"] = dv("run", "--home", home)
    altered = shutil.copytree(home, scratch / "altered")  # the home that is kept must hold no made-up shot
    dv("run", "--home", altered)  # a copy's files are all read once
    correct_a_shot(source, altered)
    timed["One corrected match, through to the report"] = dv("run", "--home", altered)
    timed["`dv demo`"] = dv("demo", "--home", scratch / "demo")
    epochs.append(baseline_epoch_apart(home))
    yield "One baseline epoch", *(f"{seconds:.0f} s" for seconds in epochs)
    for name, usage in timed.items():
        yield *usage.row(name), f"{usage.seconds / statistics.mean(epochs):.2f} epochs"
    yield "`load().teams` in a new process", f"{statistics.median(_load_seconds(home) for _ in range(3)):.2f} s"
    yield "`dv --help`", f"{min(dv('--help').seconds for _ in range(3)):.2f} s"
    yield _drag(home)
    stats = [path.stat() for path in home.rglob("*") if path.is_file()]
    stored = sum({stat.st_ino: stat.st_size for stat in stats}.values())  # a snapshot's hard links take no space
    yield "The whole home, per match", f"{stored / 1e6 / len(list((home / 'store/matches').iterdir())):.2f} MB"

"""The commands as users run them."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks import Row
from benchmarks.scale import copied
from benchmarks.usage import Usage, dv, stages
from decision_value.files import write_json


def whole_runs(source: Path, train: str, home: Path) -> Iterator[Row]:
    run = ["run", "--source", source, "--train", train, "--home", home]
    first = dv(*run, "--until", "values")
    yield first.row("`dv run --until values` from an empty home")
    rest = dv(*run)
    whole = Usage(first.seconds + rest.seconds, first.samples + rest.samples)
    yield whole.row("The whole default run")
    yield from (usage.row(f"… {name}") for name, usage in stages(home, whole).items())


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


def daily_use(source: Path, home: Path, scratch: Path) -> Iterator[Row]:
    stats = [path.stat() for path in home.rglob("*") if path.is_file() and "downloads" not in path.parts]
    stored = sum({stat.st_ino: stat.st_size for stat in stats}.values())  # a snapshot's hard links take no space
    yield "The whole home, per match", f"{stored / 1e6 / len(list((home / 'store/matches').iterdir())):.2f} MB"
    home = shutil.copytree(home, scratch / "copy")
    yield "`dv --help`", f"{min(dv('--help').seconds for _ in range(3)):.2f} s"
    dv("run", "--source", source, "--home", home)
    yield dv("run", "--home", home).row("A run with nothing to do")
    yield dv("report", "--home", home).row("`dv report`")
    yield _drag(home)
    grown = copied(source, scratch / "grown", 2)
    seasons = json.loads((grown / "competitions.json").read_text())
    extra = grown / f"matches/{seasons[-1]['competition_id']}/{seasons[-1]['season_id']}.json"
    write_json(extra, json.loads(extra.read_text())[:1])
    write_json(grown / "competitions.json", seasons[: len(seasons) // 2])
    dv("run", "--source", grown, "--home", home, "--until", "values")
    write_json(grown / "competitions.json", [*seasons[: len(seasons) // 2], seasons[-1]])
    yield dv("run", "--home", home, "--until", "values").row("One more match, `--until values`")

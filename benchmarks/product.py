"""The commands as users run them: wall time, and the peak resident memory of all their processes together."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from decision_value.settings import parse_seasons
from decision_value.sources.decode import decode, read_limited
from decision_value.store.files import write_json
from decision_value.store.home import Home

Row = tuple[object, ...]


class Usage(NamedTuple):
    seconds: float
    samples: list[tuple[float, float]]  # when, and gigabytes

    def peak(self, start: float = 0, end: float = float("inf")) -> float:
        return max((size for when, size in self.samples if start <= when <= end + 0.5), default=0)

    def row(self, name: str) -> Row:
        return name, f"{self.seconds:.1f} s", f"{self.peak():.2f} GB"


def dv(*arguments: object) -> Usage:
    started, samples = time.perf_counter(), []
    process = psutil.Popen([sys.executable, "-m", "dv_app", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            samples.append((time.time(), sum(p.memory_info().rss for p in [process, *process.children(True)]) / 1e9))
            process.wait(0.5)
    if process.returncode:
        raise RuntimeError(f"dv {arguments[0]} failed")
    return Usage(time.perf_counter() - started, samples)


def whole_runs(source: Path, train: str, home: Path) -> Iterator[Row]:
    run = ["run", "--source", source, "--train", train, "--home", home]
    first = dv(*run, "--until", "values")
    yield first.row("`dv run --until values` from an empty home")
    rest = dv(*run)
    yield Usage(first.seconds + rest.seconds, first.samples + rest.samples).row("The whole default run")


def copied(source: Path, folder: Path, copies: int) -> Path:
    """Links to the source's matches, each copy in seasons of its own. Copy 0 keeps the real ids."""

    def read(pattern: str) -> list[dict]:
        return decode(read_limited(next(source.glob(pattern))), list[dict], pattern)

    seasons = []
    for copy in range(copies):
        for season in read("competitions.json*"):
            seasons.append(season | {"season_id": season["season_id"] + 1000 * copy})
            listing = read(f"matches/{season['competition_id']}/{season['season_id']}.json*")
            for match in listing:
                old, match["match_id"] = match["match_id"], match["match_id"] + 10**8 * copy
                for kind in ("events", "lineups", "three-sixty"):
                    (folder / kind).mkdir(parents=True, exist_ok=True)
                    path = next(source.glob(f"{kind}/{old}.json*"))
                    (folder / kind / path.name.replace(str(old), str(match["match_id"]))).symlink_to(path)
            write_json(folder / f"matches/{season['competition_id']}/{seasons[-1]['season_id']}.json", listing)
    write_json(folder / "competitions.json", seasons)
    return folder


def scaled(source: Path, train: str, copies: int, scratch: Path) -> Iterator[Row]:
    from dv_resources.instance import open_instance

    seasons = ",".join(f"{c}/{s + 1000 * copy}" for c, s in parse_seasons(train) for copy in range(copies))
    run = [
        "run",
        "--source",
        copied(source, scratch / "source", copies),
        "--train",
        seasons,
        "--home",
        scratch / "home",
        "--until",
        "values",
    ]
    usage = dv(*run)
    with open_instance(Home.at(scratch / "home")) as instance:
        for record in instance.get_run_records(ascending=True):
            yield (
                record.dagster_run.job_name,
                f"{record.end_time - record.start_time:.0f} s",
                f"{usage.peak(record.start_time, record.end_time):.2f} GB",
            )
    yield usage.row("All")
    yield dv(*run).row("Again, with nothing to do")
    lineage = subprocess.check_output(
        [sys.executable, "-m", "dv_app", "lineage", "teams", "--json", "--home", scratch / "home"]
    )
    yield "Matches in the lineage of `teams`", len(json.loads(lineage)["matches"])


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
    home = shutil.copytree(home, scratch / "copy")
    sizes = [
        path.stat().st_size
        for folder in ("store/matches", "store/models", "tables")
        for path in (home / folder).rglob("*")
        if path.is_file() and "report" not in path.parts
    ]
    yield (
        "Stored per match, with one model and its tables but not the report",
        f"{sum(sizes) / 1e6 / len(list((home / 'store/matches').iterdir())):.1f} MB",
    )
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

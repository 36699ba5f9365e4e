"""Every command that reads results, `load()` and the explorer's requests, on one home."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from benchmarks import Row
from benchmarks.usage import dv
from decision_value import load
from dv_app.explorer.server import create_app

MOMENTS = 15


def _seconds(function: Callable[[], Any]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def commands(home: Path, scratch: Path) -> Iterator[Row]:
    move = load(home).rows("moves", ["match_id", "action_id", "team_id"]).row(-1, named=True)
    team, player = ["--team", move["team_id"]], load(home).profiles.filter(rank=1)["player_id"][0]
    asked: dict[str, list[object]] = {
        "run": [],
        "seasons": [],
        "players": [],
        "players --pool": [],
        "players --player": [player],
        "players --trend --splits --player": [player],
        "players --similar-to": [player],
        "clips": [scratch / "clips.xml", *team, "--verdict", "mistake"],
        "what-if": ["--match", move["match_id"], "--action-id", move["action_id"], "--action", "pass:60,30"],
        "report": [],
        "report --match": ["latest", *team],
        "report --last": [5, *team],
        "lineage": [move["match_id"]],
        "promote": [],
        "model export": [scratch / "model.dv"],
        "clean --yes": [],
    }
    yield dv("--help").row("`dv --help`")
    for name, arguments in asked.items():
        yield dv(*name.split(), *arguments, "--home", home).row(f"`dv {name}`")
    for table in ("teams", "decisions"):
        code = f"import sys, decision_value; decision_value.load(sys.argv[1]).{table}"
        took = _seconds(partial(subprocess.run, [sys.executable, "-c", code, home], check=True))
        yield f"`load().{table}` in a new process", f"{took:.1f} s"


def explorer(home: Path) -> Iterator[Row]:
    results = load(home)
    client, times = create_app(results).test_client(), dict[str, list[float]]()

    def ask(name: str, path: str, **request: Any) -> None:
        started = time.perf_counter()
        response = client.open(path, **request)
        if response.status_code != 200:
            raise RuntimeError(f"{path}: {response.text}")
        times.setdefault(name, []).append(1000 * (time.perf_counter() - started))

    moves = results.rows("moves", ["event_id", "match_id", "known_as"]).sample(MOMENTS, seed=0)
    for event_id, match_id, name in moves.rows():
        moment = results.moment(event_id, match_id=match_id)
        moved = {"event_id": event_id, "match_id": match_id, "moment": moment.with_ball((60, 30))}
        ask("opens", "/api/home")
        ask("lists a match", "/api/decisions", query_string={"match": match_id})
        ask("searches a name", "/api/decisions", query_string={"q": name})
        ask("shows a moment", f"/api/moment/{event_id}", query_string={"match": match_id})
        ask("values an edit", "/api/values", method="POST", data=msgspec.json.encode(moved))
        ask("saves a picture", "/api/picture", method="POST", data=msgspec.json.encode(moved))
    for name, (first, *later) in times.items():
        yield f"The explorer {name}", f"median {statistics.median(later):.0f} ms", f"first {first:.0f} ms"

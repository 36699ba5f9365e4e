"""Our runs beside socceraction's on the same files."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks import Row, peer
from benchmarks.sources import correct_statsbombs, unpacked
from benchmarks.usage import Usage, dv, stages
from decision_value import load

EURO, WORLD_CUP, ENGLAND, WYSCOUTS_EURO = (55, 43), (43, 106), (364, 181150), (102, 9291)


def _seasons(*keys: tuple[int, int]) -> str:
    return ",".join(f"{competition}/{season}" for competition, season in keys)


def _beside(name: str, ours: Usage, theirs: float) -> Row:
    return *ours.row(name), f"{ours.seconds / theirs:.2f} times socceraction's"


def valuing(data: Path, folder: Path) -> Iterator[Row]:
    """Wyscout's England, with a standing model on either side."""
    source, home = unpacked(data / "wyscout-open", folder / "wyscout"), folder / "england"
    theirs = peer.seconds(peer.rates, source, ENGLAND)
    yield "socceraction reads, converts and rates 380 matches", f"{theirs:.1f} s"
    dv("model", "import", "starter", "--home", home)
    ours = dv("run", "--home", home, "--source", source, "--seasons", _seasons(ENGLAND), "--until", "values")
    yield _beside("The same matches, to the DV tables", ours, theirs)


def training(data: Path, folder: Path) -> Iterator[Row]:
    """Euro 2020 and the World Cup 2022. The peer is timed before and after, since a machine's speed drifts."""
    source, home = unpacked(data / "statsbomb", folder / "statsbomb"), folder / "tournaments"
    job = peer.trains_and_rates, source, [EURO], [WORLD_CUP]
    run = ["run", "--source", source, "--train", _seasons(EURO), "--home"]
    timings = [peer.seconds(*job)]
    values, whole = dv(*run, folder / "values", "--until", "values"), dv(*run, home)
    timings.append(peer.seconds(*job))
    yield "socceraction trains on 51 matches and rates 115", *(f"{seconds:.1f} s" for seconds in timings)
    yield _beside("The same matches, to the DV tables", values, statistics.mean(timings))
    yield _beside("The whole run", whole, statistics.mean(timings))
    yield from (usage.row(f"… {name}") for name, usage in stages(home, whole).items())

    last = load(home).matches["match_id"][-1]
    seasons = _seasons(EURO, WORLD_CUP, WYSCOUTS_EURO)
    dv("run", "--home", home, "--source", source, "--source", data / "wyscout-open", "--seasons", seasons)
    correct_statsbombs(source, last)
    yield dv("run", "--home", home).row(f"One corrected match of {len(load(home).matches)}, through to the report")

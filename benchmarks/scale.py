"""The same run on a source and on many copies of it, stage by stage."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import Row
from benchmarks.usage import Usage, dv, stages
from decision_value.files import write_json
from decision_value.json_files import decode, read_limited
from decision_value.settings import parse_seasons
from decision_value.store.home import Home
from decision_value.store.lineage import trace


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


def _measure(source: Path, train: str, copies: int, folder: Path) -> tuple[dict[str, Usage], int]:
    """Each stage's usage, and the number of matches behind the team table."""
    seasons = ",".join(f"{c}/{s + 1000 * copy}" for c, s in parse_seasons(train) for copy in range(copies))
    home, source = folder / "home", copied(source, folder / "source", copies)
    run = ["run", "--source", source, "--train", seasons, "--home", home, "--until", "values"]
    usage = dv(*run)
    measured = stages(home, usage) | {"All": usage, "Again, with nothing to do": dv(*run)}
    return measured, len(trace(Home.at(home), "teams")["matches"])


def scaled(source: Path, train: str, copies: int, scratch: Path) -> Iterator[Row]:
    (small, few), (large, many) = (_measure(source, train, n, scratch / name) for name, n in (("a", 1), ("b", copies)))
    yield "Stage", f"{few:,} matches", f"{many:,} matches", "Ratio", "Of that, CPU: main process; workers"
    for name, usage in large.items():
        first, last = usage.samples[0], usage.samples[-1]
        yield (
            name,
            *(f"{part.seconds:,.0f} s, {part.peak:.1f} GB" for part in (small[name], usage)),
            f"{usage.seconds / small[name].seconds:.1f}",
            f"{last.main_cpu - first.main_cpu:,.0f} s; {last.worker_cpu - first.worker_cpu:,.0f} s",
        )

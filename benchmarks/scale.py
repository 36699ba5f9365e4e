"""The whole run on copies of a source, stage by stage."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import Row
from benchmarks.usage import dv, stages
from decision_value import load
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


def correct_a_shot(source: Path, home: Path) -> None:
    """In the home's last match. The source is made of links, so the link goes and the real file stays as it is."""
    match_id = load(home).matches["match_id"][-1]
    path = next(source.glob(f"events/{match_id}.json*"))
    events = json.loads(read_limited(path))
    next(event for event in events if "shot" in event)["shot"]["statsbomb_xg"] = 0.5
    path.unlink()
    (source / f"events/{match_id}.json.gz").write_bytes(gzip.compress(json.dumps(events).encode()))


def scaled(source: Path, train: str, copies: int, folder: Path) -> Iterator[Row]:
    seasons = ",".join(f"{c}/{s + 1000 * copy}" for c, s in parse_seasons(train) for copy in range(copies))
    home, source = folder / "home", copied(source, folder / "source", copies)
    run = ["run", "--source", source, "--train", seasons, "--home", home]
    whole = dv(*run)
    yield whole.row(f"{len(trace(Home.at(home), 'teams')['matches']):,} matches, the whole run")
    yield from (usage.row(f"… {name}") for name, usage in stages(home, whole).items())
    yield dv(*run).row("Again, with nothing to do")
    correct_a_shot(source, home)
    yield dv(*run).row("One corrected match, through to the report")

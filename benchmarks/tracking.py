"""Tracking: derived speeds beside measured ones, a full match's cost, and values beside those from 360 frames."""

import bz2
import gzip
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import Row
from benchmarks.graders import against_graders
from benchmarks.usage import dv
from decision_value import pitch
from decision_value.football.actions import IS_OPEN_PLAY
from decision_value.football.scenes import Scenes
from decision_value.football.tracking import Tracking
from decision_value.football.velocities import with_velocities
from decision_value.results import Results

EVERY = 2  # of the DFL's frames, which leaves about as many as are kept of any tracking
RATE = 25


def speeds(folder: Path) -> Iterator[Row]:
    """At each of the DFL's actions, for all 22 players."""
    frames = (
        pl.read_parquet(folder / "frames.parquet").filter(~pl.col("is_ball")).sort("frame_id", "team_id", "player_id")
    )
    rows = frames.select("time_seconds", "x", "y", "speed").to_numpy().reshape(-1, 22, 4)[::EVERY]
    seconds, players, measured, unused = rows[:, 0, 0], rows[..., 1:3], rows[..., 3], np.zeros(22)
    tracking = Tracking(np.ones(len(rows)), seconds, players[:, 0], players, unused, unused, unused)
    at = tracking.nearest(pl.read_parquet(folder / "actions.parquet")["time_seconds"].to_numpy())
    derived = np.abs(pitch.length_of(tracking.velocities(at)) - measured[at])
    yield f"Speeds from tracked places, at {len(at)} actions", f"{np.nanmean(derived):.2f} m/s off"
    # The 360 estimator sees the same moments as anonymous frames, always from one side.
    anonymous = Scenes.of(np.full((len(at), 2), -1000), players[at, :11], players[at, 11:])
    found = with_velocities(anonymous, np.ones(len(at)), seconds[at], np.zeros(len(at)))
    estimated = np.concatenate([found.mate_velocities[:, :11], found.opponent_velocities[:, :11]], axis=1)
    errors = np.abs(pitch.length_of(estimated) - measured[at])
    yield "The 360 estimator there", f"{np.nanmean(errors):.2f} m/s off", f"{np.isfinite(errors).mean():.0%} estimated"


def _at_full_rate(sparse: Path, full: Path) -> int:
    """PFF's one frame per event, each held until the next, as a file of the real size."""
    frames, count = [json.loads(line) for line in bz2.decompress(sparse.read_bytes()).splitlines()], 0
    with gzip.open(full, "wt", compresslevel=1) as file:
        for frame, following in zip(frames, [*frames[1:], frames[-1]], strict=True):
            places = json.dumps({key: frame[key] for key in frame if key not in ("frameNum", "periodElapsedTime")})[1:]
            for seconds in np.arange(frame["periodElapsedTime"], following["periodElapsedTime"], 1 / RATE):
                count += 1
                file.write(f'{{"frameNum":{count},"periodElapsedTime":{seconds:.2f},{places}\n')
    return count


def full_match(data: Path, model: Path, scratch: Path, match_id: int = 3857260) -> Iterator[Row]:
    """`dv run` on one match with tracking at 25 Hz, by an exported model."""
    tracked = shutil.copytree(data / f"tracking/{match_id}", scratch / "tracking", copy_function=shutil.copyfile)
    tracked.chmod(0o755)
    count = _at_full_rate(tracked / "tracking.jsonl.bz2", tracked / "full.jsonl.gz")
    names = 'meta_data = "metadata.json", roster_meta_data = "rosters.json", raw_data = "full.jsonl.gz"'
    (tracked / "matches.toml").write_text(f'[[match]]\nid = {match_id}\ntracking = {{ provider = "pff", {names} }}\n')
    (scratch / "events").mkdir()
    for kind in ("events", "lineups"):
        shutil.copyfile(data / f"statsbomb/{kind}/{match_id}.json.gz", scratch / f"events/{match_id}-{kind}.json.gz")
    home = ["--home", scratch / "home"]
    dv("model", "import", model, *home)
    usage = dv("run", "--source", scratch / "events", "--source", tracked, "--until", "values", "--workers", 1, *home)
    coverage = Results.open(scratch / "home").matches["tracking_coverage"][0]
    yield *usage.row(f"One match of {count:,} frames, to the tables"), f"{coverage:.0%} of decisions tracked"


def beside_frames(tracked: Results, framed: Results, grades: pl.DataFrame) -> Iterator[Row]:
    """Two homes with the same model, on the decisions that one saw by tracking and the other by a 360 frame."""
    with_tracking = tracked.matches.filter(pl.col("tracking_coverage") > 0)
    passes = tracked.decisions.join(with_tracking, on="match_id", how="semi").filter(IS_OPEN_PLAY, type="pass")
    for name, time in (("normal", pl.col("period") <= 2), ("extra", pl.col("period") > 2)):
        share = (passes.filter(time)["view"] == "tracking").mean()
        yield f"Open-play passes with the view tracking, {name} time", f"{share:.1%} of {len(passes.filter(time)):,}"
    keys = ["match_id", "action_id"]
    both = tracked.decisions.filter(IS_OPEN_PLAY, view="tracking").join(framed.decisions.filter(view="360"), on=keys)
    yield f"dv by tracking and by 360, {len(both):,} decisions: r", both.select(pl.corr("dv", "dv_right")).item()
    for name, results in (("tracking", tracked), ("360", framed)):
        rows = results.decisions.join(both, on=keys, how="semi")
        on_the_way = rows.filter(pl.col("type").is_in(["pass", "carry", "take_on"]))
        yield name, "Mean dv; r with net_xg", rows["dv"].mean(), on_the_way.select(pl.corr("dv", "net_xg")).item()
        yield name, "Mean advantage per 100 decisions", 100 * rows.select(pl.mean("advantage")).item()
        if "passes" in results.table_names:
            yield (
                name,
                "Selection log-loss",
                -results.passes.join(both, on=keys, how="semi")["selection_log_prob"].mean(),
            )
        yield from ((name, *row) for row in against_graders(rows, grades))

"""Our speed over the baseline's, on the same matches in the same process."""

import gzip
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import Row, baseline, stock
from benchmarks.homes import open_workspace
from benchmarks.training import timed_epochs, updates_per_second
from decision_value.critic.replay_buffer import Transitions
from decision_value.football import rasters
from decision_value.football.actions import IS_SEEN
from decision_value.pipeline.engine import run_step
from decision_value.pipeline.steps import matches
from decision_value.pipeline.steps.rewards import rewards
from decision_value.pipeline.workspace import Workspace
from decision_value.store.catalogue import refresh_catalogue, write_catalogue
from decision_value.store.home import Home

MATCHES = 6


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def _unpacked(source: Path, folder: Path, match_ids: list[int]) -> Path:
    """socceraction reads plain JSON only, so both sides get that."""
    paths = [
        *source.glob("competitions.*"),
        *source.glob("matches/*/*"),
        *(p for i in match_ids for p in source.glob(f"*/{i}.*")),
    ]
    for path in paths:
        target = folder / str(path.relative_to(source)).removesuffix(".gz")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    return folder


def _prepare(work: Workspace) -> None:
    for step in (
        matches.raw_match,
        matches.spadl_actions,
        matches.freeze_frames,
        matches.episodes,
        matches.pcm_rasters,
    ):
        run_step(step, work)


def preparation(source: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Home.at(Path(scratch) / "home").create()
        chosen = list(refresh_catalogue(home, [str(source)]).matches.values())[-MATCHES - 1 :]
        plain = _unpacked(source, Path(scratch) / "plain", [match.fixture.match_id for match in chosen])
        write_catalogue(home, refresh_catalogue(home, [str(plain)]))
        figures = []
        for fixture in (match.fixture for match in chosen):
            work = Workspace(home, match_id=fixture.match_id)
            prepared = (
                timed(_prepare, work)[0],
                timed(baseline.prepare, plain, fixture.match_id, fixture.home_team_id)[0],
            )
            scenes = matches.read_scenes(work)
            scenes = scenes[scenes.seen]
            players = [
                [side[~np.isnan(side[:, 0])] for side in sides]
                for sides in zip(scenes.ball[:, None], scenes.mates, scenes.opponents, strict=True)
            ]
            (ours, images), (theirs, expected) = (
                timed(rasters.rasterise, scenes),
                timed(lambda players=players: np.stack([baseline.image(*p) for p in players])),
            )
            figures.append((*prepared, ours, theirs, np.abs(images[:, 3] / 255 - expected[:, 3] / 255).mean()))
    ours, theirs, our_rasters, their_rasters, difference = np.mean(
        figures[1:], axis=0
    ).tolist()  # the first pays for imports
    yield "Preparing a match, one core", f"{ours:.2f} s", f"baseline {theirs:.2f} s", f"{theirs / ours:.1f} times"
    yield (
        "Its rasters",
        f"{our_rasters:.2f} s",
        f"baseline {their_rasters:.2f} s",
        f"{their_rasters / our_rasters:.1f} times",
    )
    yield "Mean absolute difference in pitch control", difference


def baseline_training(home: Path, batch_size: int, updates: int = 5) -> float:
    match = next(m for m in open_workspace(home).each() if m.metadata(matches.freeze_frames)["frame_coverage"])
    table = match.table(rewards).filter(IS_SEEN)
    images = rasters.rasterise(matches.read_scenes(match, table))
    update = stock.stock_updates(images, Transitions.of(table), "cpu", batch_size)
    update(1)
    return updates * batch_size / timed(update, updates)[0]


def baseline_epoch(home: Path) -> float:
    """Seconds for stock d3rlpy IQL to go once through the images of the training and validation matches."""
    work = open_workspace(home)
    images = sum(len(match.table(rewards).filter(IS_SEEN)) for match in work.each(work.manifest.seen))
    return images / baseline_training(home, work.settings.batch_size, updates=10)


def baseline_epoch_apart(home: Path) -> float:
    """In a process of its own, whose threads and memory end with it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(baseline_epoch, home).result()


def training(home: Path) -> Iterator[Row]:
    work = open_workspace(home)
    settings = work.settings
    ours = settings.batch_size * updates_per_second(timed_epochs(home, helper_steps=10, max_steps=1500))
    theirs = baseline_training(home, settings.batch_size)
    yield (
        f"Training, samples per second at batch {settings.batch_size}",
        f"{ours:,.0f}",
        f"baseline {theirs:.0f}",
        f"{ours / theirs:.0f} times",
    )

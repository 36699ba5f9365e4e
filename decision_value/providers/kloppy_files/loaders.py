"""kloppy's loaders, and the only arguments that a matches.toml may hand them."""

import importlib
import logging
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from decision_value import deferred, pitch
from decision_value.errors import BadFileError, DecisionValueError
from decision_value.files import fingerprint
from decision_value.pitch import Array
from decision_value.providers.base import Feed
from decision_value.providers.kloppy_files.thinning import KEPT_RATE, Thinning, by_clock, every_fifth_frame
from decision_value.providers.kloppy_files.unpacking import EVENT_BYTES, TRACKING_BYTES, unpack


class Loader(NamedTuple):
    """A function of kloppy's, its arguments that are files, and those among them that may be left out."""

    function: str
    files: tuple[str, ...]
    optional: tuple[str, ...] = ()
    frame_rate: int = 25  # of its tracking, once it is thinned
    thinning: Thinning | None = None  # of the last of its `files`


EVENT_LOADERS = {
    "opta": Loader("opta.load", ("f7_data", "f24_data")),
    "statsperform": Loader("statsperform.load_event", ("ma1_data", "ma3_data")),
    "sportec": Loader("sportec.load_event", ("event_data", "meta_data")),
    "wyscout": Loader("wyscout.load", ("event_data",)),
    "statsbomb": Loader("statsbomb.load", ("event_data",), ("lineup_data", "three_sixty_data")),
    "datafactory": Loader("datafactory.load", ("event_data",)),
    "impect": Loader("impect.load", ("event_data", "lineup_data"), ("squads_data", "players_data")),
    "metrica": Loader("metrica.load_event", ("event_data", "meta_data")),
}
TRACKING_LOADERS = {
    "pff": [
        Loader(
            "pff.load_tracking",
            ("meta_data", "roster_meta_data", "raw_data"),
            (),
            KEPT_RATE,
            by_clock(rb'"periodElapsedTime":\s*'),
        )
    ],
    "secondspectrum": [
        Loader(
            "secondspectrum.load",
            ("meta_data", "raw_data"),
            ("additional_meta_data",),
            KEPT_RATE,
            by_clock(rb'"gameClock":\s*'),
        )
    ],
    "skillcorner": [Loader("skillcorner.load", ("meta_data", "raw_data"), frame_rate=10)],
    "sportec": [Loader("sportec.load_tracking", ("meta_data", "raw_data"), (), KEPT_RATE, every_fifth_frame)],
    "statsperform": [
        Loader("statsperform.load_tracking", ("ma1_data", "ma25_data"), (), KEPT_RATE, by_clock(rb"^\d+;", 1000))
    ],
    "tracab": [Loader("tracab.load", ("meta_data", "raw_data"))],
    "signality": [Loader("signality.load", ("meta_data", "raw_data_feeds", "venue_information"))],
    "hawkeye": [Loader("hawkeye.load", ("ball_feeds", "player_centroid_feeds"), ("meta_data",), frame_rate=50)],
    "metrica": [
        Loader("metrica.load_tracking_csv", ("home_data", "away_data")),
        Loader("metrica.load_tracking_epts", ("meta_data", "raw_data")),
    ],
}
# The arguments that take several files, or a folder; and what the names of a folder's files hold.
_FEEDS = {"raw_data_feeds": r"raw|p\d", "ball_feeds": "samples.ball", "player_centroid_feeds": "samples.centroids"}
LONGEST_NAME = 255  # bytes
MOST_FEEDS = 1000  # files of one argument; Hawk-Eye has one for each minute
# The arguments that are no files. Places are converted here, so `coordinates` is not among them.
_OPTIONS = (
    "pitch_length",
    "pitch_width",
    "data_version",
    "tracking_system",
    "file_format",
    "sample_rate",
    "limit",
    "only_alive",
    "include_empty_frames",
)


def loader_of(feed: Feed, kind: str) -> Loader:
    """The loader for "events" or "tracking". Raises ValueError for a provider or an argument that it does not know."""
    known = TRACKING_LOADERS if kind == "tracking" else {name: [loader] for name, loader in EVENT_LOADERS.items()}
    if feed.provider not in known:
        raise ValueError(f"there is no {kind} provider {feed.provider!r}. There are: {', '.join(sorted(known))}")
    loader = next((option for option in known[feed.provider] if set(option.files) <= set(feed.arguments)), None)
    if loader is None:
        raise ValueError(f"{feed.provider}'s {kind} need {', '.join(known[feed.provider][0].files)}")
    if unknown := set(feed.arguments) - {*loader.files, *loader.optional, *_OPTIONS}:
        raise ValueError(f"{feed.provider}'s {kind} take no argument {min(unknown)!r}")
    return loader


def _inside(folder: Path, name: object) -> Path:
    """The file of that name, in any letter case. It must lie in the folder, also when links are followed."""
    if not isinstance(name, str) or "://" in name or "\0" in name or len(name.encode()) > LONGEST_NAME:
        raise ValueError(f"{name!r} is not the name of a file in the folder")
    path = folder / name.replace("\\", "/")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name!r} lies outside the folder")
    if not path.exists() and path.parent.is_dir():
        for other in path.parent.iterdir():
            if other.name.lower() == path.name.lower() and other.exists():
                return _inside(folder, str(other.relative_to(folder)))
    return path


def _in_order(path: Path) -> list[str]:
    """Sorts minute 9 before minute 10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path).lower())]


def _feeds_in(folder: Path, root: Path, pattern: str) -> list[Path]:
    found = (path for path in folder.rglob("[!.]*") if re.search(pattern, path.name.lower()) and path.is_file())
    return [_inside(root, str(path.relative_to(root))) for path in sorted(found, key=_in_order)]


def paths_of(feed: Feed, kind: str) -> dict[str, list[Path]]:
    """The feed's files by argument. Raises ValueError for anything that is not a file inside its folder."""
    loader, root, paths = loader_of(feed, kind), Path(feed.folder), {}
    for argument in (name for name in (*loader.files, *loader.optional) if name in feed.arguments):
        names, most = feed.arguments[argument], MOST_FEEDS if argument in _FEEDS else 1
        found = [_inside(root, name) for name in (names if isinstance(names, list) else [names])]
        if argument in _FEEDS:
            found = [
                p for path in found for p in (_feeds_in(path, root, _FEEDS[argument]) if path.is_dir() else [path])
            ]
        if not 1 <= len(found) <= most:
            raise ValueError(f"{argument} names {len(found)} files, and takes {'one' if most == 1 else f'1 to {most}'}")
        paths[argument] = found
    return paths


def checked_paths(feed: Feed, kind: str) -> dict[str, list[Path]]:
    try:
        return paths_of(feed, kind)
    except ValueError as error:
        raise BadFileError(f"{Path(feed.folder) / 'matches.toml'}: {error}") from None


class Copies(NamedTuple):
    """Our own checked and unpacked copies of a feed's files, by argument; and the files' names and checksum."""

    paths: dict[str, list[Path]]
    name: str
    sha256: str


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """kloppy meets a damaged file with whatever error its parser trips on."""
    logging.getLogger("kloppy").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (DecisionValueError, MemoryError):
        raise
    except Exception as error:
        raise BadFileError(
            f"{name}: cannot be read as that provider's format ({type(error).__name__}: {str(error)[:200]})"
        ) from None


@contextmanager
def copied(feed: Feed, kind: str) -> Iterator[Copies]:
    paths, loader = checked_paths(feed, kind), loader_of(feed, kind)
    limit = TRACKING_BYTES if kind == "tracking" else EVENT_BYTES
    thinning = None if "sample_rate" in feed.arguments else loader.thinning
    copies: dict[str, list[Path]] = {argument: [] for argument in paths}
    checksums: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        for argument, path in ((argument, path) for argument, group in paths.items() for path in group):
            ending = re.search(r"\.(jsonl?|xml|dat)(?=$|\.\w+$)", path.name.lower())  # some readers go by it
            copies[argument].append(copy := Path(folder, f"{len(checksums)}{ending[0] if ending else ''}"))
            checksums.append(unpack(path, copy, limit, thinning if argument == loader.files[-1] else None))
        names = (str(path) for group in paths.values() for path in (group if len(group) <= 2 else [group[0].parent]))
        yield Copies(copies, ", ".join(dict.fromkeys(names)), fingerprint(checksums))


def load(feed: Feed, kind: str, copies: Copies, **more: Any) -> Any:
    """kloppy's dataset. It would take a user's text for an address or for the data, so it only ever sees our copies."""
    loader = loader_of(feed, kind)
    arguments = {"sample_rate": KEPT_RATE / loader.frame_rate} if kind == "tracking" else {}
    arguments |= {name: value for name, value in feed.arguments.items() if name in _OPTIONS} | more
    with ExitStack() as stack, blaming(copies.name):
        given: dict[str, Any] = {}
        for argument, paths in copies.paths.items():
            if argument in _FEEDS:  # it would read an open file in a list line by line
                given[argument] = paths
            else:  # and it tells the format of Hawk-Eye's `meta_data` by the name
                given[argument] = paths[0] if feed.provider == "hawkeye" else stack.enter_context(paths[0].open("rb"))
        module, function = loader.function.split(".")
        return getattr(importlib.import_module(f"kloppy.{module}"), function)(**given, **arguments)


def to_metres(dataset: Any, xy: Array) -> Array:
    """A dataset's places on our pitch, with y = 0 at the bottom. kloppy maps between the markings point by point, so
    its map is sampled along each axis and applied to all places at once."""
    system, metres = dataset.metadata.coordinate_system, []
    size = system.pitch_dimensions
    for axis, extent in enumerate((size.x_dim, size.y_dim)):
        span = extent.max - extent.min
        samples = np.concatenate([[-1000], np.linspace(-0.1, 1.1, 241), [1000]]) * span + extent.min
        points = (size.to_metric_base(deferred.Point(value, value), pitch.LENGTH, pitch.WIDTH) for value in samples)
        metres.append(np.interp(xy[..., axis], samples, [(point.x, point.y)[axis] for point in points]))
    if system.vertical_orientation is deferred.VerticalOrientation.TOP_TO_BOTTOM:
        metres[1] = pitch.WIDTH - metres[1]
    return np.stack(metres, axis=-1)

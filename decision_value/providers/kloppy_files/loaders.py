"""kloppy's loaders, and the only arguments that a matches.toml may hand them."""

import importlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from decision_value import pitch
from decision_value.errors import BadFileError, DecisionValueError
from decision_value.files import fingerprint
from decision_value.pitch import Array
from decision_value.providers.base import Feed
from decision_value.providers.kloppy_files.unpacking import EVENT_BYTES, KEPT_RATE, TRACKING_BYTES, unpacked


class Loader(NamedTuple):
    """A function of kloppy's, its arguments that are files, and those among them that may be left out."""

    function: str
    files: tuple[str, ...]
    optional: tuple[str, ...] = ()
    frame_rate: int = 25  # of its tracking, as a rule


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
    "pff": [Loader("pff.load_tracking", ("meta_data", "roster_meta_data", "raw_data"), frame_rate=KEPT_RATE)],
    "secondspectrum": [Loader("secondspectrum.load", ("meta_data", "raw_data"), ("additional_meta_data",))],
    "skillcorner": [Loader("skillcorner.load", ("meta_data", "raw_data"), frame_rate=10)],
    "sportec": [Loader("sportec.load_tracking", ("meta_data", "raw_data"))],
    "statsperform": [Loader("statsperform.load_tracking", ("ma1_data", "ma25_data"))],
    "tracab": [Loader("tracab.load", ("meta_data", "raw_data"))],
    "signality": [Loader("signality.load", ("meta_data", "raw_data_feeds", "venue_information"))],
    "hawkeye": [Loader("hawkeye.load", ("ball_feeds", "player_centroid_feeds"), ("meta_data",), frame_rate=50)],
    "metrica": [
        Loader("metrica.load_tracking_csv", ("home_data", "away_data")),
        Loader("metrica.load_tracking_epts", ("meta_data", "raw_data")),
    ],
}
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
    if not isinstance(name, str) or "://" in name or "\0" in name:
        raise ValueError(f"{name!r} is not the name of a file in the folder")
    path = folder / name.replace("\\", "/")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name!r} lies outside the folder")
    if not path.exists() and path.parent.is_dir():
        for other in path.parent.iterdir():
            if other.name.lower() == path.name.lower() and other.exists():
                return _inside(folder, str(other.relative_to(folder)))
    return path


def paths_of(feed: Feed, kind: str) -> dict[str, list[Path]]:
    """The feed's files by argument. Raises ValueError for anything that is not a file inside its folder."""
    loader, paths = loader_of(feed, kind), {}
    for argument in (*loader.files, *loader.optional):
        if (names := feed.arguments.get(argument)) is not None:
            paths[argument] = [
                _inside(Path(feed.folder), name) for name in (names if isinstance(names, list) else [names])
            ]
    return paths


def checked_paths(feed: Feed, kind: str) -> dict[str, list[Path]]:
    try:
        return paths_of(feed, kind)
    except ValueError as error:
        raise BadFileError(f"{Path(feed.folder) / 'matches.toml'}: {error}") from None


class Loaded(NamedTuple):
    """kloppy's dataset, and the files that it was read from."""

    dataset: Any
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
        raise BadFileError(f"{name}: kloppy cannot read it ({type(error).__name__}: {str(error)[:200]})") from None


def load(feed: Feed, kind: str) -> Loaded:
    """kloppy would take a string for an address or for the data itself, so it is only ever handed open files."""
    paths, loader = checked_paths(feed, kind), loader_of(feed, kind)
    arguments = {name: value for name, value in feed.arguments.items() if name in _OPTIONS}
    if kind == "tracking":
        arguments = {"sample_rate": KEPT_RATE / loader.frame_rate} | arguments
    names = ", ".join(str(path) for group in paths.values() for path in group)
    checksums: list[str] = []
    with ExitStack() as stack:
        for argument, group in paths.items():
            limit = TRACKING_BYTES if kind == "tracking" else EVENT_BYTES
            thin = (feed.provider, argument) == ("pff", "raw_data")
            opened, sums = zip(*(stack.enter_context(unpacked(path, limit, thin)) for path in group), strict=True)
            arguments[argument] = list(opened) if argument.endswith("_feeds") else opened[0]
            checksums += sums
        module, function = loader.function.split(".")
        with blaming(names):
            dataset = getattr(importlib.import_module(f"kloppy.{module}"), function)(**arguments)
    return Loaded(dataset, names, fingerprint(checksums))


def to_metres(dataset: Any, xy: Array) -> Array:
    """A dataset's places on our pitch, with y = 0 at the bottom. kloppy maps between the markings point by point, so
    its map is sampled along each axis and applied to all places at once."""
    from kloppy.domain import Point, VerticalOrientation

    system, metres = dataset.metadata.coordinate_system, []
    size = system.pitch_dimensions
    for axis, extent in enumerate((size.x_dim, size.y_dim)):
        span = extent.max - extent.min
        samples = np.concatenate([[-1000], np.linspace(-0.1, 1.1, 241), [1000]]) * span + extent.min
        points = (size.to_metric_base(Point(value, value), pitch.LENGTH, pitch.WIDTH) for value in samples)
        metres.append(np.interp(xy[..., axis], samples, [(point.x, point.y)[axis] for point in points]))
    if system.vertical_orientation is VerticalOrientation.TOP_TO_BOTTOM:
        metres[1] = pitch.WIDTH - metres[1]
    return np.stack(metres, axis=-1)

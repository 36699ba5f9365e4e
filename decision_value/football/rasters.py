"""The thesis's observation (section 4.1.2.3): actor, team-mates, opponents and pitch control as a 105 × 68 image."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decision_value import files, pitch
from decision_value.football.scenes import Scenes, rows_of_actions
from decision_value.pitch import Array

CHANNELS = ("actor", "mates", "opponents", "pitch_control")
SHAPE = (len(CHANNELS), pitch.LENGTH, pitch.WIDTH)
CONTROL = 3  # the channel of pitch control
BLUR_SIGMA = 2.0  # metres
_BLUR = cv2.getGaussianKernel(13, BLUR_SIGMA, cv2.CV_32F)
_CHUNK = 16  # frames at a time, so that the distance fields stay in the processor's cache
_XS = np.arange(pitch.LENGTH, dtype=np.float32) + 0.5
_YS = np.arange(pitch.WIDTH, dtype=np.float32) + 0.5


def _nearest_squared(players: Array) -> Array:
    """(N, 105, 68) squared distance from each cell's centre to the nearest of (N, P, 2) players."""
    players = np.nan_to_num(players[:, ~np.isnan(players[..., 0]).all(axis=0)], nan=1e4)
    # (x - px)² + (y - py)² as one matrix product per player, which is far quicker than a broadcast sum.
    along = np.ones((*players.shape[:2], pitch.LENGTH, 2), dtype=np.float32)
    across = np.ones((*players.shape[:2], 2, pitch.WIDTH), dtype=np.float32)
    along[..., 0] = (_XS - players[..., :1]) ** 2
    across[..., 1, :] = (_YS - players[..., 1:]) ** 2
    nearest = np.full((len(players), *SHAPE[1:]), 2e8, dtype=np.float32)
    for slot in range(players.shape[1]):
        np.minimum(nearest, along[:, slot] @ across[:, slot], out=nearest)
    return nearest


def voronoi_control(scenes: Scenes) -> Array:
    """(N, 105, 68) uint8: 255 where the nearest visible player is the actor or a team-mate, 0 where an opponent."""
    ours = _nearest_squared(np.concatenate([scenes.ball[:, None], scenes.mates], axis=1))
    theirs = _nearest_squared(scenes.opponents)
    return (ours < theirs) * np.uint8(127) + (ours <= theirs) * np.uint8(128)


def rasterise(scenes: Scenes) -> Array:
    """(N, 4, 105, 68) uint8 images, 255 standing for 1."""
    images = np.zeros((len(scenes), *SHAPE), dtype=np.uint8)
    for channel, players in enumerate((scenes.ball[:, None], scenes.mates, scenes.opponents)):
        frame, slot = np.nonzero(~np.isnan(players[..., 0]))
        images[(frame, channel, *pitch.cell_of(players[frame, slot]))] = 255
    for start in range(0, len(scenes), _CHUNK):
        for row, control in enumerate(voronoi_control(scenes[start : start + _CHUNK]), start):
            cv2.sepFilter2D(control, -1, _BLUR, _BLUR, dst=images[row, CONTROL], borderType=cv2.BORDER_REPLICATE)
    return images


def control_at(control: Array, places: Array) -> Array:
    """PC(s, a) of Equation 4.2, 0 to 1: each of (N, 105, 68) control channels at its own place."""
    return control[(np.arange(len(control)), *pitch.cell_of(places))] / 255


def shard_bytes(action_ids: Array, images: Array) -> bytes:
    """Images as zstd-compressed Parquet, a row of raw bytes each. Pitch control packs better in its own column."""
    columns = {"action_id": pa.array(action_ids)}
    for name, part in (("players", images[:, :CONTROL]), ("control", images[:, CONTROL])):
        data, size = pa.py_buffer(np.ascontiguousarray(part)), math.prod(part.shape[1:])
        columns[name] = pa.FixedSizeBinaryArray.from_buffers(pa.binary(size), len(part), [None, data])
    buffer = io.BytesIO()
    pq.write_table(
        pa.table(columns),
        buffer,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        compression_level=3,
        data_page_size=2**23,
        write_batch_size=32,
    )
    return buffer.getvalue()


def _channels(path: Path, name: str) -> Array:
    with path.open("rb") as file:
        column = pq.ParquetFile(file).read([name], use_threads=False)[name].combine_chunks()
    data = np.frombuffer(column.buffers()[1] or b"", dtype=np.uint8, count=len(column) * column.type.byte_width)
    return data.reshape(len(column), column.type.byte_width // pitch.CELLS, *SHAPE[1:])


def _rows(path: Path, action_ids: Array) -> Array:
    return rows_of_actions(files.read_table(path, ["action_id"])["action_id"].to_numpy(), action_ids)


def read_control(path: Path, action_ids: Array) -> Array:
    """(N, 105, 68) pitch control at these actions."""
    return _channels(path, "control")[_rows(path, action_ids), 0]


def read_shard(path: Path, action_ids: Array | None = None) -> Array:
    """(N, 4, 105, 68) images of these actions, or all that the shard holds."""
    images = np.concatenate([_channels(path, "players"), _channels(path, "control")], axis=1)
    return images if action_ids is None else images[_rows(path, action_ids)]

"""The thesis's observation (section 4.1.2.3): actor, team-mates, opponents and pitch control as a 105 × 68 image."""

import io
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decision_value import pitch
from decision_value.football.scenes import Scenes, rows_of_actions
from decision_value.pitch import Array

CHANNELS = ("actor", "mates", "opponents", "pitch_control")
SHAPE = (len(CHANNELS), pitch.LENGTH, pitch.WIDTH)
CONTROL = 3  # the channel of pitch control
BLUR_SIGMA = 2.0  # metres
_BLUR = cv2.getGaussianKernel(13, BLUR_SIGMA, cv2.CV_32F)
_CHUNK = 16  # frames at a time, so that the distance fields stay in the processor's cache
_ROW_GROUP = 2048  # images in memory at a time, while a shard is written
_XS = np.arange(pitch.LENGTH, dtype=np.float32) + 0.5
_YS = np.arange(pitch.WIDTH, dtype=np.float32) + 0.5


def _nearest_squared(players: Array, xs: Array, ys: Array) -> Array:
    """(N, X, Y) squared distance from each point of a grid to the nearest of (N, P, 2) players."""
    players = np.nan_to_num(players[:, ~np.isnan(players[..., 0]).all(axis=0)], nan=1e4)
    # (x - px)² + (y - py)² as one matrix product per player, which is far quicker than a broadcast sum.
    along = np.ones((*players.shape[:2], xs.shape[-1], 2), dtype=np.float32)
    across = np.ones((*players.shape[:2], 2, ys.shape[-1]), dtype=np.float32)
    along[..., 0] = (xs - players[..., :1]) ** 2
    across[..., 1, :] = (ys - players[..., 1:]) ** 2
    nearest = np.full((len(players), xs.shape[-1], ys.shape[-1]), 2e8, dtype=np.float32)
    for slot in range(players.shape[1]):
        np.minimum(nearest, along[:, slot] @ across[:, slot], out=nearest)
    return nearest


def _control(scenes: Scenes, xs: Array, ys: Array) -> Array:
    ours = _nearest_squared(np.concatenate([scenes.ball[:, None], scenes.mates], axis=1), xs, ys)
    theirs = _nearest_squared(scenes.opponents, xs, ys)
    return (ours < theirs) * np.uint8(127) + (ours <= theirs) * np.uint8(128)  # 255, or 128 for a tie


def voronoi_control(scenes: Scenes) -> Array:
    """(N, 105, 68) uint8: 255 where the nearest visible player is the actor or a team-mate, 0 where an opponent."""
    return _control(scenes, _XS, _YS)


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


def control_at(scenes: Scenes, places: Array) -> Array:
    """PC(s, a) of Equation 4.2, 0 to 1: each scene's pitch control at its own place, from the cells about that."""
    reach = np.arange(len(_BLUR)) - len(_BLUR) // 2
    x, y = pitch.cell_of(places)
    xs, ys = _XS.take(x[:, None] + reach, mode="clip"), _YS.take(y[:, None] + reach, mode="clip")
    return (_control(scenes, xs[:, None], ys[:, None]) @ _BLUR[:, 0] @ _BLUR[:, 0]).round().astype(float) / 255


def shard_bytes(scenes: Scenes) -> bytes:
    """Images as zstd-compressed Parquet, a row of raw bytes each. Pitch control packs better in its own column."""
    buffer, sizes = io.BytesIO(), {"players": CONTROL * pitch.CELLS, "control": pitch.CELLS}
    schema = pa.schema({"action_id": pa.int64(), **{name: pa.binary(size) for name, size in sizes.items()}})
    options = {"use_dictionary": False, "write_statistics": False, "data_page_size": 2**23, "write_batch_size": 32}
    with pq.ParquetWriter(buffer, schema, compression="zstd", compression_level=3, **options) as writer:
        for start in range(0, len(scenes), _ROW_GROUP):
            part = scenes[start : start + _ROW_GROUP]
            images, columns = rasterise(part), [pa.array(part.action_id)]
            for name, channels in (("players", images[:, :CONTROL]), ("control", images[:, CONTROL])):
                data = pa.py_buffer(np.ascontiguousarray(channels))
                columns.append(pa.FixedSizeBinaryArray.from_buffers(pa.binary(sizes[name]), len(part), [None, data]))
            writer.write_table(pa.table(columns, schema=schema))
    return buffer.getvalue()


def _channels(column: pa.Array) -> Array:
    size = column.type.byte_width
    data = np.frombuffer(column.buffers()[1], dtype=np.uint8, count=len(column) * size, offset=column.offset * size)
    return data.reshape(len(column), -1, *SHAPE[1:])


def read_shard(path: Path, action_ids: Array | None = None) -> Array:
    """(N, 4, 105, 68) images of these actions, or all that the shard holds."""
    with path.open("rb") as file:
        shard = pq.ParquetFile(file)
        rows = np.arange(shard.metadata.num_rows)
        if action_ids is not None:
            rows = rows_of_actions(shard.read(["action_id"])["action_id"].to_numpy(), action_ids)
        images, start = np.empty((len(rows), *SHAPE), dtype=np.uint8), 0
        for batch in shard.iter_batches(_ROW_GROUP, use_threads=False):
            here = (rows >= start) & (rows < start + len(batch))
            images[here, :CONTROL] = _channels(batch["players"])[rows[here] - start]
            images[here, CONTROL:] = _channels(batch["control"])[rows[here] - start]
            start += len(batch)
    return images

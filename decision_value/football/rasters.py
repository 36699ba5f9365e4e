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
_TO_BLUR = b"blur_on_reading"
_CHUNK = 16  # frames at a time, so that the distance fields stay in the processor's cache
_ROW_GROUP = 2048  # images in memory at a time, while a shard is written
_XS = np.arange(pitch.LENGTH, dtype=np.float32) + 0.5
_YS = np.arange(pitch.WIDTH, dtype=np.float32) + 0.5
_ZONES = [(pitch.grid_index(pitch.cell_centres(), 3, 3) == zone).astype(np.uint8) for zone in range(len(pitch.ZONES))]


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


def _with_sharp_control(scenes: Scenes) -> Array:
    images = np.zeros((len(scenes), *SHAPE), dtype=np.uint8)
    for channel, players in enumerate((scenes.ball[:, None], scenes.mates, scenes.opponents)):
        frame, slot = np.nonzero(~np.isnan(players[..., 0]))
        images[(frame, channel, *pitch.cell_of(players[frame, slot]))] = 255
    for start in range(0, len(scenes), _CHUNK):
        images[start : start + _CHUNK, CONTROL] = voronoi_control(scenes[start : start + _CHUNK])
    return images


def _blurred(images: Array) -> Array:
    for control in images[:, CONTROL]:
        cv2.sepFilter2D(control, -1, _BLUR, _BLUR, dst=control, borderType=cv2.BORDER_REPLICATE)
    return images


def rasterise(scenes: Scenes) -> Array:
    """(N, 4, 105, 68) uint8 images, 255 standing for 1."""
    return _blurred(_with_sharp_control(scenes))


def control_at(scenes: Scenes, places: Array) -> Array:
    """PC(s, a) of Equation 4.2, 0 to 1: each scene's pitch control at its own place, from the cells about that."""
    reach = np.arange(len(_BLUR)) - len(_BLUR) // 2
    x, y = pitch.cell_of(places)
    xs, ys = _XS.take(x[:, None] + reach, mode="clip"), _YS.take(y[:, None] + reach, mode="clip")
    return (_control(scenes, xs[:, None], ys[:, None]) @ _BLUR[:, 0] @ _BLUR[:, 0]).round().astype(float) / 255


def zone_control(scenes: Scenes, images: Array) -> Array:
    """(N,) the acting team's share of the zone that the ball is in, over the part of it that is in view; else NaN."""
    shares, corners = np.full(len(scenes), np.nan), np.round((scenes.area[..., ::-1] - 0.5) * 16).astype(np.int32)
    for row, zone in enumerate(pitch.grid_index(scenes.ball, 3, 3)):
        in_view = cv2.fillPoly(np.zeros(SHAPE[1:], dtype=np.uint8), [corners[row]], (1,), shift=4) & _ZONES[zone]
        if cv2.countNonZero(in_view):
            shares[row] = cv2.mean(images[row, CONTROL], in_view)[0] / 255
    return shares


def shard_and_zone_control(scenes: Scenes) -> tuple[bytes, Array]:
    """Images as zstd-compressed Parquet, a row of raw bytes each, and their `zone_control`.

    Pitch control packs far better before it is blurred, so the file says that the blur is left to its reader.
    """
    buffer, sizes = io.BytesIO(), {"players": CONTROL * pitch.CELLS, "control": pitch.CELLS}
    shares = np.empty(len(scenes))
    schema = pa.schema(
        {"action_id": pa.int64(), **{name: pa.binary(size) for name, size in sizes.items()}}, {_TO_BLUR: "yes"}
    )
    options = {"use_dictionary": False, "write_statistics": False, "data_page_size": 2**23, "write_batch_size": 32}
    with pq.ParquetWriter(buffer, schema, compression="zstd", compression_level=3, **options) as writer:
        for start in range(0, len(scenes), _ROW_GROUP):
            part = scenes[start : start + _ROW_GROUP]
            images, columns = _with_sharp_control(part), [pa.array(part.action_id)]
            for name, channels in (("players", images[:, :CONTROL]), ("control", images[:, CONTROL])):
                data = pa.py_buffer(np.ascontiguousarray(channels))
                columns.append(pa.FixedSizeBinaryArray.from_buffers(pa.binary(sizes[name]), len(part), [None, data]))
            writer.write_table(pa.table(columns, schema=schema))
            shares[start : start + _ROW_GROUP] = zone_control(part, images)
    return buffer.getvalue(), shares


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
    return _blurred(images) if _TO_BLUR in (shard.schema_arrow.metadata or ()) else images

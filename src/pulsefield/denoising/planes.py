"""Pictures as stacks of planes, cut into tiles, and stored back in the caller's type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..chunked import Tile, assemble, is_lazy, tiles_between, visit
from ..errors import InputError
from ..execution import for_each
from ..pictures import ChannelAxis, colour_axis

OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
"""From red, green and blue to brightness and two colour differences. Its transpose is its inverse."""


def planes_of(image: Array, channel_axis: ChannelAxis) -> Array:
    """A view with one grey plane or three colour planes first. Alpha is left out."""
    axis = colour_axis(image, channel_axis)
    planes = image[None] if axis is None else np.moveaxis(image, axis, 0)
    if planes.ndim not in (3, 4):
        raise InputError(f"the image has shape {image.shape}: give one image or volume at a time")
    if len(planes) not in (1, 3, 4):
        raise InputError(f"the image has {len(planes)} channels: give one of them, or red, green and blue")
    return planes[:3]


def with_planes(image: Any, planes: Any, channel_axis: ChannelAxis) -> Any:
    """The inverse of `planes_of` for a Dask array: new planes, with the image's alpha and chunks."""
    axis = colour_axis(image, channel_axis)
    if axis is None:
        return planes[0].rechunk(image.chunks)
    whole = np.moveaxis(image, axis, 0).astype(planes.dtype)
    planes = planes.rechunk((-1, *whole.chunks[1:]))
    planes = np.concatenate([planes, whole[3:]]) if len(whole) == 4 else planes
    return np.moveaxis(planes, 0, axis).rechunk(image.chunks)  # type: ignore[attr-defined]


def unit(values: Array, low: float, high: float) -> Array:
    """A new float32 array with `low` at 0 and `high` at 1."""
    exact = np.float32 if values.itemsize <= 2 or values.dtype == np.float32 else np.float64
    shifted = np.subtract(values, low, dtype=exact, order="C")
    shifted /= high - low
    return shifted.astype(np.float32, copy=False)


def levels(values: Array, low: float, high: float, dtype: np.dtype) -> Array:
    """The inverse of `unit`, clipped to that range and rounded if `dtype` holds whole numbers."""
    scaled: Array = np.clip(values, 0, 1).astype(
        np.float32 if dtype.itemsize <= 2 else np.float64, copy=False
    )
    scaled *= high - low
    scaled += low
    if dtype.kind != "f":
        np.rint(scaled, out=scaled)
    if dtype.kind in "iu":
        np.clip(scaled, np.iinfo(dtype).min, _largest(dtype), out=scaled)
    return scaled.astype(dtype, copy=False)


def _largest(dtype: np.dtype) -> float:
    """The largest float that fits. The limit of a 64-bit integer would round up, and wrap around."""
    limit = np.iinfo(dtype).max
    return float(limit) if float(limit) <= limit else math.nextafter(limit, 0)


def mixed(matrix: Array, planes: Array) -> Array:
    """Three planes through a colour matrix, without BLAS, whose threads would fight ours."""
    rows = matrix.astype(np.float32)
    return np.stack([r[0] * planes[0] + r[1] * planes[1] + r[2] * planes[2] for r in rows])


def tiles(shape: Sequence[int], sides: Sequence[int], halos: Sequence[int]) -> list[Tile]:
    """Cores of about `sides` at most that cover `shape`. They follow from it, never threads or chunks."""
    return tiles_between(_cuts(shape, sides), halos, shape)


def _cuts(shape: Sequence[int], sides: Sequence[int]) -> list[list[int]]:
    counts = [math.ceil(size / side) for size, side in zip(shape, sides, strict=True)]
    return [
        [size * at // count for at in range(count + 1)] for size, count in zip(shape, counts, strict=True)
    ]


def map_tiles(
    work: Callable[[Tile, Array], Array],
    planes: Array,
    out: Array,
    sides: Sequence[int],
    halos: Sequence[int],
    threads: int | None,
) -> Array:
    """`work` turns each padded tile into its core. The result is `out`, or a new Dask array for one."""
    parts = tiles(planes.shape, sides, halos)
    if is_lazy(planes):
        jobs = [(tile.padded, partial(work, tile)) for tile in parts]
        return assemble(planes, jobs, _cuts(planes.shape, sides), planes.dtype)
    for_each(lambda tile: np.copyto(out[tile.core], work(tile, planes[tile.padded])), parts, threads)
    return out


def windows(planes: Array, side: int, most: int) -> Array:
    """Up to `most` square windows of each plane, evenly scattered, as (planes, windows, side, side)."""
    places = (*planes.shape[1:-2], *(size - side + 1 for size in planes.shape[-2:]))
    total = math.prod(places)
    # Steps of the golden ratio fall in step with no row length or pattern.
    spots = np.arange(total) if total <= most else np.sort(np.arange(most) * 0.6180339887498949 % 1) * total
    corners = np.array(np.unravel_index(spots.astype(np.intp), places))
    return _windows_at(corners, side, planes)


def _windows_at(corners: Array, side: int, planes: Any) -> Array:
    if not is_lazy(planes):
        every = np.lib.stride_tricks.sliding_window_view(planes, (side, side), axis=(-2, -1))
        return np.ascontiguousarray(every[(slice(None), *corners)])
    chunks = [
        np.searchsorted(np.cumsum(n), at, "right") for n, at in zip(planes.chunks[1:], corners, strict=True)
    ]
    owners = np.ravel_multi_index(chunks, planes.numblocks[1:])
    order = np.argsort(owners, kind="stable")
    jobs = []
    for group in np.split(corners[:, order], np.flatnonzero(np.diff(owners[order])) + 1, axis=1):
        starts, stops = group.min(axis=1), group.max(axis=1) + (1, side, side)[-len(group) :]
        box = tuple(map(slice, starts.tolist(), stops.tolist()))
        jobs.append((box, partial(_windows_at, group - starts[:, None], side)))
    return np.concatenate(visit(planes, jobs), axis=1).take(np.argsort(order), axis=1)

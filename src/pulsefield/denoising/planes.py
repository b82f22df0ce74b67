"""Pictures as stacks of planes, cut into tiles, and stored back in the caller's type."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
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


class Tile(NamedTuple):
    """Indices that pass over the leading axis of planes."""

    core: tuple[slice, ...]
    padded: tuple[slice, ...]
    inner: tuple[slice, ...]
    """The core, within the padded part."""


def tiles(shape: Sequence[int], sides: Sequence[int], halos: Sequence[int]) -> list[Tile]:
    """Cores of about `sides` at most that cover `shape`. They follow from the shape, never the threads."""
    axes = []
    for size, side, halo in zip(shape, sides, halos, strict=True):
        count = math.ceil(size / side)
        spans = []
        for start, stop in itertools.pairwise(size * piece // count for piece in range(count + 1)):
            first = max(start - halo, 0)
            spans.append((slice(start, stop), slice(first, stop + halo), slice(start - first, stop - first)))
        axes.append(spans)
    return [
        Tile(*((slice(None), *part) for part in zip(*spans, strict=True)))
        for spans in itertools.product(*axes)
    ]


def windows(planes: Array, side: int, most: int) -> Array:
    """Up to `most` square windows of each plane, evenly scattered, as (planes, windows, side, side)."""
    every = np.lib.stride_tricks.sliding_window_view(planes, (side, side), axis=(-2, -1))
    places = every.shape[1:-2]
    total = math.prod(places)
    # Steps of the golden ratio fall in step with no row length or pattern.
    spots = np.arange(total) if total <= most else np.sort(np.arange(most) * 0.6180339887498949 % 1) * total
    index: tuple[Any, ...] = (slice(None), *np.unravel_index(spots.astype(np.intp), places))
    return every[index]

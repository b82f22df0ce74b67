"""What every image task does first: find the colour axis, and make a grey stimulus from 0 to 1."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, DataRange, as_finite, black_and_white, check_count, stretch, to_unit
from .errors import InputError

ChannelAxis = int | Literal["auto"] | None
"""The axis that holds red, green and blue. "auto" is a last axis of length 3; None says there is none."""

LUMA = (0.299, 0.587, 0.114)
"""The weights of red, green and blue (ITU-R BT.601)."""

_LEVELS = 2**16
_OUTLIER_IN = 5000


def colour_axis(image: Array, channel_axis: ChannelAxis = "auto") -> int | None:
    """The index of the colour axis, or None for a grey signal, image or volume."""
    if channel_axis is None:
        return None
    if channel_axis != "auto":
        check_count(channel_axis, "channel_axis", -image.ndim, image.ndim - 1)
        return channel_axis % image.ndim
    if image.ndim == 3 and image.shape[-1] == 4:
        raise InputError(
            f"an array of shape {image.shape} may be RGBA or a volume: "
            "pass channel_axis=-1 for colour, or channel_axis=None for a volume"
        )
    return image.ndim - 1 if image.ndim >= 3 and image.shape[-1] == 3 else None


def grey_planes(image: Array, channel_axis: ChannelAxis = "auto") -> Array:
    """A view with the channels first: one, or red, green, blue and perhaps alpha."""
    axis = colour_axis(image, channel_axis)
    if not 1 <= image.ndim - (axis is not None) <= 3:
        raise InputError(f"the image has shape {image.shape}: give one signal, image or volume at a time")
    planes = image[None] if axis is None else np.moveaxis(image, axis, 0)
    if len(planes) not in (1, 3, 4):
        raise InputError(f"the image has {len(planes)} channels: give one of them, or red, green and blue")
    return planes


def to_grey(image: ArrayLike, channel_axis: ChannelAxis = "auto") -> Array:
    """A grey image as it is, or the luma of a colour one as floats in the same units. Alpha is ignored."""
    planes = grey_planes(as_finite(image, "the image"), channel_axis)
    if len(planes) == 1:
        return planes[0]
    dtype = np.result_type(planes.dtype, np.float32)
    # Green plus differences, so that grey stored as colour keeps its exact levels.
    luma = planes[1].astype(dtype)
    for index in (0, 2):
        luma += LUMA[index] * np.subtract(planes[index], planes[1], dtype=dtype)
    return luma


def shared_range(greys: Iterable[Array]) -> tuple[float, float]:
    """The lowest and highest level of some frames. If they are constant, a range that holds the level."""
    extremes = [(float(grey.min()), float(grey.max())) for grey in greys]
    low, high = min(low for low, _ in extremes), max(high for _, high in extremes)
    return (low, high) if low < high else (min(low, 0.0), max(high, 1.0))


def bulk_range(frames: Sequence[Array]) -> tuple[float, float]:
    """`shared_range`, without the outermost few values if they would take up most of it, as hot pixels do.

    >>> bulk_range([np.array([100, 300] * 200 + [65535])])
    (100.0, 300.0)
    """
    low, high = shared_range(frames)
    places = ([few := frame.size // _OUTLIER_IN + (frame.size > 100), -1 - few] for frame in frames)
    inner = np.array(
        [np.partition(f, at, axis=None)[at] for f, at in zip(frames, places, strict=True)], float
    )
    return (float(inner.min()), float(inner.max())) if 0 < 2 * np.ptp(inner) < high - low else (low, high)


def to_stimulus(
    image: ArrayLike, channel_axis: ChannelAxis = "auto", data_range: DataRange | None = None
) -> Array:
    """A new grey float32 array from 0 to 1, over the image's own range or clipped to `data_range`.

    It has 65,537 levels. Rounding to them removes the last-bit differences between integer and float
    versions of a picture, which a network would turn into different pulses.

    >>> to_stimulus(np.array([[-1000, 0, 3000]], np.int16))
    array([[0.  , 0.25, 1.  ]], dtype=float32)
    """
    grey = to_grey(image, channel_axis)
    if grey.dtype == np.float16:
        grey = grey.astype(np.float32)
    unit = stretch(grey) if data_range is None else to_unit(grey, black_and_white(grey.dtype, data_range))
    levels = np.clip(unit, 0, 1)
    levels *= _LEVELS
    np.rint(levels, out=levels)
    levels /= _LEVELS
    return levels.astype(np.float32, copy=False)

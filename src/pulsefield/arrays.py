"""Checks and scaling for the arrays that callers hand in."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Array = NDArray[Any]
DataRange = float | tuple[float, float]


def as_numbers(values: ArrayLike, what: str) -> Array:
    """`values` as a non-empty array of real numbers in native byte order, not copied if it is one."""
    if np.ma.is_masked(values):
        raise InputError(f"{what} has masked values: fill them first, with .filled(value)")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} is ragged: give rows and images of one size") from error
    if array.dtype.kind not in "buif":
        raise InputError(f"{what} must hold real numbers, not {array.dtype.name}")
    if array.size == 0:
        raise InputError(f"{what} is empty (shape {array.shape}): give at least one value")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def is_lazy(values: object) -> bool:
    return hasattr(values, "__dask_graph__") and hasattr(values, "map_blocks")


def check_finite(array: Array, what: str) -> None:
    # The extremes carry any NaN or infinity, and need no temporary as large as the array.
    if array.dtype.kind == "f" and not (math.isfinite(array.min()) and math.isfinite(array.max())):
        raise InputError(f"{what} holds NaN or infinite values: replace them, e.g. with numpy.nan_to_num")


def as_finite(values: ArrayLike, what: str) -> Array:
    """`as_numbers`, with no NaN or infinity."""
    array = as_numbers(values, what)
    check_finite(array, what)
    return array


def check_count(value: object, what: str, least: int = 1, most: float = math.inf) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if math.isinf(most) else f"from {least} to {most:,}"
        raise InputError(f"{what} must be a whole number {span}, not {value!r}")


def black_and_white(dtype: np.dtype[Any], data_range: DataRange | None) -> tuple[float, float]:
    """The values that stand for 0 and 1: `data_range` (white, or both), else the dtype's limits."""
    if data_range is None:
        if dtype.kind in "bf":
            return 0.0, 1.0
        if dtype.itemsize > 2:
            raise InputError(
                f"{dtype.name} values do not say which level is white: pass data_range, or use floats"
            )
        return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    levels = as_finite(data_range, "data_range").astype(float).ravel().tolist()
    if len(levels) == 1:
        levels.insert(0, 0.0)
    if len(levels) != 2 or levels[0] >= levels[1]:
        raise InputError(f"data_range must be a positive white level or (black, white), not {data_range!r}")
    return levels[0], levels[1]


def to_unit(array: Array, data_range: DataRange | None = None) -> Array:
    """Floats with black at 0 and white at 1. float64 stays float64; all else becomes float32."""
    black, white = black_and_white(array.dtype, data_range)
    dtype = np.float64 if array.dtype.kind == "f" and array.itemsize >= 8 else np.float32
    if (black, white) == (0, 1):
        return array.astype(dtype, copy=False)
    # Wide integers lose their low bits in float32 unless black is taken off first.
    shifted = np.subtract(array, black, dtype=np.float64 if array.itemsize > 2 else dtype) if black else array
    return np.divide(shifted, white - black, dtype=dtype)


def stretch(array: Array) -> Array:
    """Floats that span 0 to 1 over the array's own range; all 0 if it is constant."""
    low, high = float(array.min()), float(array.max())
    return to_unit(array, (low, high)) if low < high else np.zeros(array.shape, np.float32)

"""Guesses the white level of a file that does not state its bit depth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..chunked import extremes
from ..denoising.planes import windows
from .methods import level_range

_REACHED = {255: 0.85, 1023: 0.85, 4095: 0.85, 16383: 0.95}
"""White levels, and the share of each that shows it. Many dark 16-bit photographs end near 14 bits."""
_DARKEST_16_BIT = 1024
_BRIGHTEST_UNIT = 8
"""Fractions up to this are taken for highlights above a white of 1."""


def likely_range(frames: Sequence[Array], stated_white: float | None = None) -> tuple[float, float]:
    """Black and white for frames of one dtype, judged by their values where `level_range` trusts the dtype.

    A file's `stated_white` settles it, unless values below 0, such as CT numbers, show that 0 is not black.

    >>> likely_range([np.array([[0, 1001], [2000, 4000]], np.uint16)])
    (0.0, 4095.0)
    """
    dtype = frames[0].dtype
    if dtype.itemsize == 1 and dtype.kind != "i":
        return level_range(frames[0], stated_white)
    ends = [extremes(frame) for frame in frames]
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    if stated_white and low >= 0:
        return level_range(frames[0], stated_white)
    black, white = level_range(np.array([low, high]).astype(dtype))
    if high <= 1 or low < -0.05 * high or high > 65535 or dtype.itemsize == 1:
        return black, white
    brightest = frames[[high for _, high in ends].index(high)]
    sample = windows(np.atleast_2d(brightest)[None], 1, 4000).astype(float)
    if (sample % 1).any():
        return black, 255.0 if _BRIGHTEST_UNIT < high <= 255 else white
    if sample.any() and not ((sample % 257).any() and (sample % 256).any()):  # 8 bits widened to 16
        return black, white if dtype.itemsize == 2 else 65535.0
    # A dim frame on a camera's offset may end near such a level too, but it has no shadows.
    shadows = low < high / 4
    for level, share in _REACHED.items():
        if shadows and share * level <= high <= level:
            return black, float(level)
    if dtype.kind in "iu" and dtype.itemsize == 2 and (high >= _DARKEST_16_BIT or not shadows):
        return black, 4095.0 if high <= 4095 and not shadows else white
    return black, next(level for level in (255.0, 4095.0, 65535.0) if high <= level)

"""Finds the smoothing at which a picture's edges stand clear of its noise, if there is one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .fields import local
from .grids import slope, smooth
from .statistics import sample, sample_places, stride, take

SIGNIFICANT = 6.5
"""An edge is this many times the slope of the noise along one axis, which noise alone does not reach."""

_SIGMAS = (0.8, 1.5, 2.6, 4.5)
_CLEAR = 13.0
_FEWEST_FOR_NOISE = 64
_LOWER_QUARTILE = (0.32, 0.76, 1.1)  # of the length of a unit normal vector, by dimension


@dataclass(frozen=True)
class Edges:
    level: Array
    """The smoothed volume."""
    slope: Array
    noise: float
    """The slope of the noise along one axis."""
    typical: float
    """The slope of the main edges."""
    grain: float
    """The deviation of the noise before smoothing."""
    sigma: float


def find_edges(volume: Array) -> Edges | None:
    """The edges at the least smoothing that makes them clear. None if there is only noise and shading."""
    best, grain = None, _grain(volume)
    for sigma in _SIGMAS:
        if sigma > _SIGMAS[0] and 16 * sigma > max(volume.shape):
            break
        edges = _at(volume, sigma, grain)
        if edges is None:
            continue
        if best is not None and edges.typical / edges.noise < 1.3 * best.typical / best.noise:
            break
        best = edges
        if best.typical > _CLEAR * best.noise:
            break
    if best is None and _is_pattern(volume):
        return _at(volume, _SIGMAS[0], grain, crowded=True)
    return best


def _is_pattern(volume: Array) -> bool:
    """Whether the detail has two levels, as crowded objects have. Noise has a kurtosis of 3 or more."""
    squares = np.square(sample(smooth(volume, 0.8) - smooth(volume, 6.0), 2**14), dtype=float)
    return bool(np.square(squares).mean() < 2.6 * squares.mean() ** 2)


def _at(volume: Array, sigma: float, grain: float, crowded: bool = False) -> Edges | None:
    level = smooth(volume, sigma)
    slopes = slope(level)
    axes = sum(size > 1 for size in volume.shape)
    white = grain * math.sqrt(2 * (1 - math.exp(-1 / sigma**2)) / (2 * math.sqrt(math.pi) * sigma) ** axes)
    ordered = np.sort(sample(slopes, 4096))
    # The gentle slopes also show noise that is not white, but miss sparse counts.
    gentle = 0.0 if crowded else float(ordered[len(ordered) // 4]) / _LOWER_QUARTILE[axes - 1]
    noise = max(gentle if volume.size >= _FEWEST_FOR_NOISE else 0.0, white, 2.0**-17)
    slopes = local(_damp_faces, slopes, sigma, volume.shape, reach=int(2 * sigma) + 1)
    steep = np.sort(take(slopes, sample_places(slopes > SIGNIFICANT * noise, 4096)[0]))
    if len(steep) < 2:
        return None
    # The mean of the slopes above half that mean, sought from the top. A few hot pixels do not count.
    steep = np.minimum(steep, steep[int(0.98 * (len(steep) - 1))])
    typical = float(steep[-1])
    for _ in range(6):
        typical = float(steep[np.searchsorted(steep, np.float32(typical / 2)) :].mean())
    return Edges(level, slopes, noise, typical, grain, sigma)


def _grain(volume: Array) -> float:
    """The deviation of white noise, from second differences across rows and columns."""
    if volume.size < _FEWEST_FOR_NOISE:
        return 0.0
    across = volume.shape[2] if volume.size > 4 * volume.shape[2] else 2
    corners = np.arange(0, volume.size - across - 1, stride(volume.size, 4096))
    a, b, c, d = take(volume, np.add.outer([0, 1, across, across + 1], corners))
    squares = np.sort(np.square(a - b - c + d))
    # Where noise is absent, the largest differences are edges or hot pixels.
    return math.sqrt(np.minimum(squares, squares[int(0.95 * len(squares))]).mean()) / 1.9


def _damp_faces(slopes: Array, sigma: float, whole_shape: tuple[int, ...]) -> Array:
    """Smoothing repeats the outermost voxels, so it leaves more noise in them."""
    for axis, size in enumerate(whole_shape):
        if size > 1:
            faces = slopes.swapaxes(0, axis)
            for depth in range(min(int(2 * sigma) + 1, size // 2)):
                gain = np.float32(1 + 0.42 * sigma * np.exp(-((depth / sigma) ** 2) / 1.5))
                faces[depth] /= gain
                faces[-1 - depth] /= gain
    return slopes

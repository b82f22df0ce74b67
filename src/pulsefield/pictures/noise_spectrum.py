"""The spectrum of a picture's flattest blocks, and the part of it that is noise."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array

SIDE = 16
_ROWS, _COLUMNS = np.indices((SIDE, SIDE))
_RADIUS = np.hypot(_ROWS, _COLUMNS)
# Slopes and upright edges lie on the axes.
_OBLIQUE = (_ROWS > 0) & (_COLUMNS > 0)
BANDS = [
    _OBLIQUE & (low <= _RADIUS) & (high > _RADIUS) for low, high in ((1, 3), (4, 6.5), (11, 14), (16, 23))
]
"""Periods of about 14, 6, 2.6 and 1.8 pixels."""
_LEAST_WINDOWS = 120
_FLATTEST = 0.05
_ALIKE = 0.25
"""Logarithms of the channels' white variances that differ by less than this differ by chance."""
_GROWTH = (0.7, 4, 4)
"""Beyond a period of 6, each channel's noise grows by at most this power of the period."""
_LEAST_COLOUR = 0.7 * np.exp(-((_RADIUS / 7) ** 2))
"""The power of a camera's colour noise, at least, as a share of that of brightness."""


class Flat(NamedTuple):
    power: Array
    """The mean squares of the flattest blocks' coefficients, as (channel, row, column)."""
    fine_spread: float
    """The amplitude of rather flat blocks over that of the very flattest, at periods below 3 pixels."""
    windows: Array
    """All the blocks that could show noise, flat or not."""
    bands: Array
    """The power of their brightness in the two coarsest `BANDS`."""

    @property
    def colour(self) -> float:
        """The amplitude of colour over that of brightness, at a period of 6 pixels."""
        band = self.power[:, BANDS[1]]
        return math.sqrt(band[1:].sum() / (2 * band[0].sum()))


def cosines(side: int) -> Array:
    """The orthonormal cosine transform, with a frequency in each row."""
    basis = np.cos(np.outer(np.arange(side), np.arange(side) + 0.5) * np.pi / side) * math.sqrt(2 / side)
    basis[0] /= math.sqrt(2)
    return basis


def block_power(blocks: Array) -> Array:
    """The squared coefficients of square blocks."""
    basis = cosines(blocks.shape[-1])
    return (basis @ blocks @ basis.T) ** 2


def responses(kernels: Array) -> Array:
    """The power that each kernel passes in the band about each of the `SIDE` frequencies."""
    fine = 16 * SIDE
    frequencies = (np.arange(fine) + 0.5) / fine
    waves = np.exp(1j * np.pi * np.outer(np.arange(kernels.shape[1]), frequencies))
    bands = np.minimum(np.rint(frequencies * SIDE), SIDE - 1)[:, None] == np.arange(SIDE)
    return np.einsum("kf,fb->kb", abs(np.einsum("kx,xf->kf", kernels, waves)) ** 2, bands) / fine


def flat_spectrum(channels: Array, clipped: Array) -> Flat | None:
    """From a sample, and the share of each window that is black or white. None if there are too few."""
    if channels.shape[-1] != SIDE:
        return None
    # Margins, masks and clipping hide noise.
    varied = (np.diff(channels[0]) == 0).mean(axis=(1, 2)) < 0.8
    usable = varied & (clipped <= (np.quantile(clipped[varied], 0.3) if varied.any() else 0))
    if usable.sum() < _LEAST_WINDOWS:
        return None
    channels = channels[:, usable]
    power = block_power(channels)
    telling = (_RADIUS > 1) & (_RADIUS < 9)
    flat, quiet, busier = np.zeros_like(power[:, 0]), np.zeros((SIDE, SIDE)), np.zeros((SIDE, SIDE))
    for parity in (0, 1):
        judges = parity == (_ROWS + _COLUMNS) % 2
        ranks = np.argsort((power * (_RADIUS * telling * judges)).sum(axis=(0, 2, 3)), kind="stable")
        count = round(_FLATTEST * len(ranks))
        flat += power[:, ranks[:count]].mean(axis=1) * ~judges
        quiet += power[0, ranks[: count // 2]].mean(axis=0) * ~judges
        busier += power[0, ranks[2 * count : 5 * count]].mean(axis=0) * ~judges
    least = 1e-12 * power[0, :, 1:].mean()
    spread = math.sqrt(busier[_RADIUS >= 10].sum() / (quiet[_RADIUS >= 10].sum() + least))
    return Flat(
        flat + least, spread, channels, np.array([power[0][:, band].mean(axis=1) for band in BANDS[:2]])
    )


def noise_spectrum(flat: Flat, correlated: bool) -> Array:
    """The noise's part of each channel's power. If brightness is not `correlated`, colour still may be."""
    power = flat.power.copy()
    power[:, 0], power[:, :, 0] = power[:, 1], power[:, :, 1]
    power[:, 0, 0] = power[:, 1, 1]
    logs = np.pad(np.log(power), [(0, 0), (1, 1), (1, 1)], "edge")
    logs = (logs[:, :-2] + 2 * logs[:, 1:-1] + logs[:, 2:]) / 4
    power = np.exp((logs[..., :-2] + 2 * logs[..., 1:-1] + logs[..., 2:]) / 4)
    for index, own in enumerate(power):
        middle, top = (own[BANDS[band]].mean() for band in (1, 3))
        if not correlated and (index == 0 or middle < 2 * top):
            own[:] = power[0, 0, 0] if index and abs(math.log(top / power[0, 0, 0])) < _ALIKE else top
        else:
            ceiling = middle * (5 / np.clip(_RADIUS, 1, 5)) ** _GROWTH[index]
            np.minimum(own, ceiling, out=own, where=_RADIUS < 5)
    if correlated:
        # Compression erases colour noise from flat blocks, but not from the rest.
        power[1:] = np.maximum(power[1:], _LEAST_COLOUR * power[0])
    return np.asarray(power)


def lacks_fine_detail(windows: Array, variance: float) -> bool:
    """Whether the power above this white `variance` is large at a period of 11, and slight at 3.5."""
    excess = block_power(windows).mean(axis=0) / variance - 1
    coarse, fine = (excess[abs(_RADIUS - radius) <= 1].mean() for radius in (3, 9))
    return bool(fine < min(0.05 * coarse, 0.35))

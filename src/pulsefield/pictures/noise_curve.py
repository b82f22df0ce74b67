"""How the variance of noise depends on the level, read from the flattest 8x8 blocks at each level."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .noise_spectrum import block_power, cosines, responses

_SIDE = 8
_ORDER = np.add.outer(np.arange(_SIDE), np.arange(_SIDE))
_COARSE, _MIDDLE, _FINE = (_ORDER > 0) & (_ORDER <= 6), (_ORDER == 7) | (_ORDER == 8), _ORDER >= 9
_LEAST_BLOCKS = 16
_BINS = 12
_TEXTURED = 4
"""If even the flattest blocks have this many times more coarse power than fine, the fine is texture too."""
_WHITE = 3
"""A level whose flattest blocks have this many times more tells nothing of the noise."""
_DITHER = 2
"""Dither and patterns have more than this many times as much fine power as coarse. Noise has no more."""
_LINED = 2
"""Noise alone has 1.3 times the variance that is left without the means of lines."""
_PRINT = 16
"""Small print leaves no block flat, but has this many times the variance of the gaps between its lines."""
_FLATTEST = 0.3
_FREQUENCIES = 36
_MOST_FACTOR, _MOST_STEP = 6, 2
"""Correlated variance may be this many times that of the flattest blocks, and that of the next level."""
_VARYING = {False: 3, True: 1.8}
"""Variances within this factor of each other are taken for one, by whether they rise steadily."""
_TIED = 0.6
"""Where more pixels than this equal their neighbour, there is no noise on every pixel."""


class Curve(NamedTuple):
    levels: Array
    variances: Array
    rises: bool = False
    """Whether the variance grows in step with the level, as that of photons does."""
    clipped: tuple[float | None, float | None] = (None, None)
    textured: bool = False
    """Whether the reading may be texture."""


class _Blocks(NamedTuple):
    level: Array
    coarse: Array
    middle: Array
    fine: Array
    ties: Array
    """The share of pixels that equal their neighbour."""
    clipped: Array
    """The share at black or white."""

    def take(self, index: Array) -> _Blocks:
        return _Blocks(*(column[index] for column in self))

    def flattest(self, share: float) -> _Blocks:
        count = max(_LEAST_BLOCKS, int(share * len(self.level)))
        return self.take(np.argsort(self.coarse, kind="stable")[:count])

    def variance(self) -> float:
        """That of white noise, from the finest detail."""
        # The median of a mean of 21 squares is 3% low, and that of 15 is 4%.
        fine, middle = float(np.median(self.fine)) / 0.968, float(np.median(self.middle)) / 0.956
        # What still falls with frequency is texture.
        return max(fine - 0.3 * max(middle - fine, 0), 0.0)


def _read_blocks(sample: Array, brightness: Array, clipped: Array) -> tuple[_Blocks | None, bool]:
    """Those of these 8x8 blocks that hold noise, if any do, and whether it is specks of single photons."""
    power = block_power(brightness)
    ties = (np.diff(sample) == 0).all(axis=0).mean(axis=(1, 2))
    coarse, middle, fine = (power[:, band].mean(axis=1) for band in (_COARSE, _MIDDLE, _FINE))
    blocks = _Blocks(sample.mean(axis=(0, 2, 3)), coarse, middle, fine, ties, clipped)
    # Sparse photons are specks, with no more coarse power than fine. The rest are the edges of a drawing.
    few = (ties > _TIED) & (ties < 1)
    sparse = blocks.take(few)
    specks = len(sparse.level) > 0.1 * len(ties) and np.median(sparse.coarse - 1.5 * sparse.fine) < 0
    # Dark specks are ink.
    specks = specks and np.median(sparse.level - np.median(sample[:, few].mean(axis=0), axis=(1, 2))) > 0
    blocks = blocks.take(ties < (1 if specks else 0.99))
    if len(blocks.level) < _LEAST_BLOCKS or (np.median(blocks.flattest(0.15).ties) > _TIED and not specks):
        return None, False
    return None if np.median(blocks.fine - _DITHER * blocks.coarse) > 0 else blocks, bool(specks)


def typical_variance(blocks: Array) -> float:
    """One variance for all levels of these grey 8x8 blocks: that of the median block, clipped or not."""
    noisy, _ = _read_blocks(blocks[None], blocks, np.zeros(len(blocks)))
    return 0.0 if noisy is None else noisy.variance()


def white_curve(sample: Array, brightness: Array, kind: str) -> Curve:
    """For noise that is independent between pixels. `kind` may insist on "gaussian" or "photon"."""
    calm = _calmest_lines(brightness)
    low, high, sample = float(sample.min()), float(sample.max()), _corners(sample)
    at_low, at_high = (sample == low).mean(axis=(0, 2, 3)), (sample == high).mean(axis=(0, 2, 3))
    blocks, specks = _read_blocks(sample, _without_lines(_corners(brightness)), at_low + at_high)
    if blocks is None:
        return Curve(np.zeros(1), np.zeros(1))
    bins = [blocks.take(index).flattest(_FLATTEST) for index in _level_bins(blocks.level)]
    bins = [b for b in bins if np.median(b.coarse) < _WHITE * b.variance()]
    levels, variances = np.array([(np.median(b.level), b.variance()) for b in bins]).reshape(-1, 2).T
    unclipped = np.array([_unclipped(b).variance() for b in bins])
    spanned = len(bins) >= 3 and np.ptp(levels) > 1.5 * math.sqrt(unclipped.min())
    least = _VARYING[_rises(levels, variances)]
    varies = len(bins) >= 3 and unclipped.max() > least * unclipped.min()
    if kind != "gaussian" and (varies or (kind == "photon" and len(bins) >= 2)):
        return _through(levels, variances, low, high)
    if kind != "gaussian" and not spanned and (at_low.mean() > 0.02 or kind == "photon"):
        # One level says nothing of a slope, but a pile at black is the pixels that got no photon.
        flat = blocks.flattest(1 if specks else _FLATTEST)
        gain = flat.fine.mean() / (flat.level.mean() - low)
        return _through(np.array([low, high]), gain * np.array([0, high - low]), low, high)._replace(
            textured=bool(flat.coarse.mean() > _TEXTURED * flat.fine.mean())
        )
    for most in (0.04, 0.3):
        if np.mean(blocks.clipped < most) > 0.15:
            blocks = blocks.take(blocks.clipped < most)
            break
    variance = _unclipped(blocks).flattest(0.15).variance()
    variance = calm if variance > _PRINT * calm else variance
    piled = [end if spanned and at.mean() > 0.001 else None for end, at in ((low, at_low), (high, at_high))]
    textured = bool(np.quantile(blocks.coarse, 0.05) > _TEXTURED * variance)
    return Curve(np.zeros(1), np.array([variance]), False, (piled[0], piled[1]), textured)


def _without_lines(blocks: Array) -> Array:
    """Less the means of their rows and columns, if they are bands or bars with white noise on them."""
    few = blocks[:: len(blocks) // 300 + 1]
    if np.quantile(few.var(axis=(1, 2)) - _LINED * _less_means(few).var(axis=(1, 2)), 0.15) <= 0:
        return blocks
    rest = _less_means(blocks)
    # A weave's lines waver, which leaves coarse power. Noise has lost nearly half of its own with the means.
    power = block_power(rest)
    return rest if np.median(power[:, _COARSE].mean(axis=1) - power[:, _FINE].mean(axis=1)) < 0 else blocks


def _less_means(blocks: Array) -> Array:
    rest = blocks - blocks.mean(axis=1, keepdims=True)
    return rest - rest.mean(axis=2, keepdims=True)


def _calmest_lines(windows: Array) -> float:
    """The variance of white noise, from the calmest row or column of the median window."""
    if windows.shape[-1] == _SIDE:
        return math.inf
    windows = windows[:: len(windows) // 300 + 1]
    lines = np.concatenate([windows.var(axis=1), windows.var(axis=2)], axis=1)
    lines = lines[lines.any(axis=1)]
    # The least of 32 such variances is about 0.35 of the true one.
    return float(np.median(lines.min(axis=1))) / 0.35 if len(lines) else math.inf


def correlated_curve(sample: Array, brightness: Array, spectrum: Array) -> Curve:
    """For noise with this `spectrum`, which the flattest blocks of all have."""
    levels, power = _corners(sample).mean(axis=(0, 2, 3)), block_power(_corners(brightness))
    passed = responses(cosines(_SIDE))
    excess = power / (passed @ spectrum @ passed.T)
    # The frequencies at which the picture adds least to the noise.
    usual = np.where(_ORDER >= 2, np.quantile(excess, 0.8, axis=0), np.inf)
    band = usual <= np.sort(usual, axis=None)[_FREQUENCIES]
    chosen = excess[:, band]
    halves = [chosen[:, parity::2].mean(axis=1) for parity in (0, 1)]
    varied = np.flatnonzero(halves[0] + halves[1] > 1e-3)
    knots = []
    for index in _level_bins(levels[varied]):
        members = varied[index]
        count = max(_LEAST_BLOCKS, int(_FLATTEST * len(members)))
        readings = [
            measured[members[np.argsort(judged[members], kind="stable")[:count]]]
            for judged, measured in (halves, halves[::-1])
        ]
        knots.append((np.median(levels[members]), np.median(readings) / 0.95))
    at, factors = np.array(knots or [(0, 1)], float).T
    return Curve(at, _lower_envelope(np.minimum(factors, _MOST_FACTOR)) * spectrum.mean())


def _lower_envelope(variances: Array) -> Array:
    """Some levels occur only on edges and in texture, which would pass for more noise."""
    steps = abs(np.subtract.outer(np.arange(len(variances)), np.arange(len(variances))))
    return np.asarray((variances * _MOST_STEP**steps).min(axis=1))


def _corners(windows: Array) -> Array:
    """Two blocks from each window."""
    return np.concatenate([windows[..., :_SIDE, :_SIDE], windows[..., -_SIDE:, -_SIDE:]], axis=-3)


def _unclipped(blocks: _Blocks) -> _Blocks:
    """With the power that Gaussian noise had before it was clipped."""
    shown = (1 - np.minimum(blocks.clipped, 0.5)) ** 1.6
    return blocks._replace(
        coarse=blocks.coarse / shown, middle=blocks.middle / shown, fine=blocks.fine / shown
    )


def _level_bins(levels: Array) -> list[Array]:
    """Halfway between equal counts and equal widths, so that a few bright objects have their own."""
    order = np.argsort(levels, kind="stable")
    if len(levels) < 2 or not np.ptp(levels):
        return []
    place = np.linspace(0, 0.5, len(levels)) + (levels[order] - levels.min()) / (2 * np.ptp(levels))
    bins = np.split(order, np.searchsorted(place, np.arange(1, _BINS) / _BINS))
    return [index for index in bins if len(index) >= 2 * _LEAST_BLOCKS]


def _rises(levels: Array, variances: Array) -> bool:
    return bool(
        len(levels) > 1 and np.ptp(levels) * np.ptp(variances) and np.corrcoef(levels, variances)[0, 1] > 0.8
    )


def _through(levels: Array, variances: Array, low: float, high: float) -> Curve:
    """The curve through these points. If they rise steadily, it goes on to `low` and `high`."""
    if not _rises(levels, variances):
        return Curve(levels, _lower_envelope(variances))
    least = variances[variances > 0].min()
    gain = max(np.polyfit(levels, variances, 1, w=np.maximum(variances, least) ** -0.5)[0], 0)
    ends = variances[0] - gain * (levels[0] - low), variances[-1] + gain * (high - levels[-1])
    variances = np.maximum(np.r_[ends[0], variances, ends[1]], least * 1e-3)
    return Curve(np.r_[low, levels, high], variances, True)

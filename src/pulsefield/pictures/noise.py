"""A model of a picture's noise, and its blind estimate.

The variance of the noise is a curve over the level, times a power spectrum for brightness and for each
colour difference. Both are read from the cosine transforms of the flattest blocks in a sample. Blocks are
chosen by one set of coefficients and measured by another, so that the choice does not bias the reading.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..runtime.arrays import Array
from .colour import OPPONENTS
from .noise_cues import chance_of_noise
from .noise_curve import Curve, correlated_curve, typical_variance, white_curve
from .noise_spectrum import SIDE, flat_spectrum, lacks_fine_detail, noise_spectrum, responses
from .tiling import windows

Kind = Literal["gaussian", "photon", "correlated"]

FAINT = 0.018
"""Noise below this share of the picture's contrast counts as part of the picture. Correlated noise is
judged by the white noise that is as strong at a period of 6 pixels."""
FAINT_COLOUR = 0.008
"""The same for correlated noise in colour, of which a camera shows little where the picture is flat."""
_UNEVEN = 1.25
"""Fine detail whose amplitude differs so much between flat blocks may be texture: twice `FAINT` is needed."""
_CHANCES = (0.35, 0.75)
"""The chances of correlated noise between which it is in doubt. From halfway, a rising part is removed."""
_STRONG = 0.04
"""Grain above this share of the range, with no colour and nothing else to be seen, may be the picture."""
_COLOURED = 0.4
"""Texture has less colour than this, as a share of its brightness."""
_ALIKE = 0.7
"""There is nothing else if the grain has this share of the picture's standard deviation."""
_MOST_WINDOWS = 3000
_QUICK_BLOCKS = 256


@dataclass(frozen=True)
class NoiseModel:
    """The noise of a grey or colour picture, in its own units. It is false if it is faint or absent.

    For colour, a level is the mean of red, green and blue, and the channels are those of `OPPONENTS`.
    """

    kind: Kind = "gaussian"
    levels: tuple[float, ...] = (0.0,)
    variances: tuple[float, ...] = (0.0,)
    """The first channel's variance at each of the rising `levels`."""
    level: float = 0.0
    """The picture's median level."""
    clipped: tuple[float | None, float | None] = (None, None)
    """The levels at which Gaussian noise was cut off, below and above."""
    faint: bool = True
    confidence: float = 1.0
    """From 0 to 1. It is below 1 where correlated noise is hard to tell from texture."""
    doubted: bool = False
    """Whether grain was taken for texture, though it may be correlated noise."""
    oversampled: bool = False
    """Whether the picture under photon noise has no fine detail, as when optics limit a microscope."""
    spectra: Array = field(default_factory=lambda: np.ones((1, SIDE, SIDE)), compare=False, repr=False)
    """Each channel's relative power at the frequencies of a 16x16 cosine transform. The first has mean 1."""

    def __bool__(self) -> bool:
        return not self.faint

    @property
    def sigma(self) -> float:
        """The standard deviation of a pixel at the median level."""
        return math.sqrt(self.variance(self.level) * self.spectra.mean())

    @property
    def gain(self) -> float:
        """For photon noise, the step that one photon makes. Otherwise 0."""
        rise, run = np.ptp(self.variances), np.ptp(self.levels)
        return float(rise / run) if self.kind == "photon" and run else 0.0

    def variance(self, level: Array | float) -> Array:
        """The variance of a pixel whose true level is `level`."""
        return np.asarray(np.interp(level, self.levels, self.variances))

    def passed(self, kernels: Array) -> Array:
        """The share of that variance which separable filters pass, as (channel, along rows, along columns).

        Each row of `kernels` is a filter of one dimension.

        >>> NoiseModel().passed(np.full((1, 4), 0.25)).round(4)
        array([[[0.0625]]])
        """
        power = responses(kernels)
        return np.einsum("ai,cij,bj->cab", power, self.spectra, power)


def estimate_noise(planes: Array, kind: Kind | Literal["auto"] = "auto") -> NoiseModel:
    """The noise of one grey or three colour `planes` (first axis), which may be volumes, or in chunks.

    A `kind` that is named is assumed, however faint.

    >>> noise = estimate_noise(np.random.default_rng(0).normal(100, 10, (1, 200, 200)))
    >>> noise.kind, round(noise.sigma)
    ('gaussian', 10)
    """
    return fit_noise(draw_sample(planes), kind)


def white_sigma(levels: Array, outside: Array | None = None) -> float:
    """The deviation of the white noise in a grey signal, picture or volume, apart from what is `outside`.

    It is the reading that `estimate_noise` takes at each level, taken once and on a small sample.

    >>> round(white_sigma(np.random.default_rng(0).normal(100, 10, (200, 200))))
    10
    """
    side = SIDE // 2
    if outside is not None:
        levels = np.where(outside, np.float32(np.nan), levels)
    if levels.ndim == 1 or min(levels.shape[-2:]) < side:
        # White noise is white in any order, so a signal or a narrow strip is folded into blocks.
        levels = np.resize(levels, (max(levels.size // side, 3 * side), side))
    blocks = windows(levels[None], side, _QUICK_BLOCKS)[0]
    blocks = blocks[~np.isnan(blocks).any(axis=(1, 2))]
    return math.sqrt(typical_variance(blocks)) if len(blocks) else 0.0


def draw_sample(planes: Array, most: int = _MOST_WINDOWS) -> Array:
    """Square windows from all over the planes, as (plane, window, row, column). It takes one reading."""
    side = SIDE if min(planes.shape[-2:]) >= SIDE else SIDE // 2
    if min(planes.shape[-2:]) < side:
        return np.empty((len(planes), 0, side, side))
    count = min(max(math.prod(planes.shape[1:]) // 40, 1200), most)
    return windows(planes, side, count).astype(float)


def fit_noise(sample: Array, kind: Kind | Literal["auto"] = "auto", *, blurred: bool = False) -> NoiseModel:
    """The model for a sample that `draw_sample` drew.

    Interpolation makes texture look like correlated noise, so none is sought in a sample that it `blurred`.
    """
    white = np.ones((len(sample), SIDE, SIDE))
    if not sample.size or not np.ptp(sample):
        return NoiseModel(spectra=white)
    low, high = float(sample.min()), float(sample.max())
    channels = np.einsum("ij,j...->i...", OPPONENTS, sample) if len(sample) == 3 else sample
    darkest, brightest = np.quantile(sample[..., 0, :2], [0.001, 0.999])
    # Masks and margins would outvote the picture.
    varied = np.ptp(sample, axis=(2, 3)).any(axis=0)
    means = sample.mean(axis=(0, 2, 3))[varied if varied.any() else ...]
    contrast, level = brightest - darkest, float(np.median(means))

    def model(name: Kind, curve: Curve, spectra: Array) -> NoiseModel:
        knots = tuple(curve.levels.tolist()), tuple(curve.variances.tolist())
        return NoiseModel(name, *knots, level, curve.clipped, not curve.variances.any(), spectra=spectra)

    flat = flat_spectrum(channels, ((sample == low) | (sample == high)).mean(axis=(0, 2, 3)))
    doubted, full_scale = False, max(contrast, brightest) or high - low
    if flat is not None and (kind == "correlated" or (kind == "auto" and not blurred)):
        chance = 1.0 if kind == "correlated" else chance_of_noise(flat, full_scale)
        if chance > _CHANCES[0]:
            spectra = noise_spectrum(flat, correlated=True)
            curve = correlated_curve(sample, channels[0], spectra[0])
            trust = float(np.interp(chance, _CHANCES, (0, 1)))
            found = replace(model("correlated", curve, spectra / spectra[0].mean()), confidence=trust)
            power = found.variance(means).mean() * found.spectra[0, 3:5, 3:5].mean() / len(sample)
            doubted = bool(math.sqrt(power) > (FAINT_COLOUR if len(sample) == 3 else FAINT) * contrast)
            bare = found.sigma > max(_STRONG * full_scale, _ALIKE * sample[:, varied].mean(axis=0).std())
            if kind == "correlated" or (doubted and trust > 0.5 and not (bare and flat.colour < _COLOURED)):
                return found
    curve = white_curve(sample, channels[0], kind)
    if flat is not None and len(sample) == 3:
        white = noise_spectrum(flat, correlated=False)
        white /= white[0].mean()
    found = model("photon" if curve.rises else "gaussian", curve, white)
    if curve.rises and sample.shape[-1] == SIDE:
        variance = float(found.variance(means).mean())
        found = replace(found, oversampled=lacks_fine_detail(channels[0, varied], variance))
    # The typical level may be a dark background, so a third of the way up counts too.
    variance = float(found.variance(np.array([level, darkest + contrast / 3])).max() * white.mean())
    uneven = len(curve.levels) == 1 and flat is not None and flat.fine_spread > _UNEVEN
    strong = variance > ((1 + uneven) * FAINT * contrast) ** 2 and not curve.textured
    return found if kind != "auto" or strong else replace(found, faint=True, doubted=doubted)

"""How much to lift: an exposure for the whole picture, and a curve for what is still in shadow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..pictures.colour import LUMA
from ..runtime.arrays import Array
from ..runtime.jit import compiled, helper

TARGET = 0.55
"""The mean that a dark picture's strongest channel is brought to."""
HIGHLIGHT = 0.85
"""Exposure stops when the brightest 2% of the picture reach this level."""
SHADE = 0.32
"""The level sought for the darker two fifths of the picture."""
MOST_GAIN = 64.0
MOST_LIFT = 7.0
_EMPTY = (1.6, 2.6)
"""The median over the level of the darkest 2%. Fluorescence mostly has less, and a shadow more."""
_BROAD = (0.35, 0.55)
"""A broad light counts from the first level, and fully at the second."""
_FADING = 1.4
"""Makes up for the lift that has faded by the middle levels."""
_KNEE = 0.7
_TOE = 0.025


class Exposure(NamedTuple):
    gain: float = 1.0
    """The factor for the whole picture."""
    lift: float = 1.0
    """The further factor for the deepest shadows. It fades to 1 at white."""
    level: float = 0.5
    """The picture's mean before it is lifted."""
    ground: bool = False
    """Whether the lift was held back, because the darker half of the picture is an empty ground."""

    def __bool__(self) -> bool:
        return self.gain > 1 or self.lift > 1

    def factors(self, brightness: Array, light: Array) -> Array:
        """The factor for pixels of this brightness under this illumination."""
        factors = np.full_like(brightness, self.gain)
        if self.gain > 1:
            # More light would have lifted the darkest levels off the camera's toe: see `amplified`.
            factors *= (_toe(brightness) / _toe(self.level)) ** (0.5 - 0.5 / self.gain)
        if self.lift > 1:
            # The lift fades fast enough to spare a bright sky, but brighter light never ends up darker.
            room = np.maximum(1 - light * factors, 0)
            factors *= 1 + (self.lift / (self.lift - (self.lift - 1) * room) - 1) * room * np.sqrt(room)
        return np.maximum(factors, 1, out=factors)


def _toe(level: Any) -> Any:
    return (level + 2 * _TOE) / (level + _TOE / 5)


def choose_exposure(thumbnails: Sequence[Array]) -> Exposure:
    """From thumbnails of the strongest channel. A well-exposed picture gets factors of 1."""
    samples = np.concatenate([each.ravel() for each in thumbnails])
    samples = np.sort(samples[:: len(samples) // 20_000 + 1])
    # A black margin or background holds nothing to reveal.
    samples = samples[samples > 0.008 * samples[int(0.98 * len(samples))]]
    if not len(samples):
        return Exposure()
    mean = float(samples.mean())
    highlight, peak = (float(samples[int(share * len(samples))]) for share in (0.98, 0.997))
    # A floodlit building in a black sky is not underexposed.
    gain = _eased(min(TARGET / mean, HIGHLIGHT / highlight, 1.3 / peak, MOST_GAIN), 1.35, 3)
    shade = gain * float(np.sqrt(samples[: len(samples) * 2 // 5 + 1]).mean()) ** 2
    # Some darkness is taste in a picture that needs no gain, and a fault in one that does.
    lift = max(
        _eased(_odds(SHADE) / _odds(shade), 1 + 1.5 / gain, 1 + 3 / gain),
        _eased(_odds(TARGET) / _odds(gain * mean), 1 + 2 / gain, 1 + 5 / gain),
    )
    lift = min(lift**_FADING, MOST_LIFT, MOST_GAIN / gain)
    # Light multiplies, so things in a shadow differ by large factors. An empty ground is all at one level.
    filled = float(np.interp(samples[len(samples) // 2] / samples[len(samples) // 50], _EMPTY, (0, 1)))
    # Glare evens out a shadow too, but it comes from a broad light, where stars and cells are small.
    filled = max(filled, float(np.interp(max(map(_broad_light, thumbnails)), _BROAD, (0, 1))))
    return Exposure(gain, lift**filled, mean, lift > 1.5 and filled < 0.5)


def _broad_light(small: Array) -> float:
    """The highest level that lasts for two fifths of a row or column."""
    runs = (
        ndimage.minimum_filter1d(small, small.shape[at] * 2 // 5 + 1, at, mode="constant") for at in (-2, -1)
    )
    return max(float(each.max()) for each in runs)


def _odds(level: float) -> float:
    return level / max(1 - level, 1e-6)


def _eased(factor: float, ignored: float, whole: float) -> float:
    """1 for a factor up to `ignored`, rising smoothly to the factor itself at `whole`."""
    eased = max(factor, 1.0) ** float(np.clip((factor - ignored) / (whole - ignored), 0, 1))
    return eased if eased > 1.02 else 1.0


def amplified(noisy: Array, quiet: Array, factors: Array) -> Array:
    """The `quiet` planes times the factors, plus the noise at its old strength.

    Hue is kept. The darkest pixels lose some saturation: cameras encode those levels on a straight toe
    rather than a power curve, which exaggerates it.
    """
    flat = [np.ascontiguousarray(planes).reshape(len(planes), -1) for planes in (noisy, quiet)]
    loop = _amplify_grey if len(noisy) == 1 else _amplify_colour
    return loop(flat[0], flat[1], factors.ravel()).reshape(noisy.shape)


@helper
def _under_white(factor: float, brightness: float) -> float:
    """The factor, lowered smoothly near white so that no channel clips."""
    excess = max(factor * brightness - _KNEE, 0.0)
    squeeze = excess * (1 / (1 - _KNEE) - 1 / (factor - _KNEE))
    return factor - excess * squeeze / ((1 + squeeze) * max(brightness, 1e-9))


@compiled
def _amplify_grey(noisy: Array, quiet: Array, factors: Array) -> Array:
    out = np.empty_like(noisy)
    for i in range(len(factors)):
        out[0, i] = noisy[0, i] + quiet[0, i] * (_under_white(factors[i], quiet[0, i]) - 1)
    return out


@compiled
def _amplify_colour(noisy: Array, quiet: Array, factors: Array) -> Array:
    out = np.empty_like(noisy)
    for i in range(len(factors)):
        luma = LUMA[0] * quiet[0, i] + LUMA[1] * quiet[1, i] + LUMA[2] * quiet[2, i]
        brightness = max(quiet[0, i], quiet[1, i], quiet[2, i])
        kept = 1 - (1 - 1 / factors[i]) * _TOE / (brightness + 2 * _TOE)
        factor = _under_white(factors[i], luma + (brightness - luma) * kept)
        for c in range(3):
            out[c, i] = noisy[c, i] - quiet[c, i] + (luma + (quiet[c, i] - luma) * kept) * factor
    return out

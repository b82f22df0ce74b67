"""How much to lift: an exposure for the whole picture, and a curve for what is still in shadow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array

TARGET = 0.55
"""The mean that a dark picture's strongest channel is brought to."""
HIGHLIGHT = 0.85
"""Exposure stops when the brightest 2% of the picture reach this level."""
SHADE = 0.26
"""The level sought for the darker two fifths of the picture."""
MOST_GAIN = 64.0
MOST_LIFT = 6.0
_KNEE = 0.7
_TOE = 0.025


class Exposure(NamedTuple):
    gain: float = 1.0
    """The factor for the whole picture."""
    lift: float = 1.0
    """The further factor for the deepest shadows. It fades to 1 at white."""
    level: float = 0.5
    """The picture's mean before it is lifted."""

    def __bool__(self) -> bool:
        return self.gain > 1 or self.lift > 1

    def factors(self, brightness: Array, light: Array) -> Array:
        """The factor for pixels of this brightness under this illumination."""
        # More light would have lifted the darkest levels off the camera's toe: see `kept_colour`.
        toe = (_toe(brightness) / _toe(self.level)) ** (0.5 - 0.5 / self.gain)
        lift = self.lift / (1 + (self.lift - 1) * np.minimum(light * self.gain, 1))
        return np.maximum(self.gain * toe * lift, 1)


def _toe(level: Any) -> Any:
    return (level + 2 * _TOE) / (level + _TOE / 5)


def choose_exposure(brightness: Array) -> Exposure:
    """From coarse samples of the strongest channel. A well-exposed picture gets factors of 1."""
    samples = brightness.ravel()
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
        _eased(_odds(SHADE) / _odds(shade), 1 + 1.2 / gain, 1 + 3.5 / gain),
        _eased(_odds(TARGET) / _odds(gain * mean), 1 + 2 / gain, 1 + 5 / gain),
    )
    return Exposure(gain, min(lift, MOST_LIFT, MOST_GAIN / gain), mean)


def _odds(level: float) -> float:
    return level / max(1 - level, 1e-6)


def _eased(factor: float, ignored: float, whole: float) -> float:
    """1 for a factor up to `ignored`, rising smoothly to the factor itself at `whole`."""
    return max(factor, 1.0) ** float(np.clip((factor - ignored) / (whole - ignored), 0, 1))


def kept_colour(factors: Array, brightness: Array) -> Array:
    """The share of its saturation that a pixel keeps.

    Cameras encode the darkest levels on a straight line, not a power curve. That exaggerates their
    saturation, as more light would show.
    """
    return 1 - (1 - 1 / factors) * (_TOE / (brightness + 2 * _TOE))


def under_white(factors: Array, brightness: Array) -> Array:
    """The factors, lowered smoothly near white so that no channel clips and no hue shifts."""
    lifted = factors * brightness
    excess = np.maximum(lifted - _KNEE, 0)
    squeeze = excess * (1 / (1 - _KNEE) - 1 / (factors - _KNEE))
    return factors - excess * squeeze / ((1 + squeeze) * np.maximum(brightness, 1e-9))

"""A description of the noise in a picture."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Grain:
    """Noise on every pixel of one channel, in the picture's units.

    Its variance is `sigma**2 + gain * (x - level)` at level x. `gain` is 0 for Gaussian noise; for photon
    noise it is the step that one photon makes.
    """

    sigma: float = 0.0
    gain: float = 0.0
    level: float = 0.0

    def __bool__(self) -> bool:
        return self.sigma > 0

    def scaled(self, factor: float, offset: float = 0.0) -> Grain:
        """The grain of the picture times `factor`, plus `offset`."""
        return Grain(self.sigma * factor, self.gain * factor, self.level * factor + offset)


@dataclass(frozen=True)
class Noise:
    """What was found. `str(noise)` says it in words, and a clean picture's is false."""

    salt: float = 0.0
    """The share of pixels turned white."""
    pepper: float = 0.0
    """The share turned black."""
    random: float = 0.0
    """The share replaced by any level."""
    grain: tuple[Grain, ...] = ()
    """One for each channel, or none."""
    hot: int = 0
    """The number of hot pixels."""

    def __bool__(self) -> bool:
        return bool(self.kinds)

    @property
    def sigma(self) -> float:
        """The root mean square of the channels' sigmas."""
        return math.hypot(*(grain.sigma for grain in self.grain)) / math.sqrt(len(self.grain) or 1)

    @property
    def kinds(self) -> tuple[str, ...]:
        """Those found among "salt-and-pepper", "random", "hot", "gaussian" and "photon"."""
        return tuple(self._phrases())

    def __str__(self) -> str:
        return " and ".join(self._phrases().values()) or "no noise"

    def _phrases(self) -> dict[str, str]:
        phrases = {}
        if self.salt or self.pepper:
            name = " and ".join(name for name in ("salt", "pepper") if getattr(self, name))
            phrases["salt-and-pepper"] = f"{100 * (self.salt + self.pepper):.2g}% {name}"
        if self.random:
            phrases["random"] = f"{100 * self.random:.2g}% random impulses"
        if self.hot:
            phrases["hot"] = f"{self.hot} hot pixel{'s' * (self.hot > 1)}"
        if any(grain.gain for grain in self.grain):
            most = max(self.grain, key=lambda grain: grain.gain)
            phrases["photon"] = f"photon noise (sigma {_short(most.sigma)} at level {_short(most.level)})"
        elif self.sigma:
            phrases["gaussian"] = f"Gaussian noise (sigma {_short(self.sigma)})"
        return phrases


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"

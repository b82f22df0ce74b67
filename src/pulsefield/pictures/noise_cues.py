"""The chance that the grain of a picture's flattest blocks is correlated noise, and not texture.

Such noise is blurred Gaussian noise, drawn anew for each colour and added everywhere alike. Texture is made
of things: it is lopsided, turns this way and that, takes its colour from its brightness, and varies from
place to place. No one cue decides, so a logistic model weighs them all.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .noise_spectrum import BANDS, Flat

_MOST_WINDOWS = 1200
_TINY = 1e-3
"""Amplitudes below this share of the usual one count alike."""


class Cues(NamedTuple):
    """Falls, spreads and ratios are natural logarithms of amplitudes."""

    constant: float
    roll_off: float
    """The spectrum's fall from a period of 6 pixels to one of 2.6, up to 1, ..."""
    cut_off: float
    """... and the rest of the fall to a period of 1.8. White noise has none."""
    coarse_fall: float
    """The fall from a period of 14 to one of 6, where noise has a plateau."""
    bend: float
    """How much steeper the first fall is than that. A power law has none."""
    skew: float
    """That of the flat blocks' fine detail, either way."""
    turning: float
    """How much the direction of the gradients differs between flat blocks, from 0 to 1."""
    coarse_spread: float
    """How much the blocks differ at a period of 14, ..."""
    spread: float
    """... and at one of 6."""
    strength: float
    """The amplitude at a period of 6, over the range."""
    free_colour: float = 0.0
    """The fourth root of `free_power`. From here on, a grey picture has 0."""
    free_power: float = 0.0
    """The power of the colour that brightness does not explain, as a share of that of brightness."""
    colour_spread: float = 0.0
    colour_strength: float = 0.0
    """`strength` again."""


WEIGHTS = Cues(
    constant=-11.33,
    roll_off=4.22,
    cut_off=12.69,
    coarse_fall=-1.13,
    bend=-0.82,
    skew=-5.75,
    turning=-8.46,
    coarse_spread=5.38,
    spread=-4.93,
    strength=-1.41,
    free_colour=10.13,
    free_power=-3.49,
    colour_spread=2.89,
    colour_strength=1.82,
)
"""From `benchmarks/noise_cues.py`."""


def chance_of_noise(flat: Flat, full_scale: float) -> float:
    return (1 + math.tanh(np.dot(WEIGHTS, read_cues(flat, full_scale)) / 2)) / 2


def read_cues(flat: Flat, full_scale: float) -> Cues:
    low, middle, high, top = (math.log(flat.power[0][band].mean()) / 2 for band in BANDS)
    w = flat.windows[:, :: len(flat.windows[0]) // (_MOST_WINDOWS + 1) + 1]
    # Single precision is quicker, and is enough once the level and the scale are out.
    w = np.multiply(w - w[..., :1, :1], math.exp(-middle), dtype=np.float32)
    detail = (
        4 * w[..., 2:-2, 2:-2] - w[..., :-4, 2:-2] - w[..., 4:, 2:-2] - w[..., 2:-2, :-4] - w[..., 2:-2, 4:]
    )
    detail = _centred(detail)
    size = detail[0].std(axis=1) + _TINY
    ranks, shape = np.argsort(size, kind="stable"), detail[0] / size[:, None]
    flattest, flatter = ranks[: len(ranks) // 4], ranks[: len(ranks) * 3 // 5]
    grain, calm = shape[flattest], w[0, flattest]
    slope = _centred(calm[:, 1:-1, 2:] - calm[:, 1:-1, :-2] + 1j * (calm[:, 2:, 1:-1] - calm[:, :-2, 1:-1]))
    lean = (slope * slope).mean(axis=1) / ((abs(slope) ** 2).mean(axis=1) + _TINY**2)
    coarse, fine = np.log(flat.bands / math.exp(2 * middle) + _TINY**2) / 2
    cues = Cues(
        constant=1.0,
        roll_off=min(middle - high, 1.0),
        cut_off=min(high - top + max(middle - high - 1, 0), 0.4),
        coarse_fall=low - middle,
        bend=min(max(2 * middle - high - low, 0), 1),
        skew=abs((grain * grain * grain).mean()),
        turning=abs(lean - lean.mean()).mean(),
        coarse_spread=math.log(coarse.std() + 0.02),
        spread=math.log(fine.std() + 0.02),
        strength=math.log(max(math.exp(middle) / full_scale, 0.005)),
    )
    if len(w) == 1:
        return cues
    colour = (detail[1:] ** 2).mean(axis=2).sum(axis=0)
    free = np.maximum(colour - ((detail[1:] * shape).mean(axis=2) ** 2).sum(axis=0), 0)
    share = min(np.median((free / size**2)[flatter]), 1)
    return cues._replace(
        free_colour=share**0.25,
        free_power=share,
        colour_spread=min(np.log(colour[flattest] + (20 * _TINY) ** 2).std(), 1.5),
        colour_strength=cues.strength,
    )


def _centred(blocks: Array) -> Array:
    """Each block as a row with a mean of 0."""
    rows = blocks.reshape(*blocks.shape[:-2], -1)
    return rows - rows.mean(axis=-1, keepdims=True)

"""The few numbers that describe a picture, estimated on one sample of it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..models import Model
from ..pictures.chunks import Box
from ..pipeline import Runner
from ..runtime.arrays import Array
from .appearance import Appearance, Heights
from .candidates import Candidates, Firing, Usual, find_candidates
from .constants import CONSTANTS, Constants
from .lossy import has_solid_regions
from .noise import (
    Smoothed,
    background_gradients,
    gradient_noise,
    quantile,
    sample,
    smoothed,
)
from .polarity import asymmetry, convexity
from .round_field import RoundField

_ROUNDING = 0.19
"""Rounding to whole counts leaves terraces. Their gradient is this many counts a smoothing width."""
_LEAST_NOISE = 2**-17
"""The same, for the 65,537 levels that any picture is rounded to."""
_CORRELATED = 1.5
"""Noise with this many times the gradient that its grain explains is not white."""
_HIDDEN, _PACKED = 4, 6.75
"""Below the first clarity, a picture's steepest fifth passes for noise. Packed objects get the second."""
_WIDEST_BLUR = 32
_GAIN = 1.15
"""More smoothing must make the edges this much clearer."""


@dataclass(frozen=True)
class Survey:
    """All that a tile needs to be segmented on its own."""

    appearance: Appearance
    sides: Array
    """Of a voxel, in pixels along X."""
    sensitivity: float = 1.0
    model: Model | None = None
    constants: Constants = CONSTANTS
    sigma: float = 0.0
    """The width of the smoothing."""
    noise: float = 0.0
    """The gradient of the smoothed noise along X."""
    usual: Usual | None = None
    reason: str = "no edge stands clear of the noise"
    """Why there is no usual object, if there is none."""

    def view(self, heights: Heights, runner: Runner, smooth: Smoothed | None = None) -> View:
        smooth = smooth or smoothed(heights.values, self.sigma, self.sides)
        firing = Firing.of(heights, smooth, self.noise, self.sides, self.model, runner, self.constants)
        return View(heights, smooth, find_candidates(firing, firing.basins), firing)


class View(NamedTuple):
    """A tile as the network saw it."""

    heights: Heights
    smooth: Smoothed
    candidates: Candidates
    firing: Firing


def fit(
    start: Survey, planes: Array, box: Box, foreground: str | None, diameter: float | None, runner: Runner
) -> tuple[Survey, View]:
    """Estimate polarity, colour, noise and the usual object from the (channels, ...) pixels of one box."""
    survey, view = _fit(start, planes, box, foreground, diameter, runner)
    field = start.appearance.padding
    if isinstance(field, RoundField) and not field.spanning and not _holds_objects(field, survey, view):
        bare = replace(start, appearance=replace(start.appearance, padding=None))
        return _fit(bare, planes, box, foreground, diameter, runner)
    return survey, view


def _holds_objects(field: RoundField, survey: Survey, view: View) -> bool:
    """Whether a disc holds several distinct objects. Otherwise it is one, with some texture."""
    c, usual, (black, white) = survey.constants, survey.usual, survey.appearance.levels
    if usual is None or usual.level * (white - black) < c.distinct * field.light:
        return False
    chosen = view.candidates.chosen(usual, c, survey.sensitivity)
    return len(np.unique(chosen[chosen > 0])) >= c.several


def _fit(
    start: Survey, planes: Array, box: Box, foreground: str | None, diameter: float | None, runner: Runner
) -> tuple[Survey, View]:
    look, heights = start.appearance.fitted(planes, box, foreground)
    c = start.constants
    clipped = np.mean(sample(planes) == look.levels[look.dark]) > 0.5
    # Small numbers on a ground of 0 are labels. In 8 bits, they may also be what lossy coding left of noise.
    labels = clipped and look.levels[0] == 0 and (planes.itemsize > 1 or has_solid_regions(planes))
    count = 0 if labels else _count(planes, look)

    def at(sigma: float) -> tuple[Smoothed, float]:
        smooth = smoothed(heights.values, sigma, start.sides)
        rounding = _ROUNDING * count / sigma if look.white_noise < count / 2 else 0
        white = look.white_noise * smooth.gain
        misfit = max(c.misfit * heights.slope, _LEAST_NOISE)
        measured, steep = gradient_noise(smooth, heights.outside), quantile(sample(smooth.gradient), 0.8)
        hidden = sigma == c.smoothing[0] and measured > max(steep / _HIDDEN, _CORRELATED * white)
        if hidden and convexity(heights.values, heights.outside) > c.packed:
            measured = steep / _PACKED
        return smooth, max(measured, white, rounding, misfit)

    def surveyed(smooth: Smoothed, noise: float) -> tuple[Survey, View]:
        survey = replace(start, appearance=look, sigma=smooth.sigma, noise=noise)
        view = survey.view(heights, runner, smooth)
        usual = view.candidates.usual(c, start.sensitivity, diameter)
        if usual is None:
            return survey, view
        usual = usual._replace(
            leak=c.leak * usual.edge * (look.dark and len(planes) > 1), glowing=not look.dark
        )
        reason = (
            "" if diameter else _why_noise(survey, view, usual, clipped) or _why_shading(survey, view, usual)
        )
        return (replace(survey, reason=reason) if reason else replace(survey, usual=usual)), view

    widest = min(max(heights.values.shape) / 16, (diameter or math.inf) / 4)
    survey, view = surveyed(
        *_clearest(map(at, [s for s in c.smoothing if s <= max(widest, c.smoothing[0])]), c)
    )
    sigma = min(_better_smoothing(survey, view), max(widest, c.smoothing[0]), c.smoothing[-1])
    if sigma > 1.5 * survey.sigma:
        usual = (coarser := surveyed(*at(sigma)))[0].usual
        if usual and (survey.usual or usual.diameter > c.peak * sigma):  # specks stay specks
            return coarser
    return survey, view


def _better_smoothing(survey: Survey, view: View) -> float:
    """What the first look at the objects themselves suggests."""
    c, usual, found = survey.constants, survey.usual, view.candidates
    # On a black ground, photon noise lies in the objects alone, where the first choice did not see it.
    if usual is None:
        hidden = (found.edge > c.clear * survey.noise) & (found.diameter > 2 * c.peak * survey.sigma)
        return survey.sigma * (2 if hidden.any() else 1)
    wanted = usual.diameter / (c.coarsest if usual.clarity < 2 * c.clear else c.finest)
    return max(wanted, min(2 * survey.sigma, usual.diameter / 6)) if usual.clarity < c.clear else wanted


def _clearest(trials: Iterable[tuple[Smoothed, float]], c: Constants) -> tuple[Smoothed, float]:
    """The least smoothing at which the main edges are clear, or beyond which they get little clearer."""
    best, clearest = [], -1.0
    for smooth, noise in trials:
        clarity = _main_edge(smooth.gradient, c.significant * noise) / noise
        if clearest > c.clear * 2 / 3 and clarity < _GAIN * clearest:
            break
        if clarity > clearest:
            best, clearest = [(smooth, noise)], clarity
        if clarity > c.clear:
            break
    return best[0]


def _why_noise(survey: Survey, view: View, usual: Usual, clipped: bool) -> str:
    """Noise that was clipped or smoothed is not Gaussian, and its specks can pass for small objects."""
    c, widths = survey.constants, usual.diameter / survey.sigma
    if survey.sigma > c.smoothing[0]:  # an average over many pixels is Gaussian again
        return ""
    if clipped and widths < c.peak:
        return "the background is clipped, and only specks of noise rise above it"
    correlated = survey.noise > _CORRELATED * survey.appearance.white_noise * view.smooth.gain
    if correlated and widths < 2 * c.peak and usual.edge < c.sure * survey.noise:
        dip = quantile(background_gradients(view.smooth, view.heights.outside), 0.997)
        alike = asymmetry(view.heights.values, view.heights.outside) < c.lopsided
        if alike and usual.edge * math.sqrt(survey.sensitivity) < c.ripple * dip:
            return "its ripples fall as steeply as they rise, as noise does"
    return ""


def _why_shading(survey: Survey, view: View, usual: Usual) -> str:
    """The polynomial leaves hills of strong shading. More smoothing flattens an edge, but hardly a slope."""
    c, gradient = survey.constants, view.smooth.gradient
    if usual.diameter < max(c.widest_spot, 0.1 * min(gradient.shape[-2:])) or usual.level > c.residue:
        return ""
    sigma = min(max(usual.diameter / 12, 2.5 * survey.sigma), _WIDEST_BLUR)
    softer = smoothed(view.heights.values, sigma, survey.sides).gradient
    # Mirroring flattens any slope at the border, so that is left out.
    margins = [min(round(1.5 * sigma), size // 4) for size in gradient.shape[-2:]]
    inner: Any = (..., *(slice(margin, -margin or None) for margin in margins))
    gradient, softer = gradient[inner], softer[inner]
    steep = gradient > usual.edge / 2
    if not steep.any() or softer[steep].sum() > c.hill * gradient[steep].sum():
        return "it holds only uneven light, which has no edges"
    return ""


def _count(planes: Array, look: Appearance) -> float:
    """The height of one count, or 0 if the pixels are not whole numbers."""
    if planes.dtype.kind == "f":
        return 0.0
    levels = np.unique(sample(planes)).astype(float)
    return (np.diff(levels).min() if len(levels) > 4 else 1) / (look.levels[1] - look.levels[0])


def _main_edge(gradient: Array, least: float) -> float:
    """The gradient below which half of the squared gradients above `least` lie."""
    steep = np.sort(sample(gradient[gradient > least])) if gradient.max() > least else np.zeros(1)
    energy = np.square(steep, dtype=float).cumsum()
    return float(steep[np.searchsorted(energy, energy[-1] / 2)])

"""The global thresholds against which the book measures its networks."""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy
from skimage import filters

from ..arrays import Array, stretch


def mean(stimulus: Array, threads: int | None = None) -> Array:
    return stimulus > filters.threshold_mean(stimulus)


def otsu(stimulus: Array, threads: int | None = None) -> Array:
    levels = _levels(stimulus)
    return levels > filters.threshold_otsu(hist=np.bincount(levels.ravel()))


def histogram_entropy(stimulus: Array, threads: int | None = None) -> Array:
    """Kapur's threshold: the entropies of the two classes' histograms have the largest sum."""
    levels = _levels(stimulus)
    counts = np.bincount(levels.ravel())
    sizes, terms = counts.cumsum(), xlogy(counts, counts).cumsum()
    classes = (sizes[:-1], terms[:-1]), (sizes[-1] - sizes[:-1], terms[-1] - terms[:-1])
    return levels > np.argmax(sum(np.log(size) - term / size for size, term in classes))


def _levels(stimulus: Array) -> Array:
    return np.rint(stretch(stimulus) * 255).astype(np.uint8)

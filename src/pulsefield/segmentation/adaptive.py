"""The default: objects of any size, under uneven light and noise."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .background import height_above_background
from .capture import CELL, Capture, Scene, edge_height
from .edges import find_edges
from .fields import blank
from .grids import as_volume, enlarge_like

_BETA = 1.5
_SHARPNESS = 0.2
"""The share of the slope taken off the height, so that linking widens soft outlines but not crisp ones."""


def adaptive(stimulus: Array, threads: int | None = None) -> Array:
    scene = object_scene(stimulus)
    return blank(stimulus) if scene is None else scene.fire(threads).reshape(stimulus.shape)


def object_scene(stimulus: Array) -> Scene | None:
    """What the network sees of a stimulus, or None if that holds only noise and shading."""
    volume = as_volume(stimulus)
    edges = find_edges(volume)
    if edges is None:
        return None
    height, level = height_above_background(edges)
    if level < 0.2 * edges.typical:
        return None
    local = edge_height(height, edges.slope, max(0.3 * edges.typical, 4 * edges.noise), 0.7)
    # Smoothing is undone, and linking trusted, as far as the noise allows.
    spare = np.subtract(volume, edges.level, out=edges.level)
    height += np.divide(spare, 1 + (8 * edges.grain / edges.typical) ** 2, out=spare)
    beta = _BETA / (1 + (12 * edges.noise / edges.typical) ** 2)
    height -= np.multiply(edges.slope, _SHARPNESS, out=spare)
    height /= enlarge_like(local.clip(0.3 * level, 1.2 * level, out=local), CELL, volume)
    return Scene(Capture(beta=beta, onset=max(0.25 * edges.typical, 5.5 * edges.noise)), height, edges.slope)

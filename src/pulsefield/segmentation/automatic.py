"""Segmentation by the SPCNN with automatic parameters (Chen, Park, Ma and Ala 2011)."""

from __future__ import annotations

from ..arrays import Array
from ..engine import run
from ..models import SPCNN

_MARGIN = 1 / 512
_FIRST_SEGMENT = 3


def spcnn(stimulus: Array, threads: int | None = None) -> Array:
    """The network's first segment, which is the part above the Otsu threshold."""
    # The parameters assume that all fire at step 1 and none at step 2, which fails at exactly 0 and 1.
    inside = stimulus * (1 - 2 * _MARGIN) + _MARGIN
    return run(SPCNN(), inside, _FIRST_SEGMENT, "pulses", border="mirror", threads=threads).pulses[-1]

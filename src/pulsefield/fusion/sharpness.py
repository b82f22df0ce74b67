"""Which frame of a stack is sharpest in each cell of a grid, and how sure that is."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Array
from .filters import blur, resized

_SCALES = 3
_RIM = 4
"""Cells beside a frame's edge do not vote: cameras and filters leave false edges there."""
_CLEAR = 4.0
"""A scale shows the focus clearly if its detail is this many times its noise."""
_GLOW_CELLS = 6
_COARSER = 0.8
"""The discount on each coarser scale, which sees soft edges better but places them worse."""


class Survey:
    """Running extremes over the frames, so its memory does not depend on their number."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.cell = min(max(round(math.sqrt(math.prod(shape)) / 400), 2), 8) if min(shape) >= 128 else 1
        """The side of a cell, in pixels."""
        self.grid = tuple(max(1, side // self.cell) for side in shape)
        self._sharpest = np.full((_SCALES, *self.grid), -1, np.float32)
        self._softest = np.full_like(self._sharpest, np.inf)
        self._frame = np.zeros_like(self._sharpest)
        self._brightest = np.full(self.grid, -np.inf, np.float32)
        self._darkest = np.full(self.grid, np.inf, np.float32)
        self._rim = min(_RIM, min(self.grid) // 16)

    def add(self, index: int, grey: Array, valid: Array | None) -> None:
        covered = np.ones(self.grid, np.uint8)
        if valid is not None:
            covered = (resized(valid.astype(np.float32), self.grid) > 0.999).view(np.uint8)
        square = np.ones((2 * self._rim + 1,) * 2, np.uint8)
        votes = cv2.erode(covered, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)).view(bool)
        level = resized(grey, self.grid)
        np.maximum(self._brightest, level, out=self._brightest, where=votes)
        np.minimum(self._darkest, level, out=self._darkest, where=votes)
        for scale in range(_SCALES):
            smooth = blur(grey, max(self.cell / 4, 0.5) if scale == 0 else 0.7)
            curvature = np.abs(cv2.Laplacian(smooth, -1, borderType=cv2.BORDER_REFLECT))
            sharpness = blur(resized(curvature, self.grid), 1 + scale / 2)
            wins = votes & (sharpness > self._sharpest[scale])
            np.copyto(self._frame[scale], index, where=wins)
            np.maximum(self._sharpest[scale], sharpness, out=self._sharpest[scale], where=votes)
            np.minimum(self._softest[scale], sharpness, out=self._softest[scale], where=votes)
            grey = resized(smooth, tuple(max(1, side // 2) for side in smooth.shape))

    def verdict(self) -> tuple[Array, Array]:
        """Each cell's certainty, from 0 to 1, and its sharpest frame, at the scale that is surest.

        The glow around a defocused bright object is sharper than the plain ground under it. But there the
        frames differ far more in brightness than in detail, and a far stronger edge is near. Both take
        the certainty away.
        """
        seen = self._sharpest[0] >= 0
        if not seen.any():
            return np.zeros(self.grid, np.float32), self._frame[0]
        sharpest, softest = (np.where(seen, values, 0) for values in (self._sharpest, self._softest))
        lead = sharpest - softest
        peak = np.quantile(lead[:, seen], 0.995, axis=1)
        noise = np.maximum(np.median(softest[:, seen], axis=1), 0.005 * lead.max(axis=(1, 2)) + 1e-12)
        finest = int(np.minimum(peak / noise, _CLEAR).argmax())
        change = np.where(seen, self._brightest - self._darkest, 0)
        # The wider blur reaches a glow's outer edge, where the change itself is still small.
        change = np.maximum(blur(change, 1), blur(change, _GLOW_CELLS))
        certainty, frame = np.zeros(self.grid, np.float32), self._frame[finest].copy()
        for scale in range(finest, _SCALES):
            glow = change / 2 + blur(sharpest[scale], 2 * _GLOW_CELLS)
            here = (lead[scale] - noise[scale] / 2) / (sharpest[scale] + noise[scale] + glow)
            here *= _COARSER ** (scale - finest)
            np.copyto(frame, self._frame[scale], where=here > certainty)
            np.maximum(certainty, here, out=certainty)
        inner = tuple(slice(self._rim, side - self._rim) for side in self.grid)
        return certainty, np.pad(frame[inner], self._rim, "edge")

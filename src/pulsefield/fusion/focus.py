"""The default for focus: one reading of the frames to choose among them, and one to blend them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..pictures import shared_range
from .alignment import Frames, largest_shift
from .filters import guided, resized
from .networks import Capture, pulse
from .sharpness import Survey
from .sources import Range, cast, unit, working_dtype

_REACH = 128
"""The most cells that a wave travels."""
_LEAST_CERTAINTY = 0.25
"""Cells with less than this share of the highest certainty start no wave."""
_SEAM_CELLS, _SEAM_EPSILON = 3, 0.01
_TRACE = 1e-10
"""A weight that counts only where the chosen frame has no data."""


@dataclass(frozen=True, eq=False)
class Stacked:
    """A fused focus stack.

    Attributes
    ----------
    image
        The result, on the first frame's grid.
    depth
        The frame, from 0, that gave most to each pixel. None for methods other than the default.
    transforms
        For each frame, the 3 x 3 matrix from the result's (x, y, 1) to the frame's.
    unmatched
        The names of frames that could not be registered. Each keeps the transform of the one before it.
    """

    image: Array = field(repr=False)
    depth: Array | None = field(repr=False)
    transforms: list[Array] = field(repr=False)
    unmatched: list[str]
    shape: tuple[int, ...] = field(repr=False)

    @property
    def shifts(self) -> list[float]:
        """How far each frame was moved, in pixels, at the corner that moved most."""
        return [largest_shift(each, self.shape) for each in self.transforms]

    @property
    def common(self) -> tuple[slice, slice]:
        """The rows and columns that every frame covers."""
        bottom, right = (side - 1 for side in self.shape)
        corners = np.array([[0, 0, 1], [right, 0, 1], [0, bottom, 1], [right, bottom, 1]]).T
        x, y, _ = np.moveaxis(np.linalg.inv(self.transforms) @ corners, 1, 0)
        spans = (y[:, :2], y[:, 2:]), (x[:, ::2], x[:, 1::2])
        rows, columns = (
            slice(math.ceil(low.max()), max(math.floor(high.min()) + 1, 0)) for low, high in spans
        )
        return rows, columns


def fuse_frames(
    frames: Frames, linking: bool, threads: int | None, progress: Callable[[float], None]
) -> tuple[Array, Array]:
    """The fused picture and its depth map."""
    survey, first = Survey(frames.shape), frames.sources.first.pixels
    scale, colour = shared_range([first]), False
    low, high = np.inf, -np.inf
    for index, frame in enumerate(frames):
        survey.add(index, unit(frame.grey, scale), frame.valid)
        low, high = min(low, float(frame.pixels.min())), max(high, float(frame.pixels.max()))
        colour |= frame.pixels.ndim == 3
        progress(0.6 * (index + 1) / len(frames))
    certainty, own = survey.verdict()
    chosen = _agree(certainty, own, threads) if linking else own
    total, depth = _blend(frames, chosen, own, survey.cell, (low, high), colour, progress)
    return cast(total if colour else total[..., 0], first.dtype, (low, high)), depth


def _agree(certainty: Array, own: Array, threads: int | None) -> Array:
    sure = certainty > _LEAST_CERTAINTY * certainty.max()
    if not sure.any():
        return np.zeros_like(own)
    model = Capture()
    # High enough that the weakest wave is still above an undecided cell's 0 at the end of its reach.
    strength = np.log(np.where(sure, certainty / certainty.max(), 1)) + np.float32(2 * _REACH * model.fade)
    commonest = np.bincount(own[sure].astype(int)).argmax()
    start = [np.where(sure, strength, 0), np.where(sure, own, np.float32(commonest))]
    return pulse(model, start, min(_REACH, max(own.shape)), "state", threads=threads).state["frame"]


def _blend(
    frames: Frames,
    chosen: Array,
    own: Array,
    cell: int,
    levels: Range,
    colour: bool,
    progress: Callable[[float], None],
) -> tuple[Array, Array]:
    shape, dtype = frames.shape, working_dtype(frames.sources.first.pixels.dtype)
    total = np.zeros((*shape, 3 if colour else 1), dtype)
    weights, heaviest = np.zeros(shape, dtype), np.zeros(shape, np.float32)
    depth = np.zeros(shape, np.uint8 if len(frames) <= 256 else np.uint16)
    scale = levels if levels[0] < levels[1] else (0.0, 1.0)
    for index, frame in enumerate(frames):
        weight = _TRACE * resized((own == index) + np.float32(1e-3), shape)
        if (chosen == index).any():
            region = resized((chosen == index).astype(np.float32), shape)
            seamed = guided(unit(frame.grey, scale), region, _SEAM_CELLS * cell, _SEAM_EPSILON)
            weight += np.square(np.clip(seamed, 0, 1, out=seamed), out=seamed)
        if frame.valid is not None:
            # A pixel that no frame covers keeps what the first has there.
            weight = np.where(frame.valid, weight, np.float32(0 if index else _TRACE**2))
        planes = np.broadcast_to(np.atleast_3d(frame.pixels), total.shape)
        for plane in range(total.shape[-1]):
            total[..., plane] += weight.astype(dtype, copy=False) * planes[..., plane]
        weights += weight
        depth[weight > heaviest] = index
        np.maximum(heaviest, weight, out=heaviest)
        progress(0.6 + 0.4 * (index + 1) / len(frames))
    total /= weights[..., None]
    return total, depth

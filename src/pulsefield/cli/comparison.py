"""What `denoise` and `enhance` share: their output paths, and the before-and-after sheet."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import io
from ..arrays import Array
from ..denoising.planes import levels, unit
from ..io.frames import Frames
from ..views import contact_sheet, to_bytes
from .batch import Item

_SIDE = 640
_DETAIL = 320


def stand_in(frames: Frames, dtype: np.dtype | type) -> io.Image:
    """An image like the result, that takes no memory, for choosing a format before the work."""
    timed = "T" in frames.image.axes
    shape = (len(frames),) * timed + frames.pixels[0].shape
    return frames.image.derive(np.broadcast_to(np.zeros((), dtype), shape), "T" * timed + frames.axes)


def claim_result(item: Item, frames: Frames, label: str) -> Path:
    """The path of the new picture: in a folder, a format that loses nothing."""
    return item.output(label, io.lossless_suffix(stand_in(frames, frames.image.pixels.dtype)))


def sheet(frames: Frames, captioned: Sequence[tuple[str, Array]], ends: tuple[float, float]) -> Array:
    """Versions of a frame side by side, on one scale. Large ones get a second view, of the centre."""
    pictures = []
    for caption, pixels in captioned:
        plane = pixels[len(pixels) // 2] if "Z" in frames.axes else pixels
        shown = (
            to_bytes(plane) if plane.dtype == bool else levels(unit(plane, *ends), 0, 255, np.dtype(np.uint8))
        )
        pictures.append((caption, shown))
    rows, columns = pictures[0][1].shape[:2]
    views = [pictures]
    if max(rows, columns) > 2 * _SIDE:
        top, left = max(rows - _DETAIL, 0) // 2, max(columns - _DETAIL, 0) // 2
        views.append(
            [(f"{caption}, centre", p[top : top + _DETAIL, left : left + _DETAIL]) for caption, p in pictures]
        )
    side = min(max(rows, columns, _DETAIL), 2 * _SIDE) if len(views) == 1 else _SIDE
    return np.vstack([np.hstack([contact_sheet([picture], side) for picture in view]) for view in views])

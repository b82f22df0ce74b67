"""What `denoise` and `enhance` share: the channels they treat, and the before-and-after sheet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array
from ..denoising.planes import levels, unit
from ..io import Image
from ..io.frames import Frames
from ..views import contact_sheet, to_bytes
from .reduced import centre, overview

_SIDE = 640
_DETAIL = 320


class Channels:
    """The `frames` of the chosen channel or, if none is, of each of a microscope's channels."""

    def __init__(self, image: Image, channel: int | None) -> None:
        self.image = image = image.positive()
        count = image.pixels.shape[image.axes.index("C")] if "C" in image.axes else 1
        several = channel is None and count > 1
        self.frames = [Frames(image, each, "cleared") for each in (range(count) if several else [channel])]

    def blank(self, dtype: DTypeLike | None = None) -> Image:
        """A stand-in for a result that takes no memory, for choosing a format before the work."""
        dtype = self.image.pixels.dtype if dtype is None else dtype
        one = self.frames[0].blank(dtype, colour=True)
        if len(self.frames) == 1:
            return one
        shape, axes = self.image.pixels.shape, self.image.axes
        return self.image.derive(np.broadcast_to(np.expand_dims(one.pixels, axes.index("C")), shape), axes)

    def join(self, results: Sequence[Sequence[Array]]) -> Image:
        """The results for each channel's time points, as one image with the file's geometry."""
        images = [frames.join(own) for frames, own in zip(self.frames, results, strict=True)]
        if len(images) == 1:
            return images[0]
        axes = self.image.axes
        return self.image.derive(np.stack([image.pixels for image in images], axes.index("C")), axes)

    def summary(self, words: Sequence[str]) -> str:
        """What was said of each channel, in one line."""
        return (
            words[0] if len(words) == 1 else "; ".join(f"channel {n}: {own}" for n, own in enumerate(words))
        )


def views_of(frames: Frames, pixels: Array) -> list[Array]:
    """What `sheet` shows of a version of a frame: the whole and, if it is large, its centre."""
    whole = pixels[len(pixels) // 2] if "Z" in frames.axes else pixels
    if max(whole.shape[:2]) <= 2 * _SIDE:
        return [whole]
    detail = pixels[centre(pixels.shape, frames.axes, _DETAIL)]
    return [overview(pixels, frames.axes, 4 * _SIDE) if frames.image.lazy else whole, detail]


def sheet(captioned: dict[str, list[Array]], ends: tuple[float, float]) -> Array:
    """The `views_of` several versions side by side, on one scale."""

    def shown(view: Array) -> Array:
        return to_bytes(view) if view.dtype == bool else levels(unit(view, *ends), 0, 255, np.dtype(np.uint8))

    first = next(iter(captioned.values()))
    side = max(*first[0].shape[:2], _DETAIL) if len(first) == 1 else _SIDE
    rows = [
        [contact_sheet([(caption + part, shown(views[row]))], side) for caption, views in captioned.items()]
        for row, part in enumerate(("", ", centre")[: len(first)])
    ]
    return np.vstack([np.hstack(row) for row in rows])

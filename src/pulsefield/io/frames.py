"""An image's time points, to be treated one by one on a shared scale."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from ..arrays import Array, DataRange, black_and_white, to_unit
from ..pictures import shared_range, to_grey
from .image import Image


class Frames:
    """The time points of one channel. A picture or volume is a single one."""

    def __init__(self, image: Image, channel: int | None = None) -> None:
        self.image = image = image.positive()
        self._frames = list(image.frames(channel))
        self.pixels = [frame.pixels for frame in self._frames]
        self.axes = self._frames[0].axes
        self.channel_axis = -1 if "S" in self.axes else None
        """Pass it to tasks: the file's word on colour wins over the array's shape."""

    def __len__(self) -> int:
        return len(self.pixels)

    def grey(self, time: int) -> Array:
        """One time point, with colour as its luma."""
        return to_grey(self.pixels[time], self.channel_axis)

    @cached_property
    def data_range(self) -> tuple[float, float]:
        """The lowest and highest grey level over all time points."""
        return shared_range(self.grey(time) for time in range(len(self)))

    def stimulus_range(self, stated: DataRange | None = None) -> tuple[float, float]:
        """The stated range; else that of 8-bit pixels or unit floats, as in `run`; else the data's own."""
        dtype = self.image.pixels.dtype
        if stated is not None:
            return black_and_white(dtype, stated)
        low, high = self.data_range
        if dtype == np.uint8 and high > 1:
            return 0, self.image.white or 255
        return (0, 1) if low >= 0 and 0.1 <= high <= 1 else (low, high)

    def stimulus(self, time: int = 0, stated: DataRange | None = None) -> Array:
        """One time point as `pulsefield run` gives it to a network: grey, from 0 to 1."""
        grey = self.grey(time)
        unit = to_unit(grey, self.stimulus_range(stated))
        return np.clip(unit, 0, 1, out=None if np.may_share_memory(unit, grey) else unit)

    def map(self, task: Callable[[Array], Array], progress: Callable[[float], None]) -> Image:
        """Apply `task` to the pixels of each time point, and `join` the results."""
        results = []
        for pixels in self.pixels:
            results.append(task(pixels))
            progress(len(results) / len(self))
        return self.join(results)

    def join(self, results: Iterable[Array]) -> Image:
        """One result for each time point, grey or colour, as an image with the file's geometry."""
        arrays = list(results)
        axes = self.axes[: arrays[0].ndim]
        if "T" not in self.image.axes:
            return self._frames[0].derive(arrays[0], axes)
        return self.image.derive(np.stack(arrays), "T" + axes)

    def blank(self, dtype: type) -> Image:
        """A stand-in for a grey result that takes no memory, for `lossless_suffix` before the work."""
        axes = "T" * ("T" in self.image.axes) + self.axes.removesuffix("S")
        shape = [
            size for axis, size in zip(self.image.axes, self.image.pixels.shape, strict=True) if axis in axes
        ]
        return self.image.derive(np.broadcast_to(np.zeros((), dtype), shape), axes)

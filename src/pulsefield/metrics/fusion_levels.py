"""Puts pictures in different units on one scale, for fusing them and for scoring the result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, DataRange, as_finite, black_and_white
from ..errors import InputError
from ..pictures import LUMA, ChannelAxis, colour_axis, shared_range, to_grey


def common_scale(pictures: Sequence[Array], data_range: DataRange | None = None) -> list[tuple[float, float]]:
    """The black and white level of each modality.

    Pictures that each span half of their joint range share it, which keeps their contrast as it is. Others
    are taken to be in different units, and each has its own range.

    >>> common_scale([np.array([0, 255]), np.array([20, 200])])
    [(0.0, 255.0), (0.0, 255.0)]
    >>> common_scale([np.array([-1000, 3000]), np.array([0, 900])])
    [(-1000.0, 3000.0), (0.0, 900.0)]
    """
    if data_range is not None:
        return [black_and_white(pictures[0].dtype, data_range)] * len(pictures)
    low, high = shared_range(pictures)
    own = [(float(picture.min()), float(picture.max())) for picture in pictures]
    if all(top == bottom or 2 * (top - bottom) >= high - low for bottom, top in own):
        return [(low, high)] * len(pictures)
    return [shared_range([picture]) for picture in pictures]


def grey_levels(images: Sequence[ArrayLike], channel_axis: ChannelAxis) -> list[Array]:
    """Grey pictures or volumes of one size, as whole levels from 0 to 255 in float64."""
    arrays = [as_finite(image, "a picture") for image in images]
    greys = []
    for array, (black, white) in zip(arrays, common_scale(arrays), strict=True):
        grey, axis = to_grey(array, channel_axis).astype(float), colour_axis(array, channel_axis)
        if array.dtype != np.uint8:
            grey = (grey - black) * (255 / (white - black))
        elif axis is not None and array.shape[axis] > 1:  # in float32, some levels round the other way
            grey = np.moveaxis(array, axis, -1)[..., :3] @ LUMA
        greys.append(np.rint(grey))
    if len({grey.shape for grey in greys}) > 1 or greys[0].ndim < 2:
        shapes = ", ".join(str(grey.shape) for grey in greys)
        raise InputError(f"the pictures have shapes {shapes}: give pictures or volumes of one size")
    return greys

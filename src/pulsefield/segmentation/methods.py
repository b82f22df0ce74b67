"""`segment` and its table of methods."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, DataRange
from ..errors import check_choice
from ..pictures import ChannelAxis, to_stimulus
from .automatic import spcnn
from .entropy import cross_entropy, max_entropy

Method = Callable[[Array, int | None], Array]
"""From a stimulus in 0 to 1 that is not constant, and a thread count, to the mask of its bright side."""

METHODS: dict[str, Method] = {"spcnn": spcnn, "max-entropy": max_entropy, "cross-entropy": cross_entropy}
DEFAULT_METHOD = "spcnn"
FOREGROUNDS = ("bright", "dark")


def segment(
    image: ArrayLike,
    method: str | None = None,
    foreground: str = "bright",
    *,
    channel_axis: ChannelAxis = "auto",
    data_range: DataRange | None = None,
    threads: int | None = None,
) -> Array:
    """Split an image or volume into objects and background.

    Parameters
    ----------
    image
        A signal, image or volume of any real dtype. Colour is reduced to its luma.
    method
        "spcnn" (the default; Chen and others 2011), "max-entropy" (after Ma, Dai and Li 2002) or
        "cross-entropy" (after Ma, Liu and Qian 2004). The last two are reconstructions.
    foreground
        Whether the objects are "bright" or "dark".
    channel_axis
        The colour axis. By default a last axis of length 3 is colour; None says that it is not.
    data_range
        (black, white), for frames that should share one scale. By default the image's own extremes.
    threads
        All usable cores by default.

    Returns
    -------
    Booleans in the image's shape, without its colour axis; True on the objects. A constant image has
    no objects.

    Examples
    --------
    >>> import pulsefield as pf
    >>> pf.segment([[10, 12, 200], [11, 190, 210]]).astype(int)
    array([[0, 0, 1],
           [0, 1, 1]])
    """
    method = DEFAULT_METHOD if method is None else method
    check_choice("method", method, METHODS)
    check_choice("foreground", foreground, FOREGROUNDS)
    stimulus = to_stimulus(image, channel_axis, data_range)
    if stimulus.min() == stimulus.max():
        return np.zeros(stimulus.shape, bool)
    bright = METHODS[method](stimulus, threads)
    return bright if foreground == "bright" else ~bright

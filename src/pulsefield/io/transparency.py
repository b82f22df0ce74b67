"""What a task sees in place of transparent pixels, whose stored colours are arbitrary or were erased."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from .image import Image

Ground = Literal["black", "white", "cleared"]
"""`cleared` is for results that keep the alpha: hidden pixels become 0, and no other changes."""


def hides_pixels(image: Image) -> bool:
    """An alpha of all zeros is padding, which some programs leave unset."""
    return image.alpha is not None and bool(image.alpha.min() == 0) and bool(image.alpha.max() > 0)


def on_ground(image: Image, ground: Ground) -> Image:
    """The image as it looks on that ground. A drawing in the ground's own colour gets the opposite one."""
    if image.alpha is None or not hides_pixels(image):
        return image
    pixels, dtype = image.pixels, image.pixels.dtype
    alpha = image.alpha[..., None] if "S" in image.axes else image.alpha
    shown, places = alpha > 0, tuple(range(image.alpha.ndim))
    cleared = np.where(shown, pixels, dtype.type(0))
    if ground == "cleared":
        return replace(image, pixels=cleared)
    mean = np.asarray(cleared.sum(places, float) / shown.sum())
    mean = (mean if dtype.kind == "f" else np.rint(mean)).astype(dtype)
    filled = np.where(shown, pixels, mean)
    white = 255.0 if dtype == np.uint8 else float(filled.max()) or float(alpha.max())
    level = white if ground == "white" else 0.0
    if abs(mean.mean() - level) < white / 4 and (filled == mean).all():
        level = white - level
    flat = level + (filled - np.float32(level)) * (alpha / np.float32(alpha.max()))
    return replace(image, pixels=(flat if dtype.kind == "f" else np.rint(flat)).astype(dtype))

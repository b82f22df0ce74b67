"""Write an image in the format that its name asks for, if that format can hold it."""

from __future__ import annotations

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import OutputError
from .atomic import new_file
from .formats import DICOM, GIF, NIFTI, NPY, PBM, PNG, TIFF, Format, by_suffix
from .guards import quiet
from .image import Image


def write_image(path: str | PathLike[str], image: Image | ArrayLike, *, force: bool = False) -> None:
    """Write an `Image` or an array, keeping its depth and whatever metadata the format has room for.

    Masks are saved as 0 and 255 in picture formats, 0 and 1 in NIfTI and booleans in NPY. A format that
    cannot hold the pixels is an `OutputError` naming one that can, and so is an existing file without
    `force`.
    """
    path, image = Path(path), _as_image(image).positive()
    kind = by_suffix(path)
    if kind is None or kind is DICOM:
        problem = "DICOM is read-only" if kind else "its extension names no known format"
        raise OutputError(f"cannot write {path}: {problem}; use {lossless_suffix(image)}")
    if obstacle := _obstacle(kind, image):
        raise OutputError(
            f"cannot write {path}: {kind.name} cannot hold {obstacle}; use {lossless_suffix(image)}"
        )
    if not kind.alpha:
        image = replace(image, alpha=None)
    if image.pixels.dtype == bool and kind is not NPY:
        on = np.uint8(1 if kind is NIFTI else 255)
        alpha = None if image.alpha is None else image.alpha * on
        image = replace(image, pixels=image.pixels * on, alpha=alpha, white=None)
    with new_file(path, force=force) as temporary, quiet():
        kind.codec.write(temporary, image)


def lossless_suffix(image: Image | ArrayLike) -> str:
    """Return the natural extension that loses nothing: ".png", ".nii.gz", ".tif" or ".npy"."""
    image = _as_image(image)
    if not _obstacle(PNG, image):
        return ".png"
    if image.affine is not None and "Z" in image.axes and not _obstacle(NIFTI, image):
        return ".nii.gz"
    return ".npy" if _obstacle(TIFF, image) else ".tif"


def _as_image(image: Image | ArrayLike) -> Image:
    return image if isinstance(image, Image) else Image(np.asarray(image))


def _obstacle(kind: Format, image: Image) -> str | None:
    """Say what about the image the format cannot hold."""
    pixels, colour = image.pixels, "S" in image.axes
    dtype = "uint8" if pixels.dtype == bool else pixels.dtype.name
    if not re.fullmatch(kind.axes, image.axes):
        return "colour" if image.axes == "YXS" else f"axes {image.axes} of shape {pixels.shape}"
    if not re.fullmatch(kind.dtypes, dtype):
        return f"{dtype} pixels"
    if max(pixels.shape) > kind.longest_side:
        return f"a side longer than {kind.longest_side:,} pixels"
    if image.alpha is not None and not kind.alpha:
        opaque = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
        if (image.alpha != opaque).any():
            return "transparency (alpha)"
    if kind is NIFTI and colour and dtype != "uint8":
        return f"{dtype} colour"
    if kind is GIF and colour and GIF.codec.palette_of(pixels) is None:
        return "more than 256 colours"
    if kind is PBM and pixels.dtype != bool and not np.isin(pixels, (0, 255)).all():
        return "grey levels"
    return None

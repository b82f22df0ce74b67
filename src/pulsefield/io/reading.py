"""Read any supported file."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from ..errors import InputError
from .formats import DICOM, FORMATS, by_content
from .guards import decoding
from .image import Image


def read_image(path: str | PathLike[str]) -> Image:
    """Read an image file, or a folder that holds one DICOM series.

    The format is told from the content, not the name. Pixels come upright and at their stored depth.
    A file that is missing, damaged or larger than `MAX_PIXELS` is an `InputError` that names it.
    """
    path = Path(path)
    with decoding(path):
        if path.is_dir():
            return DICOM.codec.read_series(path)
        if path.stat().st_size == 0:
            raise InputError("the file is empty; copy or export it again")
        kind = by_content(path)
        if kind is None:
            names = ", ".join(known.name for known in FORMATS)
            raise InputError(f"it is damaged or not an image; the formats read are {names}")
        return kind.codec.read(path)

"""The little that is taken from EXIF. Nothing else in it is kept, so GPS and camera fields never travel."""

from __future__ import annotations

from PIL import ExifTags
from PIL.Image import Exif


def orientation(block: bytes | None) -> object:
    """Return the orientation tag of an EXIF block, or None if it is absent or damaged."""
    if not block:
        return None
    tags = Exif()
    try:
        tags.load(block)
        return tags.get(ExifTags.Base.Orientation)
    except Exception:  # broken metadata is no reason to refuse good pixels
        return None

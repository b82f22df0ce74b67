"""WebP. It is decoded by imagecodecs, because Pillow's decoder cannot be had without its global size limit."""

from __future__ import annotations

import struct
from pathlib import Path

import imagecodecs
import PIL.Image

from . import exif
from .guards import check_size
from .image import Image
from .samples import from_samples, orient, to_samples


def read(path: Path) -> Image:
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise EOFError("the data ends early")
    chunks, frames, start = {}, 0, 12
    while start + 8 <= end:
        name, length = struct.unpack_from("<4sI", data, start)
        chunks[name] = memoryview(data)[start + 8 : start + 8 + length]
        frames += name == b"ANMF"
        start += 8 + length + length % 2
    if header := chunks.get(b"VP8X"):  # without one, no side can pass 16,384
        check_size((frames or 1, *(1 + int.from_bytes(header[at : at + 3], "little") for at in (7, 4))))
    samples = imagecodecs.webp_decode(data, index=None)
    image = from_samples(samples, "T" * (samples.ndim == 4), profile=bytes(chunks.get(b"ICCP", b"")) or None)
    return orient(image, exif.orientation(bytes(chunks.get(b"EXIF", b""))))


def write(path: Path, image: Image) -> None:
    profile = image.profile if "S" in image.axes else None  # grey is stored as RGB, which its profile is not
    PIL.Image.fromarray(to_samples(image)).save(path, "WEBP", lossless=True, exact=True, icc_profile=profile)

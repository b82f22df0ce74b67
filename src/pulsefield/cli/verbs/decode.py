"""`pulsefield decode`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import io
from ...errors import InputError
from ..batch import Item, batched, run_batch
from ..options import Force, Inputs, Json, Output


@batched
def command(inputs: Inputs, output: Output, force: Force = False, as_json: Json = False) -> None:
    """Restore a picture that encode has compressed.

    Example: pulsefield decode photo.pfc -o photo-decoded.png
    """
    from ... import coding

    def find(paths: Sequence[Path]) -> list[Path]:
        found: list[Path] = []
        for path in paths:
            inside = sorted(path.glob("[!.]*")) if path.is_dir() else []
            coded = [file for file in inside if file.suffix.lower() == coding.SUFFIX]
            if path.is_dir() and not coded:
                raise InputError(f"{path} holds no {coding.SUFFIX} files: name the folder that does")
            found += coded or [path]
        return list(dict.fromkeys(found))

    def work(item: Item) -> tuple[str, dict[str, Any]]:
        pixels = coding.decode(item.source.read_bytes())
        image = io.Image(pixels, "YXS"[: pixels.ndim])
        io.write_image(item.output("decoded", io.lossless_suffix(image)), image, force=force)
        return f"{pixels.shape[1]} x {pixels.shape[0]}, {pixels.dtype}", {"shape": pixels.shape}

    run_batch(work, inputs, output, force=force, as_json=as_json, find=find)

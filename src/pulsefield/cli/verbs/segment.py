"""`pulsefield segment`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from typer import Option

from ... import io
from ...errors import OutputError, check_choice
from ..batch import Item, run_batch
from ..options import Channel, Force, Inputs, Json, Output, Threads


def command(
    inputs: Inputs,
    output: Output,
    method: Annotated[
        str | None, Option(metavar="NAME", help="spcnn (the default), max-entropy or cross-entropy.")
    ] = None,
    foreground: Annotated[Literal["bright", "dark"], Option(help="What the objects are.")] = "bright",
    overlay: Annotated[
        bool, Option("--overlay", help="Also save the picture with the objects marked.")
    ] = False,
    channel: Channel = None,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Separate objects from their background, and save the mask.

    Example: pulsefield segment cells.tif -o mask.png --overlay
    """
    from ...io.formats import JPEG, by_suffix
    from ...segmentation import DEFAULT_METHOD, METHODS, segment
    from .. import views
    from ..frames import Frames

    method = method or DEFAULT_METHOD
    check_choice("method", method, METHODS)

    def work(item: Item) -> tuple[str, dict[str, Any]]:
        frames = Frames(io.read_image(item.source), channel)
        suffix = io.lossless_suffix(frames.blank(bool))
        mask_path = item.output("mask", suffix)
        if by_suffix(mask_path) is JPEG:
            raise OutputError(f"cannot write {mask_path}: JPEG would blur the mask; use {suffix}")
        overlay_path = item.extra("overlay", ".png") if overlay else None
        scale: dict[str, Any] = {"channel_axis": frames.channel_axis, "data_range": frames.data_range}
        mask = frames.map(
            lambda pixels: segment(pixels, method, foreground, threads=threads, **scale), item.progress
        )
        io.write_image(mask_path, mask, force=force)
        if overlay_path:
            first = mask.pixels[0] if "T" in mask.axes else mask.pixels
            io.write_image(overlay_path, views.overlay(frames.grey(0), first), force=force)
        share = float(mask.pixels.mean())
        return f"{share:.1%} foreground", {"method": method, "foreground_share": share}

    run_batch(work, inputs, output, force=force, as_json=as_json)

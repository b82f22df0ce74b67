"""`pulsefield enhance`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

from ... import io
from ..batch import Item, batched, run_batch
from ..options import Channel, Force, Inputs, Json, Output, Threads, with_backend

_METERED_FRAMES = 32


@batched
@with_backend
def command(
    inputs: Inputs,
    output: Output,
    strength: Annotated[float, Option(metavar="S", help="From 0, which changes nothing, to 2.")] = 1.0,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="linked (the default) or unlinked; the book's time-matrix, modified or flm; "
            "scikit-image's equalise, clahe, unsharp or homomorphic.",
        ),
    ] = None,
    levels: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="BLACK WHITE", help="By default, from the file's bit depth."),
    ] = None,
    sheet: Annotated[bool, Option("--sheet", help="Also save a before-and-after sheet.")] = False,
    channel: Channel = None,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Lift dark and backlit pictures.

    Example: pulsefield enhance night.jpg -o bright.png --sheet
    """
    from ...enhancement import DEFAULT_METHOD, LIT_METHODS, check_options, enhance, level_range, meter
    from ...io.frames import Frames
    from .. import comparison

    method = method or DEFAULT_METHOD
    check_options(method, strength)

    def work(item: Item) -> tuple[str, dict[str, Any]]:
        frames = Frames(io.read_image(item.source, lazy="auto"), channel)
        path = comparison.claim_result(item, frames, "enhanced")
        sheet_path = item.extra("sheet", ".png") if sheet else None
        ranges = [level_range(pixels, levels or frames.image.white) for pixels in frames.pixels]
        black, white = min(low for low, _ in ranges), max(high for _, high in ranges)
        scale: dict[str, Any] = {"channel_axis": frames.channel_axis, "data_range": (black, white)}
        metered = frames.pixels[:: len(frames) // _METERED_FRAMES + 1]
        exposure = meter(metered, **scale) if method in LIT_METHODS else None
        result = frames.map(
            lambda pixels: enhance(
                pixels, method, strength, exposure=exposure, threads=item.threads, **scale
            ),
            item.progress,
        )
        lifted = result.pixels[0] if "T" in result.axes else result.pixels
        versions = {"before": frames.pixels[0], "after": lifted} if sheet else {}
        views = {caption: comparison.views_of(frames, pixels) for caption, pixels in versions.items()}
        means = [[pixels.mean(dtype=float) for pixels in stack] for stack in (frames.pixels, [result.pixels])]
        means, views = io.write_images({path: result}, [means, views], force=force)
        if sheet_path:
            io.write_image(sheet_path, comparison.sheet(views, (black, white)), force=force)
        before, after = ((float(sum(each)) / len(each) - black) / (white - black) for each in means)
        words = f"mean level {before:.0%} -> {after:.0%} of white ({white:g})"
        if exposure is not None and not exposure:
            words = "nothing to lift, so nothing changed"
        facts = {
            "method": method,
            "strength": strength,
            "range": [black, white],
            "mean_before": before,
            "mean_after": after,
        }
        return words, facts

    run_batch(work, inputs, output, force=force, as_json=as_json)

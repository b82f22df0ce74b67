"""`pulsefield denoise`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

from ... import io
from ..batch import Item, batched, run_batch
from ..options import Channel, Force, Inputs, Json, Output, Threads, with_backend


@batched
@with_backend
def command(
    inputs: Inputs,
    output: Output,
    noise: Annotated[
        str,
        Option(
            metavar="KIND", help="Remove only impulse, salt-and-pepper, random, gaussian or photon noise."
        ),
    ] = "auto",
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="linked (the default) or unlinked; the book's pcnn-median, pcnn-morphology or pcnnni; "
            "SciPy's mean, median, morphological or wiener.",
        ),
    ] = None,
    mask: Annotated[bool, Option("--mask", help="Also save the mask of the repaired impulses.")] = False,
    sheet: Annotated[bool, Option("--sheet", help="Also save a before-and-after sheet.")] = False,
    channel: Channel = None,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Work out the kind and level of noise, and remove it.

    Example: pulsefield denoise noisy.tif -o clean.tif --mask --sheet
    """
    from ...denoising import DEFAULT_METHOD, check_options, restore
    from ...io.frames import Frames, extremes
    from ...pictures import shared_range
    from .. import comparison

    method = method or DEFAULT_METHOD
    check_options(noise, method)

    def work(item: Item) -> tuple[str, dict[str, Any]]:
        frames = Frames(io.read_image(item.source, lazy="auto"), channel)
        path = comparison.claim_result(item, frames, "denoised")
        mask_path = item.extra("mask", io.lossless_suffix(frames.blank(bool, colour=True))) if mask else None
        sheet_path = item.extra("sheet", ".png") if sheet else None
        # Black and white of a single frame are its own extremes, or 0 and 1 under unclipped grain.
        ends = shared_range(extremes(frames.pixels)) if len(frames) > 1 else None
        results = []
        for pixels in frames.pixels:
            results.append(
                restore(
                    pixels,
                    noise,
                    method,
                    channel_axis=frames.channel_axis,
                    data_range=ends,
                    threads=item.threads,
                )
            )
            item.progress(len(results) / len(frames))
        images = {path: frames.join(result.image for result in results)}
        if mask_path:
            images[mask_path] = frames.join(result.mask for result in results)
        first = results[0]
        versions = {"before": frames.pixels[0], "after": first.image, "impulses": first.mask} if sheet else {}
        views = {caption: comparison.views_of(frames, pixels) for caption, pixels in versions.items()}
        repaired, views = io.write_images(images, [[r.mask.sum() for r in results], views], force=force)
        if sheet_path:
            if not repaired[0]:
                del views["impulses"]
            io.write_image(sheet_path, comparison.sheet(views, shared_range(views["after"])), force=force)
        share = int(sum(repaired)) / (first.mask.size * len(results))
        found = [result.noise for result in results if result.noise is not None]
        facts = {"method": method, "repaired_share": share, "noise": [_facts(each) for each in found]}
        return _summary(found, method, share), facts

    run_batch(work, inputs, output, force=force, as_json=as_json)


def _facts(noise: Any) -> dict[str, Any]:
    from dataclasses import asdict

    return {"kinds": noise.kinds, "sigma": noise.sigma} | asdict(noise)


def _summary(found: list[Any], method: str, share: float) -> str:
    noisy = [noise for noise in found if noise]
    if not found:
        words = f"filtered by {method}"
    elif not noisy:
        words = "found no noise, so nothing changed"
    else:
        words = f"found {noisy[0]}"
        if len(found) > 1:
            words += f" in the first of {len(noisy)} noisy time points"
    return f"{words}; repaired {share:.1%} of the pixels" if share else words

"""Rate against distortion beside JPEG, JPEG 2000 and WebP. `curves` writes docs/images/codec-curves.png."""

from __future__ import annotations

import io
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from segmentation_scenes import arguments, scaling, tiled
from skimage import data
from timing import best_seconds, print_table

import pulsefield as pf

RATES = (0.1, 0.15, 0.3, 0.6, 1.0)


def shaded_cells(seed, size=256):
    """Voronoi cells, each with its own smooth shading."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((size, size)) / size
    cells = np.argmin([np.hypot(y - a, x - b) for a, b in rng.random((12, 2))], axis=0)
    level, fy, fx = rng.uniform([[50], [-6], [-6]], [[205], [6], [6]], (3, 12))[:, cells]
    return np.rint(level + 45 * np.sin(fy * y + fx * x)).astype(np.uint8)


def psnr(decoded, image):
    return 10 * np.log10(255**2 / max(np.square(decoded.astype(float) - image).mean(), 1e-3))


def ours(image, **options):
    return [psnr(pf.decode(pf.encode(image, bpp=rate, **options)), image) for rate in RATES]


def peer(kind, settings, image):
    """Interpolated between the peer's settings; NaN at rates that it cannot reach."""
    points = []
    for options in settings:
        file = io.BytesIO()
        Image.fromarray(image).save(file, kind, **options)
        points.append((8 * file.tell() / image.size, psnr(np.array(Image.open(file).convert("L")), image)))
    return np.interp(RATES, *np.transpose(sorted(points)), left=np.nan, right=np.nan)


QUALITIES = [*range(0, 20), *range(20, 101, 4)]
CODECS = {
    "pulsefield": ours,
    "linking off": partial(ours, beta=0),
    "one region": partial(ours, beta=None),
    "JPEG": partial(peer, "JPEG", [{"quality": q, "optimize": True} for q in QUALITIES]),
    "JPEG 2000": partial(
        peer,
        "JPEG2000",
        [{"quality_layers": [8 / r], "irreversible": True, "no_jp2": True} for r in (0.08, *RATES, 1.2)],
    ),
    "WebP": partial(peer, "WEBP", [{"quality": q, "method": 6} for q in QUALITIES]),
}


def curves():
    photographs = data.camera(), data.astronaut(), data.chelsea()
    sets = {
        "Photographs": [np.array(Image.fromarray(x).convert("L"))[:300, :384] for x in photographs],
        "Piecewise-smooth pictures": [shaded_cells(seed) for seed in range(2)],
    }
    figure = Figure((10, 4), layout="constrained")
    for axes, (title, images) in zip(figure.subplots(1, 2), sets.items(), strict=True):
        means = {name: np.mean(list(map(codec, images)), axis=0) for name, codec in CODECS.items()}
        print_table((title, *map(str, RATES)), ((n, *(f"{v:.2f}" for v in row)) for n, row in means.items()))
        for name, row in means.items():
            if name != "linking off":
                axes.plot(RATES, row, ".:" if name == "one region" else ".-", label=name)
        axes.set(title=title, xlabel="bits per pixel", ylabel="PSNR (dB)")
        axes.legend()
    figure.savefig(Path(__file__).parents[1] / "docs/images/codec-curves.png", dpi=90)


def photographs(root):
    """The first six pictures of --data/denoise-bsd68/images, at 0.15 bits per pixel."""
    images = [np.array(Image.open(p).convert("L")) for p in sorted(root.glob("denoise-bsd68/images/*"))[:6]]
    rows = [("pulsefield", np.mean([psnr(pf.decode(pf.encode(x, bpp=0.15)), x) for x in images]))]
    rows += [(n, np.mean([CODECS[n](x)[RATES.index(0.15)] for x in images])) for n in ("JPEG", "JPEG 2000")]
    print_table(("Codec", "PSNR"), ((name, f"{value:.2f}") for name, value in rows))


if __name__ == "__main__":
    args, picture = arguments(__doc__, "curves", "photographs", "scaling"), data.camera()[::2, ::2]
    if args.part == "curves":
        curves()
    elif args.part == "scaling":
        scaling(partial(tiled, picture), lambda x: pf.decode(pf.encode(x, bpp=0.3)), args.peak_of)
        if not args.peak_of:
            coded = [pf.encode(tiled(picture, times), bpp=0.3) for times in (1, 10)]
            print(
                "Decoding alone, seconds:", np.round(best_seconds(*(partial(pf.decode, c) for c in coded)), 3)
            )
    elif args.data:
        photographs(args.data)
    else:
        raise SystemExit("photographs needs --data")

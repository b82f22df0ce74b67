"""Fits the weights that tell correlated noise from texture, and counts the errors on pictures held out.

    python benchmarks/noise_cues.py --real CC POLYU --clean BRODATZ BSDS500/images ...

A `--real` folder holds images/ and truth/. Clean pictures are also given generated noise. Each picture is cut
into crops, most of them where it is busiest. Half of the pictures are judged with the other half's weights.
"""

from __future__ import annotations

import argparse
import zlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
from denoising import blurred, compressed, demosaiced, enlarged, grainy, psnr
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data
from sklearn.linear_model import LogisticRegression
from timing import print_table

import pulsefield as pf
from pulsefield.pictures import noise, noise_cues

RNG = np.random.default_rng(0)
BUNDLED = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "grass", "gravel", "brick")
COUNTS = {
    "real, whole": 30,
    "real, cropped": 5,
    "real, made grey": 3,
    "generated, grey": 2,
    "clean, colour, whole": 4,
    "clean, grey, whole": 8,
}
"""How many times a case counts in the fit. Whole pictures and real noise matter most, and are few."""
HARMLESS = 12
"""A change to a clean picture is scored as if the picture had noise of this variance."""
SPOILERS = [
    lambda x, sigma: (grainy(x, sigma), x),
    lambda x, sigma: (compressed(grainy(x, sigma), 80), x),
    lambda x, sigma: (enlarged(grainy(x[:200, :200], sigma)), enlarged(x[:200, :200])),
    lambda x, sigma: (blurred(x, 0.7 * sigma, RNG.uniform(0.6, 1.6)), x),
    lambda x, sigma: (blurred(x, 0.7 * sigma, (0, RNG.uniform(0.8, 1.4))), x),
    lambda x, sigma: (demosaiced(x, sigma), x),
    lambda x, sigma: (compressed(demosaiced(x, sigma), 90), x),
]
"""The last two need colour."""


def read(path):
    pixels = np.array(Image.open(path).convert("RGB"))
    return pixels if np.ptp(pixels, axis=2).any() else pixels[..., 0]


def grey(image):
    return np.array(Image.fromarray(image).convert("L"))


def crops(image, sides):
    """The whole, up to 512 pixels; then for each side a place at random, and the busiest of twelve."""
    detail = ndimage.uniform_filter(ndimage.gaussian_laplace(1.0 * grey(image), 1.5) ** 2, 12)
    yield np.s_[:512, :512]
    for side in sides:
        if side <= min(detail.shape):
            corners = RNG.integers(np.subtract(detail.shape, side - 1), size=(12, 2))
            boxes = [np.s_[y : y + side, x : x + side] for y, x in corners]
            yield from (boxes[0], max(boxes, key=lambda box: np.quantile(detail[box], 0.1)))


def pages():
    for size in (9, 10, 13, 18):
        page = Image.new("L", (400, 300), 255)
        for top in range(10, 280, size + 3):
            line = "".join(RNG.choice(list("etaoin shrdlu cmfwyp"), 90))
            ImageDraw.Draw(page).text((10, top), line, 0, ImageFont.load_default(size))
        yield from ((f"page {size}", x) for x in (np.array(page), compressed(np.array(page), 92)))


def corpus(real, clean):
    """Rows of the group, the half, the picture and its truth."""
    for path in (path for folder in real for path in sorted(folder.glob("images/*"))):
        noisy, truth = read(path), read(path.parent.parent / "truth" / path.name)
        half = zlib.crc32(path.name.encode()) % 2
        for index, box in enumerate(crops(truth, (256, 192, 128, 96, 64))):
            yield "real, cropped" if index else "real, whole", half, noisy[box], truth[box]
            if index % 2 == 0:
                yield "real, made grey", half, grey(noisy[box]), grey(truth[box])
    paths = [path for folder in clean for path in sorted(folder.rglob("*.[pj][np]g"))]
    bundled = [(name, getattr(data, name)()) for name in BUNDLED]
    for name, image in [*((path.parent.name + path.name, read(path)) for path in paths), *bundled, *pages()]:
        half, kind = zlib.crc32(name.encode()) % 2, "colour" if image.ndim == 3 else "grey"
        for index, box in enumerate(crops(image, (200, 128, 64))):
            yield f"clean, {kind}, {'cropped' if index else 'whole'}", half, image[box], image[box]
            if index in (3, 4):
                yield f"clean, {kind}, cropped", half, *[enlarged(image[box])] * 2
            if index < 5:
                spoil = SPOILERS[RNG.integers(7 if image.ndim == 3 else 5)]
                yield f"generated, {kind}", half, *spoil(image[box], RNG.choice([8, 12, 16, 24, 36]))


def gain(result, image, truth):
    if np.array_equal(image, truth):
        return -10 * np.log10(1 + np.mean((result - 1.0 * truth) ** 2) / HARMLESS)
    return psnr(result, truth) - psnr(image, truth)


def lesson(image, truth):
    """The cues, and what is gained by saying yes rather than no. None if they are not asked."""
    cues = []
    with patch.object(
        noise, "chance_of_noise", lambda *given: cues.append(noise_cues.read_cues(*given)) or 0
    ):
        no = gain(pf.denoise(image), image, truth)
    with patch.object(noise, "chance_of_noise", lambda *given: 1):
        yes = gain(pf.denoise(image), image, truth)
    return (cues[0], yes - no * (no > 0)) if len(cues) == 1 and yes != no else None


def fitted(rows, lessons, halves):
    """An error costs what it loses."""
    chosen = [
        (*own, COUNTS.get(row[0], 1))
        for row, own in zip(rows, lessons, strict=True)
        if own and row[1] in halves
    ]
    cues, gains, counts = map(np.array, zip(*chosen, strict=True))
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    return model.fit(cues, gains > 0, counts * abs(gains.clip(-5, 4))).coef_[0].round(2).tolist()


def report(rows, gains):
    def line(group):
        own = np.array([each for row, each in zip(rows, gains, strict=True) if row[0] == group])
        left = "" if group.startswith("clean") else str((own < 0.3).sum())
        return [group, str(len(own)), f"{own.mean():.2f}", left, str((own < -2).sum())]

    header = ["Pictures", "Number", "Mean gain", "Gain under 0.3", "Loss over 2"]
    print_table(header, map(line, sorted({row[0] for row in rows})))


def held_out(rows, lessons):
    weights = [fitted(rows, lessons, [1 - half]) for half in (0, 1)]
    for _, half, image, truth in rows:
        with patch.object(noise_cues, "WEIGHTS", weights[half]):
            yield gain(pf.denoise(image), image, truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--real", type=Path, nargs="+", required=True)
    parser.add_argument("--clean", type=Path, nargs="+", required=True)
    options = parser.parse_args()
    rows = list(corpus(options.real, options.clean))
    lessons = [lesson(*row[2:]) for row in rows]
    report(rows, list(held_out(rows, lessons)))
    print(noise_cues.Cues(*fitted(rows, lessons, [0, 1])))


if __name__ == "__main__":
    main()

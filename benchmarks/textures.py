"""Invariant retrieval and noisy-image recognition from one example a class, beside Gabor and LBP features.

python benchmarks/textures.py --data BRODATZ
"""

from __future__ import annotations

import argparse
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from faces_data import as_bytes, noisy, read_classes
from scipy import fft
from scipy import ndimage as ndi
from skimage.feature import local_binary_pattern
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from timing import print_table

import pulsefield as pf

SIDE = 128


def patch(image, angle=0.0, scale=1.0, shift=(0, 0)):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / scale
    offset = np.array(image.shape) / 2 + shift - turn @ [SIDE / 2, SIDE / 2]
    return as_bytes(ndi.affine_transform(image.astype(float), turn, offset, (SIDE, SIDE), mode="mirror"))


def lbp(image):
    rings = [(local_binary_pattern(image, points, points // 8, "uniform"), points) for points in (8, 16, 24)]
    return np.sqrt(np.concatenate([np.bincount(c.astype(int).ravel(), minlength=p + 2) for c, p in rings]))


@cache
def gabor_bank():
    down, across = np.meshgrid(fft.fftfreq(SIDE), fft.fftfreq(SIDE), indexing="ij")
    centres = np.outer([0.03, 0.06, 0.12, 0.24], np.exp(1j * np.pi * np.arange(6) / 6))[..., None, None]
    return np.exp(-0.5 * np.abs((across + 1j * down - centres) / (0.28 * centres)) ** 2).astype(np.float32)


def gabor(image):
    """Mean and deviation of 4 x 6 magnitudes, freed of rotation by a Fourier transform over orientation."""
    spectrum = fft.fft2(((image - image.mean()) / image.std()).astype(np.float32))
    magnitudes = np.abs(fft.ifft2(spectrum * gabor_bank()))
    return np.abs(fft.rfft(np.log([magnitudes.mean((2, 3)), magnitudes.std((2, 3))]))).ravel()


def peer(describe):
    features = FunctionTransformer(lambda images: np.array([describe(image) for image in images]))
    return make_pipeline(features, KNeighborsClassifier(1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="one subfolder a class; pictures of 320 pixels"
    )
    parser.add_argument("--queries", type=int, default=3, help="of each class in each column")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The number of unique classes")
    images, labels = read_classes(options.data)
    images = [images[index] for index in np.unique(labels, return_index=True)[1]]
    rng, truth = np.random.default_rng(0), np.arange(len(images)).repeat(options.queries)

    def queries(turned=0, scaled=0, shift=0):
        def moves():
            return (
                rng.uniform(0, 2 * np.pi) * turned,
                1.25 ** (rng.uniform(-1, 1) * scaled),
                rng.uniform(-shift, shift, 2),
            )

        return [patch(images[label], *moves()) for label in truth]

    def speckled(image, share):
        chance = rng.random(image.shape)
        return np.where(chance < share, 255 * (chance < share / 2), image).astype(np.uint8)

    upright, moved = queries(), queries(1, 1, 60)
    retrieval = {
        "Rotated": queries(turned=1),
        "Scaled": queries(scaled=1),
        "Both, and moved": moved,
        "Also dimmed and noisy": [noisy(rng.uniform(0.6, 1) * image, rng, 5) for image in moved],
    }
    noise = {f"Gaussian {sigma}": [noisy(image, rng, sigma) for image in upright] for sigma in (10, 25)}
    noise |= {f"Impulse {share:.0%}": [speckled(image, share) for image in upright] for share in (0.02, 0.1)}
    methods = {
        "Default": pf.TextureRecognizer(),
        "Linking off": pf.TextureRecognizer(beta=0),
        "`series` (SCM)": pf.TextureRecognizer("series"),
        "`entropy` (PCNN)": pf.TextureRecognizer("entropy"),
        "Gabor": peer(gabor),
        "LBP": peer(lbp),
    }
    for method in methods.values():
        method.fit([patch(image) for image in images], np.arange(len(images)))
    for table in (retrieval, noise):
        rows = (
            [name, *(f"{100 * method.score(column, truth):.1f}" for column in table.values())]
            for name, method in methods.items()
        )
        print_table(["Method", *table], rows)


if __name__ == "__main__":
    main()

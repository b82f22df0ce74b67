"""Seeded noise, and the score."""

import numpy as np
from skimage import data

CAMERA = data.camera()[60:252, 150:350]
COLOUR = data.astronaut()[40:168, 150:290]


def psnr(image, truth):
    return 10 * np.log10(255**2 / max(np.mean((image.astype(float) - truth) ** 2), 1e-9))


def salted(image, share, levels=(0, 255)):
    rng = np.random.default_rng(1)
    return np.where(rng.random(image.shape) < share, rng.choice(levels, image.shape), image).astype(
        image.dtype
    )


def scrambled(image, share):
    rng = np.random.default_rng(2)
    return np.where(rng.random(image.shape) < share, rng.integers(0, 256, image.shape, np.uint8), image)


def grainy(image, sigma):
    return np.rint(np.random.default_rng(3).normal(image, sigma)).clip(0, 255).astype(np.uint8)


def ball():
    z, y, x = np.mgrid[:20, :48, :50]
    return (60 + x + 110 * ((z - 10) ** 2 + (y - 24) ** 2 + (x - 24) ** 2 < 200)).astype(np.uint8)

"""Equal error rates over all pairs of eye pictures, as taken and as other cameras might take them.

python benchmarks/iris.py --data MMU1
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from faces_data import as_bytes, noisy, read_classes
from skimage.transform import rescale
from sklearn.metrics import roc_curve
from timing import print_table

import pulsefield as pf
from pulsefield.recognition import IrisCode, draw_eye, find_iris, unwrap_iris
from pulsefield.recognition.iris import iris_bands, iris_detail


def found(image):
    try:
        return find_iris(image)
    except pf.InputError:
        return None


def signs(image, eye):
    """The same bands, with no network: a bit is the response's sign."""
    strip, seen = unwrap_iris(image, eye)
    bits = iris_bands(iris_detail(strip, seen), seen)[:, ::2] > 0
    return IrisCode(bits, np.broadcast_to(seen[::2], bits.shape))


def rates(images, eyes, labels, code=pf.iris_code):
    """Refused pictures, which match nothing; the equal error rate; and the separation d' of the rest."""
    codes = {}
    for index, (image, eye) in enumerate(zip(images, eyes, strict=True)):
        try:
            codes[index] = eye and code(image, eye=eye)
        except pf.InputError:
            codes[index] = None
    first, second = np.triu_indices(len(images), 1)
    pairs = zip(map(codes.get, first), map(codes.get, second), strict=True)
    distances = np.array([pf.iris_distance(a, b) if a and b else 1 for a, b in pairs])
    same = labels[first] == labels[second]
    false, true, _ = roc_curve(same, -distances, drop_intermediate=False)
    own, other = distances[same & (distances < 1)], distances[~same & (distances < 1)]
    separation = (other.mean() - own.mean()) / np.sqrt((own.var() + other.var()) / 2)
    return [
        list(codes.values()).count(None),
        f"{100 * np.maximum(false, 1 - true).min():.2f}",
        f"{separation:.2f}",
    ]


def with_lamps(image, eye):
    """A ring of eight lamps mirrored in the pupil."""
    if eye is None:
        return image
    rows, columns = np.indices(image.shape)
    lamps = eye.pupil._replace(radius=eye.pupil.radius / 2).points(np.arange(8) * np.pi / 4).T
    nearest = np.min([np.hypot(rows - row, columns - column) for row, column in lamps], axis=0)
    return as_bytes(image + 255 * np.clip(0.11 * eye.pupil.radius - nearest, 0, 1))


def relit(image, rng):
    down, across = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1)) - rng.uniform(
        0.3, 0.7, (2, 1, 1)
    )
    return noisy(255 * (image / 255) ** rng.uniform(0.6, 1.6) * np.exp(-3 * (down**2 + across**2)), rng, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with one subfolder an eye")
    parser.add_argument("--only", nargs="+", choices=["codes", "sizes", "light", "drawn"])
    parser.add_argument("--eyes", type=int, default=1000, help="use only the first so many")
    options = parser.parse_args()
    parts = options.only or ["codes", "sizes", "light", "drawn"]
    (images, labels), rng = read_classes(options.data), np.random.default_rng(0)
    images = [image for image, label in zip(images, labels, strict=True) if label < options.eyes]
    labels, eyes = labels[labels < options.eyes], [found(image) for image in images]
    columns = ["Refused", "Equal error (%)", "d'"]
    if "codes" in parts:
        codes = {
            "Default": pf.iris_code,
            "Linking off": lambda image, eye: pf.iris_code(image, eye=eye, linking=0),
            "No network: signs of the bands": signs,
            "`book`": lambda image, eye: pf.iris_code(image, "book", eye=eye),
        }
        print_table(
            ["Code", *columns], ([name, *rates(images, eyes, labels, code)] for name, code in codes.items())
        )

    def cameras():
        radius = np.median([eye.limbus.radius for eye in eyes if eye])
        for wanted in (40, 150) * ("sizes" in parts):
            scaled = [rescale(image, wanted / radius, order=1, preserve_range=True) for image in images]
            yield f"Rescaled to radius {wanted}", [noisy(image, rng, 1) for image in scaled], labels
        if "light" in parts:
            yield "Random gamma and vignette", [relit(image, rng) for image in images], labels
            yield "Eight lamps in the pupil", list(map(with_lamps, images, eyes)), labels
        if "drawn" in parts:
            whose = np.arange(labels.max() + 1).repeat(4)
            looks = rng.integers((40, 1, 10), (151, 9, 120), (len(whose), 3)).tolist()
            drawn = [
                draw_eye(eye, rng, radius=r, spots=s, lashes=n)
                for eye, (r, s, n) in zip(whose, looks, strict=True)
            ]
            yield "Generated, radii 40 to 150 mixed", drawn, whose

    rows = ([name, *rates(taken, list(map(found, taken)), whose)] for name, taken, whose in cameras())
    print_table(["Pictures", *columns], rows)


if __name__ == "__main__":
    main()

"""Quality and speed of `regions`. --data holds segment-bsds500, with images/*.jpg and truth/*.mat."""

from __future__ import annotations

from functools import partial

import numpy as np
from PIL import Image
from scipy.io import loadmat
from segmentation_scenes import arguments, scaling, tiled
from skimage import data
from skimage.metrics import contingency_table
from skimage.segmentation import felzenszwalb
from timing import best_seconds, print_table

import pulsefield as pf

METHODS = {
    "regions": pf.regions,
    "regions, linking off": partial(pf.regions, beta=0),
    "Felzenszwalb, scale 600": partial(felzenszwalb, scale=600, sigma=0.8, min_size=500),
}


def covering(labels, truth):
    """The best overlap of each true region, weighted by its area."""
    joint = contingency_table(truth, labels).toarray()
    union = joint.sum(1, keepdims=True) + joint.sum(0) - joint
    return (joint / np.maximum(union, 1)).max(1) @ joint.sum(1) / truth.size


def quality(root):
    paths = sorted(root.glob("segment-bsds500/images/*"))
    truths = [loadmat(p.parents[1] / "truth" / f"{p.stem}.mat")["groundTruth"][0] for p in paths]

    def score(method, mode):
        found = (method(np.array(Image.open(path).convert(mode))) for path in paths)
        pairs = zip(found, truths, strict=True)
        return (
            f"{np.mean([np.mean([covering(x, t['Segmentation'][0, 0]) for t in ts]) for x, ts in pairs]):.3f}"
        )

    print_table(
        ("Method", "Colour", "Grey"), ((n, score(m, "RGB"), score(m, "L")) for n, m in METHODS.items())
    )


def speed():
    images = {"chelsea": data.chelsea(), "astronaut": data.astronaut(), "camera": data.camera()}
    times = {
        n: best_seconds(*(partial(m, x) for m in METHODS.values()), repeats=3) for n, x in images.items()
    }
    print_table(("Milliseconds", *METHODS), ((n, *(f"{1e3 * t:.0f}" for t in ts)) for n, ts in times.items()))


if __name__ == "__main__":
    args = arguments(__doc__, "quality", "speed", "scaling")
    if args.part == "scaling":
        scaling(partial(tiled, data.chelsea()), pf.regions, args.peak_of)
    elif args.part == "speed":
        speed()
    elif args.data:
        quality(args.data)
    else:
        raise SystemExit("quality needs --data")

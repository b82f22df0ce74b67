"""Quality and speed of `segment` and `find_objects`.

--data holds nuclei of the 2018 Data Science Bowl: cells-KIND/{images,truth}/NAME.png with label images, and
segment-nuclei/images/NAME.png with a mask for each nucleus in segment-nuclei/truth/NAME.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from segmentation_scenes import arguments, dice, discs, scaling, tiled
from skimage import data, feature, filters, segmentation
from timing import best_seconds, print_table

import pulsefield as pf
from pulsefield.pictures.colour import to_grey
from pulsefield.segmentation import METHODS, Constants

KINDS = {"fluorescence": 1, "tissue": -1, "brightfield": -1}
"""With the sign that makes the nuclei bright, which only the peer is told."""
UNLINKED = partial(METHODS["adaptive"].function, constants=Constants(beta=0.0))
SCENES = {
    "Ramp": {"ramp": 3},
    "Waves": {"waves": 1},
    "Noise": {"noise": 1, "radius": 15, "count": 12},
    "Small": {"radius": 2, "count": 8, "noise": 0.12},
    "Large": {"radius": 80, "count": 2, "ramp": 1},
    "3-D": {"shape": (40, 64, 64), "radius": 6, "ramp": 2, "noise": 0.3},
}


def grey(path):
    return np.array(Image.open(path).convert("L"))


def nuclei(root):
    for path in sorted(root.glob("segment-nuclei/images/*")):
        yield grey(path), np.any([grey(m) for m in (path.parents[1] / "truth" / path.stem).glob("*")], axis=0)


def cells(root, kind):
    for path in sorted(root.glob(f"cells-{kind}/images/*")):
        picture = Image.open(path)
        truth = np.array(Image.open(path.parents[1] / "truth" / path.name))
        yield np.array(picture.convert("L" if picture.mode == "L" else "RGB")), truth


def otsu_and_watershed(image, sign):
    blurred = ndimage.gaussian_filter(sign * to_grey(image).astype(float), 1)
    parts = ndimage.label(ndimage.binary_fill_holes(blurred > filters.threshold_otsu(blurred)))[0]
    parts *= (np.bincount(parts.ravel()) >= 15)[parts]
    depth, markers = ndimage.distance_transform_edt(parts), np.zeros_like(parts)
    peaks = feature.peak_local_max(ndimage.gaussian_filter(depth, 1), 7, labels=parts, exclude_border=False)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-depth, markers, mask=parts > 0)


def objects(root):
    """The mean F1 of each set."""
    methods = {
        "`find_objects`": lambda image, sign: pf.find_objects(image).labels,
        "Without linking": lambda image, sign: pf.find_objects(image, UNLINKED).labels,
        "Without parting": lambda image, sign: pf.find_objects(image, splitting=0).labels,
        "Otsu and watershed": otsu_and_watershed,
    }
    sets = {kind: list(cells(root, kind)) for kind in KINDS}

    def score(method, kind):
        each = [pf.metrics.mask_scores(method(x, KINDS[kind]), truth)["object_f1"] for x, truth in sets[kind]]
        return f"{np.mean(each):.3f}"

    rows = ((name, *(score(method, kind) for kind in KINDS)) for name, method in methods.items())
    print_table(("Method", *KINDS), rows)


def scores(methods, sets):
    rows = (
        (name, *(f"{np.mean([dice(method(x), t) for x, t in cases]):.3f}" for cases in sets.values()))
        for name, method in methods.items()
    )
    print_table(("Method", *sets), rows)


def quality(root):
    sets = {name: [discs(**options)] for name, options in SCENES.items()}
    methods = {"`adaptive`": pf.segment, "Without linking": partial(pf.segment, method=UNLINKED)}
    for name in ("otsu", "li"):
        methods[name] = lambda x, name=name: x > getattr(filters, f"threshold_{name}")(x)
    scores(methods, ({"Nuclei": list(nuclei(root))} if root else {}) | sets)


def book(root):
    images = [data.camera(), data.coins(), data.cell(), data.moon()]
    criteria = (
        pf.metrics.uniformity,
        pf.metrics.region_contrast,
        pf.metrics.shape_measure,
        pf.metrics.cross_entropy,
    )
    cases = list(nuclei(root)) if root else [discs()]

    def row(name):
        masks = [pf.segment(image, name) for image in images]
        figures = [np.mean(list(map(criterion, images, masks))) for criterion in criteria]
        overlap = np.mean([dice(pf.segment(x, name), t) for x, t in cases])
        return f"`{name}`", *(f"{figure:.3f}" for figure in (*figures, overlap))

    header = "Method", "Uniformity", "Contrast", "Shape", "Cross-entropy", "Dice"
    print_table(header, map(row, (name for name in METHODS if name != "document")))


def speed(root):
    """Both on one thread, each picture on its own."""
    sets = {"coins": ([data.coins()], 1), "64 x 128 x 128": ([discs((64, 128, 128), 6, 200, 0.1)[0]], 1)}
    if root:
        sets |= {kind: ([x for x, _ in cells(root, kind)], sign) for kind, sign in KINDS.items()}

    def row(name, images, sign):
        ours, peer = best_seconds(
            lambda: [pf.find_objects(x, backend="cpu", threads=1) for x in images],
            lambda: [otsu_and_watershed(x, sign) for x in images],
            repeats=3,
        )
        return name, *(f"{1e3 * each / len(images):.0f}" for each in (ours, peer)), f"{ours / peer:.2f}"

    header = "Images", "`find_objects`, ms", "Otsu and watershed, ms", "Ratio"
    print_table(header, (row(name, *each) for name, each in sets.items()))


def picture(root):
    """The manual's picture."""
    rng, (nuclei, truth) = np.random.default_rng(1), discs((303, 384), 10, 45, 0.1)
    red_cells = discs((303, 384), 8, 14, 0)[0][::-1, ::-1] * ~ndimage.binary_dilation(truth, iterations=3)
    eosin = 0.4 + 2.5 * ndimage.gaussian_filter(rng.normal(size=truth.shape), (3, 9)) + 1.5 * red_cells
    density = np.multiply.outer(ndimage.gaussian_filter(nuclei, 1), [0.65, 0.7, 0.29])
    density += np.multiply.outer(eosin.clip(0), [0.07, 0.99, 0.11])
    tissue = np.uint8((240 * np.exp(-density)).clip(0, 255))
    panels = []
    for name, image in {"Coins": data.coins(), "Generated stains": tissue}.items():
        found = pf.find_objects(image)
        drawn = segmentation.mark_boundaries(
            image, found.labels, (1, 0.85, 0) if image.ndim == 2 else (0, 0.35, 0)
        )
        panels.append((f"{name}: {found.count} objects, {found.foreground}", np.uint8(255 * drawn)))
    path = Path(__file__).parent.parent / "docs/images/segmentation.jpg"
    pf.io.write_image(path, pf.plotting.contact_sheet(panels, 400), force=True)


def crowd(times):
    """A thousand discs, or ten times as many, in the same 1,200 x 1,200 pixels."""
    side, rng = 1200 if times else 96, np.random.default_rng(0)
    centres = np.zeros((side, side), bool)
    centres.flat[rng.choice(side**2, 1000 * times or 5)] = True
    return ndimage.gaussian_filter(1.0 * (ndimage.distance_transform_edt(~centres) < 4), 0.7) + rng.normal(
        0, 0.03, centres.shape
    )


if __name__ == "__main__":
    args = arguments(__doc__, "objects", "quality", "book", "speed", "scaling", "crowding", "picture")
    if args.part in ("scaling", "crowding"):
        make = crowd if args.part == "crowding" else partial(tiled, np.tile(data.coins(), (3, 3)))
        scaling(make, partial(pf.find_objects, backend="cpu", threads=1), args.peak_of)
    else:
        {"objects": objects, "quality": quality, "book": book, "speed": speed, "picture": picture}[args.part](
            args.data
        )

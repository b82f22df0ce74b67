"""The experiments of Nie and others (2016), on a folder with one subfolder a person.

python benchmarks/faces_paper.py --data ORL --figure invariance.png
"""

from __future__ import annotations

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from faces_data import noisy, pasted, percent, read_classes, splits
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from skimage.transform import SimilarityTransform, rescale, resize, rotate, warp
from sklearn.decomposition import PCA, KernelPCA
from timing import print_table

from pulsefield.recognition import SignatureTransformer, find_face, signature_distances

PAIRS = {
    "BMS + ED": ("bms", "euclidean"),
    "BMS + SED": ("bms", "standardised"),
    "FMS + ED": ("fms", "euclidean"),
    "FMS + SED": ("fms", "standardised"),
}


def series(faces, kind, **options):
    return SignatureTransformer(kind, data_range=255, **options).transform(faces)


def nearest(rows, distance):
    return lambda train, test: signature_distances(rows[test], rows[train], distance)


def subspace(pixels, make):
    def distances(train, test):
        flat = pixels.reshape(len(pixels), -1)
        projection = make(min(50, len(train) - 1)).fit(flat[train])
        return cdist(projection.transform(flat[test]), projection.transform(flat[train]))

    return distances


def pca_2d(pixels, train, test):
    """Yang's method: rows are projected on eight axes, and the distances of the columns are summed."""
    centred = (pixels[train] - pixels[train].mean(0)).reshape(-1, pixels.shape[2])
    projected = pixels @ np.linalg.eigh(centred.T @ centred)[1][:, -8:]
    return sum(cdist(column[test], column[train]) for column in np.moveaxis(projected, 2, 0))


class Experiments:
    def __init__(self, options):
        self.options = options
        self.faces, self.labels = read_classes(options.data)
        self.signatures = cache(
            lambda kind, start=1, steps=40: series(self.faces, kind, start=start, steps=steps)
        )

    def rate(self, distances, size, repeats):
        chosen, labels = splits(self.labels, size, repeats), self.labels
        return percent([np.mean(labels[a][distances(a, b).argmin(1)] == labels[b]) for a, b in chosen])

    def by_size(self, methods, repeats):
        sizes = self.options.train
        rows = ([name, *(self.rate(way, size, repeats) for size in sizes)] for name, way in methods.items())
        print_table(["Training size", *(f"{size:g}" for size in sizes)], rows)

    def pulse_methods(self):
        methods = {name: nearest(self.signatures(kind), measure) for name, (kind, measure) in PAIRS.items()}
        parts = np.hstack([self.signatures("capture"), self.signatures("self-excitation")])
        return methods | {"C/S-OTS + ED": nearest(parts, "euclidean")}

    def random(self):
        """Random splits (tables 1 and 4)"""
        self.by_size(self.pulse_methods(), self.options.repeats)

    def steps(self):
        """FMS + SED by last step N and starting point k, 40% of the pictures for training (table 2)"""
        lasts = (20, 30, 40, 50, 60)

        def row(start):
            longest = self.signatures("fms", start, lasts[-1])
            ways = (nearest(longest[:, : last - start + 1], "standardised") for last in lasts)
            return [start, *(self.rate(way, 0.4, self.options.repeats) for way in ways)]

        print_table(["k", *(f"N = {last}" for last in lasts)], map(row, (1, 5, 10, 15)))

    def fixed(self):
        """The first pictures train (table 3)"""
        pixels = np.array([resize(face, (56, 46)) for face in self.faces])
        gamma = 0.1 / pixels.var(0).sum()
        peers = {
            "PCA": subspace(pixels, lambda count: PCA(count, svd_solver="full")),
            "2DPCA": lambda train, test: pca_2d(pixels, train, test),
            "KPCA": subspace(pixels, lambda count: KernelPCA(count, kernel="rbf", gamma=gamma)),
        }
        self.by_size(self.pulse_methods() | peers, 0)

    def spoiled(self, conditions):
        def row(name, faces):
            rows = {kind: series(faces, kind) for kind in ("bms", "fms")}
            ways = (nearest(rows[kind], measure) for kind, measure in PAIRS.values())
            return [name, *(self.rate(way, 0.5, self.options.repeats) for way in ways)]

        print_table(["Pictures", *PAIRS], (row(*condition) for condition in conditions.items()))

    def detection(self):
        """Faces pasted on backgrounds, half of them for training (table 5)"""
        photographs = pasted(self.faces, np.random.default_rng(0))
        boxes = [find_face(photograph) for photograph in photographs]
        crops = [box.crop(whole) if box else whole for box, whole in zip(boxes, photographs, strict=True)]
        found = percent([box is not None for box in boxes])
        self.spoiled({"Without detection": photographs, f"With detection ({found}% found)": crops})

    def noise(self):
        """Gaussian noise, its variance uniform from 0 to the stated one, half for training (table 6)"""
        rng = np.random.default_rng(0)
        self.spoiled(
            {
                f"Variance {most}": [
                    noisy(face, rng, 255 * rng.uniform(0, most) ** 0.5) for face in self.faces
                ]
                for most in (0, 0.001, 0.01)
            }
        )

    def invariance(self):
        """Change of OTS-FMS, as a share of the distance to other people's (figure 6)"""
        changes = {
            "Rotated 30 degrees": lambda face: rotate(face, 30, preserve_range=True),
            "Scaled 0.6": lambda face: rescale(face, 0.6, preserve_range=True),
            "Moved 15 pixels": lambda face: warp(
                face, SimilarityTransform(translation=(-15, -15)), preserve_range=True
            ),
        }
        firsts = np.unique(self.labels, return_index=True)[1]
        faces, original = [self.faces[index] for index in firsts], self.signatures("fms")[firsts]
        apart = np.median(cdist(original, original)[np.triu_indices(len(faces), 1)])
        axes, rows = Figure((7, 4), layout="tight").subplots(), []
        axes.plot(range(1, 41), original[0], label="Original")
        for name, change in changes.items():
            changed = series([change(face) for face in faces], "fms")
            axes.plot(range(1, 41), changed[0], label=name)
            found = signature_distances(changed, original, "standardised").argmin(1) == np.arange(len(faces))
            rows.append(
                [name, f"{np.median(np.linalg.norm(changed - original, axis=1)) / apart:.2f}", percent(found)]
            )
        print_table(["Change", "Share", "Still nearest to its original (%)"], rows)
        if self.options.figure:
            axes.set(xlabel="step", ylabel="two-dimensional entropy (bits)")
            axes.legend()
            axes.figure.savefig(self.options.figure)


def main():
    names = ["random", "steps", "fixed", "detection", "noise", "invariance"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with one subfolder a person")
    parser.add_argument("--train", type=float, nargs="+", default=[1, 3, 5, 7], help="counts or fractions")
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--figure", type=Path, help="where to save the invariance figure")
    experiments = Experiments(parser.parse_args())
    for name in experiments.options.only:
        print(getattr(experiments, name).__doc__, end="\n\n")
        getattr(experiments, name)()


if __name__ == "__main__":
    main()

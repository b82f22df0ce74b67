"""Generated pictures with known answers, and the measures that the segmentation benchmarks share."""

from __future__ import annotations

import argparse
import ctypes
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import best_seconds, print_table


def discs(shape=(256, 256), radius=9, count=30, noise=0.03, ramp=0.0, waves=0.0):
    """Discs of contrast 1 under shading and Gaussian noise, and their mask."""
    rng, axes, truth = np.random.default_rng(0), np.indices(shape, sparse=True), np.zeros(shape, bool)
    for _ in range(count):
        squares = sum((axis - rng.uniform(0, size)) ** 2 for axis, size in zip(axes, shape, strict=True))
        truth |= squares < (radius * rng.uniform(0.8, 1.2)) ** 2
    y, x = axes[-2] / shape[-2], axes[-1] / shape[-1]
    shading = ramp * x + waves * np.sin(7 * x) * np.cos(6 * y)
    return ndimage.gaussian_filter(truth * 1.0, 0.7) + shading + rng.normal(0, noise, shape), truth


def dice(mask, truth) -> float:
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def arguments(description: str, *parts: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="the folder that holds the public data sets")
    parser.add_argument("--peak-of", type=int, help=argparse.SUPPRESS)
    return parser.parse_args()


def scaling(
    make: Callable[[int], np.ndarray], task: Callable[[np.ndarray], object], peak_of: int | None
) -> None:
    """Time and extra memory for `make(1)` and `make(10)`. Memory is measured in a fresh process, on Linux."""
    if peak_of:
        task(make(0))
        array = make(peak_of)
        ctypes.CDLL(None).malloc_trim(0)  # or freed memory would serve a small job unseen
        Path("/proc/self/clear_refs").write_text("5")
        before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        task(array)
        print(1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) - before)
        return
    task(make(0))
    arrays = {size: make(size) for size in (1, 10)}
    times = best_seconds(*(lambda array=array: task(array) for array in arrays.values()), repeats=2)
    peaks = [
        int(subprocess.check_output([sys.executable, *sys.argv, f"--peak-of={size}"])) for size in arrays
    ]
    rows = zip(arrays.values(), times, peaks, strict=True)
    print_table(
        ("Shape", "Seconds", "Peak MB"), ((a.shape, f"{t:.3f}", f"{p / 1e6:.0f}") for a, t, p in rows)
    )


def tiled(picture: np.ndarray, times: int) -> np.ndarray:
    """A corner of a picture for 0, itself for 1, and ten copies for 10."""
    return (
        picture[:96, :96]
        if not times
        else picture
        if times == 1
        else np.vstack([np.hstack([picture] * 5)] * 2)
    )

"""Time and memory of the command on a Zarr image far larger than the memory it may use.

python benchmarks/cluster.py --data FOLDER

The image is made in FOLDER if it is not there; with the results it needs about 4 GB of disk.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from scipy import ndimage
from timing import best_seconds, print_table

import pulsefield as pf

STEPS = 40
CHUNK = 2048
SIDE_IN_MEMORY = 8192


def field(block_id: tuple[int, ...]) -> np.ndarray:
    """Bright blobs on a dim ground, with noise, which leaves little to compress."""
    rng = np.random.default_rng(block_id)
    blobs = ndimage.gaussian_filter(rng.standard_normal((CHUNK // 4,) * 2), 3, mode="wrap") > 0.1
    smooth = ndimage.uniform_filter(np.kron(blobs, np.ones((4, 4), np.float32)), 5)
    return (50 + 120 * smooth + 8 * rng.standard_normal(smooth.shape, np.float32)).astype(np.uint8)


def command(*words: object) -> tuple[float, float]:
    """Seconds from start to exit, and the peak of the resident GB summed over all its processes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "pulsefield", *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"pulsefield {words[0]} failed")
    return time.perf_counter() - start, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder for the image and its results")
    parser.add_argument("--side", type=int, default=32768, help=f"a multiple of {CHUNK}")
    parser.add_argument("--verbs", nargs="*", default=["run", "segment"])
    options = parser.parse_args()
    side, out = options.side, options.data / "results"
    source = options.data / f"field-{side}.zarr"
    if not source.exists():
        chunks = ((CHUNK,) * (side // CHUNK),) * 2
        pf.io.write_image(source, da.map_blocks(field, chunks=chunks, meta=np.empty((0, 0), np.uint8)))

    part = pf.io.read_image(source, lazy=True).pixels[:SIDE_IN_MEMORY, :SIDE_IN_MEMORY].compute()
    (seconds,) = best_seconds(lambda: pf.run(pf.models.PCNN(), part, STEPS), repeats=3)
    in_memory = part.size * STEPS / seconds
    small = options.data / "part.tif"
    pf.io.write_image(small, part, force=True)
    jobs = [
        (f"`run` on {len(part)}² TIFF, in memory", part.size, ["run", small]),
        (f"`run` on {side}², no pictures", side**2, ["run", source, "--save=count,first,series"]),
        *((f"`{verb}` on {side}²", side**2, [verb, source]) for verb in options.verbs),
    ]

    def rows() -> Iterator[tuple[str, ...]]:
        yield f"`pf.run` on {len(part)}² in memory", f"{seconds:.2f}", "", f"{in_memory / 1e9:.2f}", "1"
        for name, pixels, words in jobs:
            if words[0] in options.verbs:
                taken, peak = command(*words, "-o", out, "--force")
                shutil.rmtree(out)
                rate = pixels * STEPS / taken
                speed = (f"{rate / 1e9:.2f}", f"{rate / in_memory:.2f}") if words[0] == "run" else ("", "")
                yield name, f"{taken:.1f}", f"{peak:.2f}", *speed

    print_table(["Job", "Seconds", "Peak GB", "Billion updates/s", "Share of `pf.run`"], rows())


if __name__ == "__main__":
    main()

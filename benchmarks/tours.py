"""Tours by the waves alone and after polishing, beside LKH (pip install elkai).

python benchmarks/tours.py --data FOLDER    # FOLDER is searched for .tsp files and their optima.txt
python benchmarks/tours.py --large          # 100,000 random cities
"""

from __future__ import annotations

import argparse
import re
import time
import tracemalloc
from pathlib import Path

import numpy as np
from timing import print_table

import pulsefield as pf


def lkh(problem: pf.waves.Problem) -> tuple[float, float]:
    """The length and seconds of one run."""
    import elkai

    cities = np.arange(len(problem))
    matrix = problem.distances(cities[:, None], cities).astype(int)
    np.fill_diagonal(matrix, 0)
    solver = elkai.DistanceMatrix(matrix.tolist())
    start = time.perf_counter()
    order = solver.solve_tsp(runs=1)[:-1]
    return problem.length(order), time.perf_counter() - start


def row(name: str, problem: pf.waves.Problem, optimum: float, seconds: float) -> list[object]:
    single, found = pf.tour(problem, seconds, 0, width=1), pf.tour(problem, seconds, 0)
    peer, peer_seconds = lkh(problem)
    lengths = single.wave_length, found.wave_length, single.length, found.length, peer
    cells = [f"{length:.0f} ({100 * (length / optimum - 1):.1f}%)" for length in lengths]
    return [name, f"{optimum:.0f}", *cells, f"{peer_seconds:.2f}"]


def large_row(points: np.ndarray, seconds: float) -> list[object]:
    start = time.perf_counter()
    length = pf.tour(points, seconds, 0).length
    # Random cities in a unit square have tours of about this length.
    expected = 0.7124 * len(points) ** 0.5
    return [seconds, f"{time.perf_counter() - start:.1f}", f"{100 * (length / expected - 1):.1f}%"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the problems to run")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    if not (options.data or options.large):
        parser.error("give --data or --large")
    if options.data:
        listed = "\n".join(path.read_text() for path in options.data.rglob("optima.txt"))
        optima = {name: int(length) for name, length in re.findall(r"(\w+)\s*:\s*(\d+)", listed)}
        paths = [path for path in options.data.rglob("*tsp") if path.stem in (options.only or optima)]
        problems = sorted(((path.stem, pf.io.read_tsplib(path)) for path in paths), key=lambda p: len(p[1]))
        header = ["One wave", "Competing waves", "One wave, polished", "Default", "LKH", "LKH, s"]
        rows = (row(name, problem, optima[name], options.seconds) for name, problem in problems)
        print_table(["Problem", "Optimum", *header], rows)
    if options.large:
        points = np.random.default_rng(0).random((100_000, 2))
        pf.tour(points[:100], 0)
        rows = (large_row(points, seconds) for seconds in (0, 2, 10))
        print_table(["Time limit, s", "Taken, s", "Above the expected optimum"], rows)
        tracemalloc.start()
        pf.tour(points, 0)
        print(f"Peak of arrays: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

"""Shortest paths beside SciPy's Dijkstra and scikit-image's MCP_Geometric.

python benchmarks/paths.py [--data FOLDER]    # FOLDER is searched for DIMACS .gr and MovingAI .map files
python benchmarks/paths.py --maze maze.png    # only draws a maze, to try `pulsefield path` on
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from skimage import data
from skimage.graph import MCP_Geometric
from timing import best_seconds, print_table

import pulsefield as pf


def lattice(side: int, weights: np.ndarray) -> sparse.csr_array:
    """Four neighbours, with another weight in each direction."""
    node = np.arange(side * side, dtype=np.int32).reshape(side, side)
    one, other = np.r_[node[:, :-1].flat, node[:-1].flat], np.r_[node[:, 1:].flat, node[1:].flat]
    ends = np.r_[one, other], np.r_[other, one]
    return sparse.csr_array((weights[: len(ends[0])], ends), shape=(side * side,) * 2)


def maze(side: int) -> np.ndarray:
    """A random spanning tree of side x side rooms, with two entrances."""
    tree = minimum_spanning_tree(lattice(side, 1 + np.random.default_rng(1).random(4 * side * side))).tocoo()
    one, other = np.array(divmod(tree.row, side)), np.array(divmod(tree.col, side))
    free = np.zeros((2 * side + 1,) * 2, bool)
    free[1::2, 1::2] = free[tuple(one + other + 1)] = free[0, 1] = free[-1, -2] = True
    return free


def graphs(folder: Path | None) -> Iterator[tuple[str, sparse.csr_array]]:
    rng = np.random.default_rng(0)
    yield "Lattice, weights 1 to 100", lattice(1000, rng.uniform(1, 100, 4_000_000))
    yield "Lattice, weights over 12 decades", lattice(500, 10 ** rng.uniform(-6, 6, 1_000_000))
    ends = rng.integers(0, 200_000, (2, 1_600_000), dtype=np.int32)
    yield "Random, 8 edges a node", sparse.csr_array((rng.random(1_600_000), tuple(ends)), (200_000,) * 2)
    yield "One long chain", sparse.diags_array(rng.random(999_999), offsets=1, format="csr")
    for path in sorted(folder.rglob("*.gr")) if folder else ():
        starts, heads, weights = pf.io.read_dimacs(path).links
        shape = (len(starts) - 1,) * 2
        yield path.stem, sparse.csr_array((weights, heads.astype(np.int32), starts.astype(np.int32)), shape)


def grids(folder: Path | None) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    yield "Random costs", rng.uniform(1, 10, (1000, 1000))
    yield "`camera` as costs", data.camera() + 1.0
    yield "Volume of random costs", rng.uniform(1, 10, (64, 64, 64))
    yield "Maze with corridors of one cell", maze(500)
    for path in sorted(folder.rglob("*.map")) if folder else ():
        yield path.stem, pf.io.read_movingai(path)


def graph_row(name: str, graph: sparse.csr_array) -> list[str]:
    equal = np.array_equal(pf.shortest_paths(graph, 0).distances, dijkstra(graph, indices=0))
    peer, *ours = best_seconds(
        lambda: dijkstra(graph, indices=0),
        lambda: pf.shortest_paths(graph, 0),
        lambda: pf.shortest_paths(graph, 0, method="awnn"),
        repeats=3,
    )
    speeds = [f"{peer / seconds:.1f}" for seconds in ours]
    return [name, f"{graph.shape[0]:,}", f"{1e3 * peer:.3g}", *speeds, "yes" if equal else "NO"]


def grid_row(name: str, grid: np.ndarray) -> list[str]:
    """Both fill the grid from its first open cell, and both times include setting up."""
    costs = np.where(grid, 1.0, np.inf) if grid.dtype == bool else grid
    start = tuple(np.argwhere(np.isfinite(costs))[0])
    peer, *ours = best_seconds(
        lambda: MCP_Geometric(costs).find_costs([start]),
        lambda: pf.grid_path(grid, start),
        lambda: pf.grid_path(grid, start, method="awnn"),
        repeats=3,
    )
    return [name, " x ".join(map(str, grid.shape)), f"{1e3 * peer:.3g}", *(f"{peer / s:.1f}" for s in ours)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--maze", type=Path)
    options = parser.parse_args()
    if options.maze:
        thickness = np.resize([2, 10], 61)
        picture = maze(30).repeat(thickness, 0).repeat(thickness, 1)
        pf.io.write_image(options.maze, np.pad(picture, 12, constant_values=True))
        return
    speeds = ["`tcpcnn`, times faster", "`awnn`, times faster"]
    header = ["Graph", "Nodes", "SciPy, ms", *speeds, "Equal distances"]
    print_table(header, (graph_row(*case) for case in graphs(options.data)))
    print_table(["Grid", "Cells", "MCP, ms", *speeds], (grid_row(*case) for case in grids(options.data)))


if __name__ == "__main__":
    main()

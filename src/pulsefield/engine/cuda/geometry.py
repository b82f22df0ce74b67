"""How a launch divides the image among blocks and threads."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..program import Graph
from ..stencil import as_volume

Triple = tuple[int, int, int]

THREADS: dict[int, Triple] = {1: (1, 1, 512), 2: (8, 1, 64), 3: (1, 16, 32)}
"""A block's threads along depth, height and width, by the number of spatial axes."""
MOST_CELLS = 12
REGISTERS = 128
"""For each of 512 threads."""
SHARED_BYTES = 47 * 2**10
MOST_STEPS = 32
"""A neuron's pulses in one launch are the bits of one register."""
_UNROLLED_READS = 900
_MOVE_COST = 6
"""Loading and storing a tile, in steps."""


class Geometry(NamedTuple):
    threads: Triple
    cells: int
    """Neurons along depth that each thread keeps in registers."""
    reach: Triple
    steps: int
    """The most in one launch."""
    staged: bool
    """Whether neighbours come from shared memory, rather than from the card's at one step a launch."""

    @property
    def tile(self) -> Triple:
        return self.threads[0] * self.cells, self.threads[1], self.threads[2]

    @property
    def padded(self) -> tuple[int, ...]:
        return tuple(side + 2 * r for side, r in zip(self.tile, self.reach, strict=True))

    def halo(self, steps: int) -> tuple[int, ...]:
        return tuple(steps * r * self.staged for r in self.reach)

    def interior(self, steps: int) -> tuple[int, ...]:
        return tuple(side - 2 * halo for side, halo in zip(self.tile, self.halo(steps), strict=True))


def choose_geometry(graph: Graph) -> Geometry:
    threads, reach = THREADS[graph.ndim], as_volume(graph.reach, 0)
    words = (len(graph.carried) + len(graph.fields)) * graph.dtype.itemsize // 4
    reads = sum(len(group) for link in graph.links for group in link.groups)
    shared_planes = len({link.variable for link in graph.links})
    cells = MOST_CELLS if graph.ndim > 1 else 1
    while cells:
        shape = Geometry(threads, cells, reach, 1, True)
        shared = shared_planes * math.prod(shape.padded) * graph.dtype.itemsize
        if cells * words <= REGISTERS // 2 and cells * reads <= _UNROLLED_READS and shared <= SHARED_BYTES:
            costs = [
                ((1 + _MOVE_COST / steps) / math.prod(shape.interior(steps)), steps)
                for steps in range(1, MOST_STEPS + 1)
                if min(shape.interior(steps)) > 0
            ]
            if costs and min(costs)[1] > 1:
                return shape._replace(steps=min(costs)[1])
        cells //= 2
    return Geometry(threads, 1, reach, 1, False)

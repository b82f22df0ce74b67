"""Renders a graph as the Python source of a numba-cuda kernel.

A block loads a tile and its halo into registers and takes several steps, passing the linked variables
through shared memory. Each neuron's pulses are the bits of `history`, from which all records follow.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from ..borders import BORDERS
from ..numerics import FLUSH_PERIOD, flush_level
from ..program import BOOLEANS, PULSE, Graph
from ..stencil import Offset, as_volume, group_sum
from .geometry import MOST_STEPS, Geometry

_INFIX = {
    **{"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="},
    **{"logical_and": "&", "logical_or": "|", "logical_xor": "^"},
}


class Kernel:
    """The source of `advance`, and the names of the arrays that it reads and writes, in order."""

    def __init__(
        self, graph: Graph, shape: Geometry, border: str, record: frozenset[str], kept: tuple[str, ...]
    ) -> None:
        self.graph, self.shape, self.border, self.record, self.kept = graph, shape, border, record, kept
        self._sums: list[str] = []
        self._serial = itertools.count()
        self.cells = range(shape.cells)
        # Numbers stand for the user's variable names, which could be anything.
        self.names = {name: f"v{index}" for index, (name, _) in enumerate(graph.updates)}
        self.linked = sorted({link.variable for link in graph.links}) if shape.staged else []
        self.totals = [name for name in ("count", "first") if name in record]
        loaded = [*(f"f{field}" for field in graph.fields), *(self.names[name] for name in graph.carried)]
        self.loaded, self.inputs = loaded, loaded + self.totals
        self.outputs = [*(self.names[name] for name in kept), *self.totals, "history", "series"]

    def source(self) -> str:
        arrays = [*(f"in_{n}, by_{n}" for n in self.inputs), *(f"out_{n}" for n in self.outputs)]
        body = [
            *self._place(),
            *self._load(),
            "for step in range(steps):",
            *_indented(self._step()),
            *self._store(),
        ]
        head = f"def advance(constants, size, tiles, steps, steps_before, keep, {', '.join(arrays)}):"
        return "\n".join([head, *_indented(body), ""])

    def _place(self) -> Iterator[str]:
        shape, border = self.shape, BORDERS.index(self.border)
        yield "block = cuda.blockIdx.x"
        for axis, name in reversed(list(enumerate("zyx"))):
            yield f"halo_{name} = steps * {shape.halo(1)[axis]}"
            yield f"own_{name} = cuda.threadIdx.{name}" + f" * {shape.cells}" * (name == "z")
            interior = f"({shape.tile[axis]} - 2 * halo_{name})"
            yield f"{name} = block % tiles[{axis}] * {interior} - halo_{name} + own_{name}"
            yield f"block = block // tiles[{axis}]"
        yield f"image, at_y, at_x = block, fold(y, size[1], {border}), fold(x, size[2], {border})"
        for cell in self.cells:
            yield f"at_z_{cell} = fold(z + {cell}, size[0], {border})"
            yield f"exists_{cell} = (at_z_{cell} | at_y | at_x) >= 0"
        _, height, width = shape.padded
        yield f"corner = uint32((own_z * {height} + own_y) * {width} + own_x)"
        for name in self.linked:
            yield f"shared_{self.names[name]} = cuda.shared.array({math.prod(shape.padded)}, real)"
        if "series" in self.record:
            yield f"totals = cuda.shared.array({MOST_STEPS}, int32)"

    def _load(self) -> Iterator[str]:
        for cell in self.cells:
            for name in self.loaded:
                yield f"{name}_{cell} = read(in_{name}, by_{name}, image, at_z_{cell}, at_y, at_x)"
            for name in self.kept:
                if name not in self.graph.carried:
                    yield f"{self.names[name]}_{cell} = real(0)"
            yield f"history_{cell} = uint32(0)"

    def _step(self) -> Iterator[str]:
        yield from self._publish()
        updates = {
            name: index for name, index in self.graph.updates if name in {*self.graph.carried, *self.kept}
        }
        yield "bit = uint32(1 << step)"
        for cell in self.cells:
            for index in self.graph.needed_by(*updates.values()):
                value = self._expression(index, cell)
                yield from self._sums
                self._sums.clear()
                yield f"t{index}_{cell} = {value}"
            for name, index in updates.items():
                yield f"{self.names[name]}_{cell} = t{index}_{cell}"
            pulse = f"cuda.selp({self.names[PULSE]}_{cell}, bit, uint32(0))"
            yield f"history_{cell} = uint32(history_{cell} | {pulse})"
        if numbers := [self.names[name] for name in updates if name not in BOOLEANS]:
            yield f"if (steps_before + step + 1) % {FLUSH_PERIOD} == 0:"
            level = f"real({flush_level(self.graph.dtype)!r})"
            for value in map("{0[0]}_{0[1]}".format, itertools.product(numbers, self.cells)):
                yield f"    {value} = cuda.selp(abs({value}) < {level}, real(0), {value})"
        yield "cuda.syncthreads()"

    def _publish(self) -> Iterator[str]:
        """Put the linked variables where the neighbours read them."""
        pairs = list(itertools.product(self.linked, self.cells))
        for name, cell in pairs:
            value = self._as_number(name, f"{self.names[name]}_{cell}")
            if self.border == "zero":
                value = f"cuda.selp(exists_{cell}, {value}, real(0))"
            yield f"shared_{self.names[name]}[{self._slot(cell, (0,))}] = {value}"
        yield "cuda.syncthreads()"
        if self.border == "mirror":
            _, height, width = self.shape.padded
            for name, cell in pairs:
                slot = self._slot(cell, (0,))
                moved = f"((at_z_{cell} - z - {cell}) * {height} + at_y - y) * {width} + at_x - x"
                yield f"mirror(shared_{self.names[name]}, {slot}, {moved})"
            yield "cuda.syncthreads()"

    def _expression(self, index: int, cell: int) -> str:
        op, arg_indices, detail, boolean = self.graph.instructions[index]
        args = [f"t{arg}_{cell}" for arg in arg_indices]
        if op in _INFIX:
            return f" {_INFIX[op]} ".join(args)
        match op:
            case "literal":
                return f"real({detail!r})"
            case "constant":
                return f"constants[{detail}]"
            case "field":
                return f"f{detail}_{cell}"
            case "variable":
                return f"{self.names[detail]}_{cell}"
            case "link":
                neighbour = self._neighbour(detail.variable, cell)
                sums = (group_sum(group, neighbour, self._added) for group in detail.groups)
                return reduce(self._added, map("multiply({}, {})".format, args, sums))
            case "logical_not":
                return f"{args[0]} ^ True"
            case "where" if boolean:
                return "({0} & {1}) | (({0} ^ True) & {2})".format(*args)
            case "where":
                return f"cuda.selp({', '.join(args)})"
            case "subtract":
                return f"add({args[0]}, -{args[1]})"
            case "negative":
                return f"-{args[0]}"
            case "absolute":
                return f"abs({args[0]})"
            case "power_of_two":
                info = np.finfo(self.graph.dtype)
                return f"integer((integer({args[0]}) + {info.maxexp - 1}) << {info.nmant}).view(real)"
        return f"{op}({', '.join(args)})"

    def _added(self, left: str, right: str) -> str:
        """Each addition is a statement, as a large kernel would nest too deeply for Python."""
        name = f"sum{next(self._serial)}"
        self._sums.append(f"{name} = add({left}, {right})")
        return name

    def _neighbour(self, variable: str, cell: int) -> Callable[[Offset], str]:
        name, border = self.names[variable], BORDERS.index(self.border)

        def from_card(offset: Offset) -> str:
            z, y, x = (
                f"fold({axis} + {shift}, size[{index}], {border})"
                for index, (axis, shift) in enumerate(zip("zyx", as_volume(offset, 0), strict=True))
            )
            return f"neighbour(in_{name}, by_{name}, image, {z}, {y}, {x}, real(0))"

        return (
            (lambda offset: f"shared_{name}[{self._slot(cell, offset)}]") if self.shape.staged else from_card
        )

    def _slot(self, cell: int, offset: Offset) -> str:
        z, y, x = (shift + r for shift, r in zip(as_volume(offset, 0), self.shape.reach, strict=True))
        _, height, width = self.shape.padded
        return f"corner + {((z + cell) * height + y) * width + x}"

    def _as_number(self, name: str, value: str) -> str:
        return f"cuda.selp({value}, real(1), real(0))" if name in BOOLEANS else value

    def _store(self) -> Iterator[str]:
        def owned(name: str, axis: int, shift: int = 0) -> str:
            own, side = f"own_{name} + {shift}", self.shape.tile[axis]
            return (
                f"({own} >= halo_{name}) & ({own} < {side} - halo_{name}) & ({name} + {shift} < size[{axis}])"
            )

        yield f"owned = {owned('y', 1)} & {owned('x', 2)}"
        for cell in self.cells:
            flat = f"((image * size[0] + z + {cell}) * size[1] + y) * size[2] + x"
            yield f"index = cuda.selp(owned & {owned('z', 0, cell)}, {flat}, -1)"
            yield f"history_{cell} = cuda.selp(index >= 0, history_{cell}, uint32(0))"
            for name in self.kept:
                yield f"write(out_{self.names[name]}, cuda.selp(keep, index, -1), {self.names[name]}_{cell})"
            earlier = f"read(in_{{0}}, by_{{0}}, image, min(z + {cell}, size[0] - 1), at_y, at_x)"
            if "count" in self.record:
                yield f"write(out_count, index, {earlier.format('count')} + cuda.popc(history_{cell}))"
            if "first" in self.record:
                first = f"first_pulse({earlier.format('first')}, history_{cell}, steps_before)"
                yield f"write(out_first, index, {first})"
            if "pulses" in self.record:
                yield f"write(out_history, index, history_{cell})"
        if "series" in self.record:
            pulses = " + ".join(f"(history_{cell} >> step & 1)" for cell in self.cells)
            leader = "if (own_z | own_y | own_x) == 0:"
            yield from (
                leader,
                "    for step in range(steps):",
                "        totals[step] = 0",
                "cuda.syncthreads()",
            )
            yield from ("for step in range(steps):", f"    cuda.atomic.add(totals, step, int32({pulses}))")
            yield from ("cuda.syncthreads()", leader, "    for step in range(steps):")
            yield "        cuda.atomic.add(out_series, step * size[3] + image, totals[step])"


def _indented(lines: Any) -> list[str]:
    return [f"    {line}" for line in lines]

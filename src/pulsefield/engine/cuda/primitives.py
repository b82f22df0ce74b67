"""Device functions that rendered kernels call, and the one kernel that is the same for every model."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numba import cuda

from .. import borders
from .device import SIMULATED

_OPERATIONS = {"add": "add", "multiply": "mul", "divide": "div"}


def arithmetic(dtype: np.dtype[Any]) -> dict[str, Any]:
    """Operations with a stated rounding, which the compiler may not fuse into a multiply-add."""
    if SIMULATED:
        plain = operator.add, operator.mul, operator.truediv
        return dict(zip(_OPERATIONS, plain, strict=True)) | {"sqrt": np.sqrt}
    from numba.cuda import libdevice

    prefix = "f" if dtype == np.float32 else "d"
    return {
        op: getattr(libdevice, f"{prefix}{name}_rn") for op, name in (_OPERATIONS | {"sqrt": "sqrt"}).items()
    }


def compile_options(registers: int) -> dict[str, Any]:
    return {} if SIMULATED else {"max_registers": registers}


fold = cuda.jit(borders.fold, device=True)


@cuda.jit(device=True)
def read(values: Any, strides: Any, image: int, z: int, y: int, x: int) -> Any:
    """A cell of a flat array. Callers discard what a position of -1 gives."""
    return values[
        image * strides[0] + max(z, 0) * strides[1] + max(y, 0) * strides[2] + max(x, 0) * strides[3]
    ]


@cuda.jit(device=True)
def neighbour(values: Any, strides: Any, image: int, z: int, y: int, x: int, like: Any) -> Any:
    """`read`, as a float of the type of `like`, which is 0 and stands for what is beyond a zero border."""
    return like + read(values, strides, image, z, y, x) if (z | y | x) >= 0 else like


@cuda.jit(device=True)
def write(values: Any, index: int, value: Any) -> None:
    if index >= 0:
        values[index] = value


@cuda.jit(device=True)
def mirror(shared: Any, slot: int, distance: int) -> None:
    """Give a cell beyond the border the value of its mirror image, if that is in the tile."""
    source = np.int64(slot) + distance
    if distance != 0 and 0 <= source < len(shared):
        shared[slot] = shared[source]


@cuda.jit(device=True)
def first_pulse(earlier: int, history: int, steps_before: int) -> int:
    if earlier != 0 or history == 0:
        return earlier
    return steps_before + cuda.ffs(history)


@cuda.jit
def pack(history: Any, pulses: Any, steps: int, rows: int, width: int) -> None:
    """One thread for each byte of a pulse image."""
    byte, row_bytes = cuda.grid(1), (width + 7) // 8
    if byte < rows * row_bytes:
        start = byte // row_bytes * width + byte % row_bytes * 8
        for step in range(steps):
            bits = 0
            for bit in range(min(8, width - byte % row_bytes * 8)):
                bits |= (int(history[start + bit]) >> step & 1) << bit
            pulses[step * rows * row_bytes + byte] = bits

"""Where an array lives: in memory, on a GPU or in a Dask graph. All three answer to NumPy's functions."""

from __future__ import annotations

from typing import Any

from ..arrays import Array


def is_lazy(values: Any) -> bool:
    return hasattr(values, "__dask_graph__") and hasattr(values, "map_blocks")


def is_on_gpu(values: Any) -> bool:
    return getattr(values, "is_cuda", False) is True or hasattr(values, "__cuda_array_interface__")


def on_host(values: Any) -> Array:
    """A GPU array copied to memory, or any other as it is."""
    return values.get() if is_on_gpu(values) else values

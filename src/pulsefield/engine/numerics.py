"""Arithmetic that targets would otherwise each do their own way, spelled out in the graph."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .symbols import Symbol, literal, where

FLUSH_PERIOD = 16
"""After every step whose number is a multiple of this, variables below `flush_level` become 0."""


def flush_level(dtype: np.dtype[Any]) -> float:
    """Far enough above the subnormals, which are slow, that a usual decay is caught before it gets there."""
    info = np.finfo(dtype)
    return float(info.smallest_normal / info.eps)


def exponential(x: Symbol, dtype: np.dtype[Any]) -> Symbol:
    """exp(x) to about one unit in the last place, saturating at the ends of the normal range."""
    info = np.finfo(dtype)
    low, high = literal(math.ceil(info.minexp * math.log(2))), literal(int((info.maxexp - 1) * math.log(2)))
    x = where(low < x, x, low)
    x = where(x < high, x, high)
    rounder = literal(1.5 * 2**info.nmant)
    exponent = x * literal(1 / math.log(2)) + rounder - rounder
    # ln 2 in two parts, the first so short that its product with the exponent is exact.
    head, tail = (0.693359375, -2.1219444005469057e-4)
    rest = x - exponent * literal(head) - exponent * literal(tail)
    degree = 7 if dtype == np.float32 else 13
    series = literal(1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = series * rest + literal(1 / math.factorial(power))
    return series * Symbol("power_of_two", exponent)

"""Casts for compiled loops. An unsigned index spares Numba's test for a negative one."""

from typing import Any

import numpy as np

signed: Any = np.int64
unsigned: Any = np.uint64

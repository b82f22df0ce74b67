import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pulsefield as pf
from pulsefield.engine import trace
from pulsefield.models import CCNN, PCNN, SCM

pytest.importorskip("numba_cuda")
from numba import cuda, typeof

from pulsefield.engine.cuda import geometry, launch, primitives, render


def test_the_back_end_equals_numpy():
    """The simulator is chosen when Numba is imported, so this takes a process of its own."""
    environment = os.environ | ({} if cuda.is_available() else {"NUMBA_ENABLE_CUDASIM": "1"})
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("on_device.py"),
    ]
    assert subprocess.run(command, env=environment).returncode == 0


@pytest.fixture(autouse=True)
def an_h100(monkeypatch):
    """Numba asks the card for its architecture when it compiles a device function."""
    if not cuda.is_available():
        card = SimpleNamespace(compute_capability=(9, 0))
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)


def ptx(function, *arguments):
    return cuda.compile_ptx(function, tuple(map(typeof, arguments)), cc=(9, 0))[0]


@pytest.mark.parametrize(
    ("model", "ndim", "dtype", "border", "staged"),
    [
        (PCNN(), 2, np.float32, "zero", True),
        (CCNN(), 1, np.float64, "mirror", True),
        (CCNN(), 1, np.float32, "wrap", True),
        (SCM(w=np.eye(41)[::4, :, None]), 3, np.float32, "zero", False),
    ],
)
def test_kernels_compile_to_ptx_with_no_fused_or_widened_arithmetic(model, ndim, dtype, border, staged):
    program = trace(model, ndim=ndim, dtype=dtype, fire_once=ndim == 1)
    graph, shape = program.graph, geometry.choose_geometry(program.graph)
    kept = tuple(name for name, _ in graph.updates)
    kernel = render.Kernel(graph, shape, border, frozenset({"count", "first", "series", "pulses"}), kept)
    totals = [np.int32, np.int32]
    inputs = [*[dtype] * len(graph.fields), *map(graph.type_of, graph.carried), *totals]
    outputs = [*map(graph.type_of, kept), *totals, np.uint32, np.int64]
    code = ptx(
        launch.python_function(kernel),
        *(tuple(map(dtype, program.constants)), (1, 1, 1, 1), (1, 1, 1), 1, 0, True),
        *(argument for kind in inputs for argument in (np.zeros(1, kind), (0, 0, 0, 0))),
        *(np.zeros(1, kind) for kind in outputs),
    )
    assert shape.staged == staged
    assert "mul.rn.f" in code
    assert not re.search(r"\b(fma|mad)\.\S*f(32|64)|\bmul\.f(32|64)|\.ftz|\.approx|\.local", code)
    assert dtype is np.float64 or ".f64" not in code


def test_the_packing_kernel_compiles():
    assert "st.global" in ptx(primitives.pack.py_func, np.zeros(1, np.uint32), np.zeros(1, np.uint8), 1, 1, 1)


@pytest.mark.skipif(cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_cuda_without_it():
    with pytest.raises(pf.PulsefieldError, match=r"pip install|no CUDA device"):
        pf.run(PCNN(), np.ones(3), backend="cuda")

"""The CUDA back end against NumPy. `test_cuda.py` runs this on a card, or else in the simulator."""

import sys

import numpy as np
import pytest
from networks import EVERYTHING, assert_matches_numpy, each_model, noise, stimulus_for

import pulsefield as pf
from pulsefield.engine.cuda import device, geometry
from pulsefield.models import CCNN, PCNN, SCM, Simplified

SCALE = 1 if device.SIMULATED else 23
BORDERS = ["zero", "mirror", "wrap"]
on_a_card = pytest.mark.skipif(device.SIMULATED, reason="needs a GPU")


def shared_array(self, shape, dtype):
    """The simulator's own looks and then stores, so two threads can each get a shared array of their own."""
    caller = sys._getframe(1)
    return self._allocations.setdefault((caller.f_code, caller.f_lineno), np.empty(shape, dtype))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Each simulated thread is a Python thread."""
    if device.SIMULATED:
        sys.setswitchinterval(1e-5)
        monkeypatch.setattr("numba.cuda.simulator.kernelapi.FakeCUDAShared.array", shared_array)
        monkeypatch.setattr(geometry, "THREADS", {1: (1, 1, 12), 2: (1, 1, 8), 3: (1, 5, 5)})
        monkeypatch.setattr(geometry, "MOST_CELLS", 8)
        monkeypatch.setattr(geometry, "_MOVE_COST", 10_000)


def check(model, stimulus, steps, record=EVERYTHING, **options):
    result = assert_matches_numpy(model, stimulus, steps, record, backend="cuda", **options)
    assert not hasattr(result, "series") or result.series.any()


def scaled(*shape):
    return tuple(side * (SCALE if len(shape) < 3 else SCALE // 4 + 1) for side in shape)


@each_model
def test_every_model(kind):
    check(kind(), stimulus_for(kind, scaled(4, 5)), 6 * SCALE)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "sides"),
    [((13,), (3,)), ((7, 6), (3, 3)), ((1, 2), (3, 3)), ((3, 2, 2), (3, 1, 3)), ((3, 4), (9, 9))],
)
def test_kernels_and_borders(shape, sides, border):
    kernel = np.round(noise(sides, seed=1) * 3) / np.prod(sides)
    check(PCNN(m=kernel, w=np.flip(kernel), v_f=1), noise(scaled(*shape)), 5, border=border)


def test_float64_graded_links_and_per_pixel_parameters():
    shape = scaled(4, 5)
    check(
        CCNN(beta=noise(shape, seed=1), e0=noise(shape[1:], seed=2)), noise(shape, float), 4, border="mirror"
    )


@pytest.mark.parametrize("record", EVERYTHING)
def test_batches_with_each_record(record):
    check(SCM(), noise((scaled(3)[0], 2, scaled(9)[0])), 4, record, batch_axis=1)


@pytest.mark.parametrize("options", [{"fire_once": True}, {"fast_linking": True}, {"until_fired": True}])
def test_schedules(options):
    steps = 3 if "fast_linking" in options else None
    check(Simplified(alpha_e=0.3, beta=0.3), 0.3 + 0.7 * noise(scaled(2, 4)), steps, **options)


def test_resuming():
    stimulus = noise(scaled(3, 4))
    start = pf.run(PCNN(), stimulus, 14, "state", backend="cuda").state
    start["l"][0] = 1e-33  # step 16 flushes it
    check(PCNN(v_l=0), stimulus, 4, state=start)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(("shape", "batch_axis"), [((30,), None), ((14, 2), None), ((5, 3, 2), 0)])
def test_work_larger_than_the_card(shape, batch_axis, border, monkeypatch):
    monkeypatch.setattr(device, "free_bytes", lambda: 1900)
    check(SCM(), noise(shape), 3, border=border, batch_axis=batch_axis)


@on_a_card
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_stay_on_the_card(library):
    module, levels = pytest.importorskip(library), (noise((200, 300)) * 255).astype(np.uint8)
    given = module.asarray(levels, **{"device": "cuda"} if library == "torch" else {})
    start = pf.run(PCNN(), given, 20, EVERYTHING)
    rest = pf.run(PCNN(), given, 20, "count", state=start.state)
    assert type(rest.count) is type(start.series) is type(start.state["e"]) is type(given)
    assert rest.count.tolist() == pf.run(PCNN(), levels).count.tolist()
    np.testing.assert_array_equal(start.pulses, pf.run(PCNN(), levels, 20, "pulses").pulses)

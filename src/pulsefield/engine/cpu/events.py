"""Drives a memoryless fire-once network by events, at a cost that follows its pixels and not its steps."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import Array
from ...jit import compiled, helper
from ...parallel import for_each
from ..job import Job, Outcome, empty_pulses, empty_series
from ..memoryless import Memoryless, memoryless
from ..numerics import FLUSH_PERIOD
from ..results import State
from .frontier import open_sheet, show, wake
from .layout import BLOCK
from .memory import call, count_bits, lowest_bit, store_where
from .render_events import event_kernel
from .tables import Tables


def event_form(job: Job) -> Memoryless | None:
    """The job's event form, if it has one and starts from rest with one threshold for all."""
    if "variables" in job.record or job.state.step:
        return None
    form, start = memoryless(job.graph, tuple((job.constants == 0).tolist())), job.state.variables
    if form is None or any(start[name].size > 1 for name, _ in form.shared):
        return None
    return None if any(values.dtype == bool and values.any() for values in start.values()) else form


def advance_by_events(job: Job, form: Memoryless) -> Outcome:
    layout, library = event_kernel(form)
    tables = Tables(job, layout, library, job.shape[-1])
    setup, loads = tables.setup(0, job.steps, empty_pulses(job, 0)), tables.loads({})
    shared = [job.state.variables[name].item() for name, _ in form.shared]
    constants = np.array([*job.constants, *shared, 0], job.graph.dtype)
    first, series = np.zeros(job.shape, np.int32), empty_series(job, job.steps)

    def work(image: int) -> None:
        _run_image(
            setup,
            image,
            loads,
            tables.rows,
            tables.linked,
            constants.copy(),
            first,
            series,
            form.fast_linking,
        )

    for_each(work, range(job.shape[0]), job.threads, job.report)
    steps = int(first.max()) if job.until_fired and first.all() else job.steps
    pulses = empty_pulses(job, steps)
    for step in range(len(pulses)):
        pulses[step] = np.packbits(first == step + 1, axis=-1, bitorder="little")
    count = np.sign(first) if "count" in job.record else job.state.count
    return Outcome(State(steps, {}, count, first), series[:steps], pulses)


@compiled
def _run_image(
    setups: Array,
    image: int,
    loads: Array,
    rows: Array,
    linked: Array,
    constants: Array,
    first: Array,
    series: Array,
    fast_linking: bool,
) -> None:
    setup: Any = setups[0]
    sheet = open_sheet(setup, loads, rows, linked, image)
    blocks, words = len(sheet.line_of), len(sheet.whole)
    open_, wave = sheet.whole.copy(), np.zeros(blocks, np.int64)
    queued, queue = np.zeros(words, np.int64), np.empty(blocks + 1, np.int64)
    due, sparks = np.empty(blocks + 1, np.int64), np.empty(blocks + 1, np.int64)
    lit = np.empty(blocks + 1, np.int64)
    peaks = np.full((blocks + BLOCK - 1) // BLOCK * BLOCK, -np.inf, constants.dtype)
    peaks[:blocks] = np.inf
    times = np.int64(first.ctypes.data) + 4 * image * len(sheet.neighbours) * setup.size_x
    waiting, size, lit_count = len(sheet.neighbours) * setup.size_x, 0, 0

    for step in range(1, setup.steps + 1):
        function = setup.flushing_step if step % FLUSH_PERIOD == 0 else setup.step
        call(function, 0, sheet.neighbours.ctypes.data, 0, constants.ctypes.data, 0, 0, 0)
        size, opening = _wake_resting(peaks, constants[-1], open_, queued, queue, size), True
        while size or opening:
            count = 0
            for index in range(size):
                block = queue[index]
                line, queued[block] = sheet.line_of[block], 0
                address, table = sheet.base + line * setup.line_bytes, sheet.neighbours[line].ctypes.data
                start, peak = (
                    (block - line * sheet.columns) * BLOCK,
                    peaks.ctypes.data + block * peaks.itemsize,
                )
                fired = call(
                    setup.probe, address, table, setup.pitch, constants.ctypes.data, start, open_[block], peak
                )
                due[count], sparks[count] = block, fired
                count += fired != 0
            size = 0
            if opening:
                for index in range(lit_count):
                    wave[lit[index]] = 0
                    show(setup, sheet, 0, lit[index], 0, 0)
                lit_count = 0
            for index in range(count):
                block, fired = due[index], sparks[index]
                lit[lit_count] = block
                lit_count += wave[block] == 0
                wave[block] |= fired
                open_[block] &= ~fired
                line = sheet.line_of[block]
                store_where(
                    times + 4 * (line * setup.size_x + (block - line * sheet.columns) * BLOCK), fired, step
                )
                show(setup, sheet, 0, block, wave[block], 0)
                series[step - 1, image] += count_bits(fired)
            if not fast_linking:
                break
            if opening:  # the previous step's pulses may have held some back
                size, opening = _wake_resting(peaks, constants[-1], open_, queued, queue, size), False
            for index in range(count):
                size = wake(setup, sheet, due[index], sparks[index], open_, queued, queue, size)
        for index in range(lit_count):
            size = wake(setup, sheet, lit[index], wave[lit[index]], open_, queued, queue, size)
        waiting -= series[step - 1, image]
        if not waiting:
            return


@helper
def _wake_resting(
    peaks: Array, threshold: float, open_: Array, queued: Array, queue: Array, size: int
) -> int:
    """Queue the blocks in which a neuron may fire unaided."""
    for start in range(0, len(peaks), BLOCK):
        above, group = 0, peaks[start : start + BLOCK]
        for index in range(BLOCK):
            above |= np.int64(group[index] >= threshold) << index
        while above:
            block = min(start + lowest_bit(above), len(open_) - 1)
            above &= above - 1
            joins = np.int64(open_[block] != 0) & (1 - queued[block])
            queue[size] = block
            queued[block] |= joins
            size += joins
    return size

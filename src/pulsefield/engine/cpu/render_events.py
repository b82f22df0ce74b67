"""Renders the functions for an event-driven run. They take the same first four arguments as a step.

- `step` and `flushing_step` advance the shared variables and the threshold, which live among the
  constants.
- `probe` (start, open, peak) returns the open neurons of a block that fire. To the address `peak` it
  writes the highest resting activity of those that stay open.
"""

from __future__ import annotations

import math
from functools import lru_cache, reduce
from typing import Any

from llvmlite import ir

from ..memoryless import Memoryless
from .block import Block
from .layout import BLOCK, Layout
from .native import Library
from .render import Function, load
from .vectors import BIT, INT, LONG


@lru_cache(maxsize=256)
def event_kernel(form: Memoryless) -> tuple[Layout, Library]:
    layout, module = Layout(form.graph, frozenset()), ir.Module()
    _render_step(Function(module, "step", layout), form, flush=False)
    _render_step(Function(module, "flushing_step", layout), form, flush=True)
    _render_probe(Function(module, "probe", layout), form)
    return layout, load(module)


def _render_step(f: Function, form: Memoryless, flush: bool) -> None:
    outputs = [*(index for _, index in form.shared), form.threshold]
    block = Block(f.v, f.layout, f.address)
    block.prepare(f.constants, outputs)
    values = [block.uniform[index] for index in outputs]
    if flush:
        values[:-1] = map(f.v.flushed, values[:-1])
    for slot, value in enumerate(values, form.first_shared):
        f.v.store(f.b.extract_element(value, INT(0)), f.constants, slot * f.v.dtype.itemsize)
    f.b.ret(LONG(0))


def _render_probe(f: Function, form: Memoryless) -> None:
    b, v = f.b, f.v
    f.cell, open_, peak = f.args
    block = f.block()
    block.prepare(f.constants, [form.spark, form.rest])
    block.entries = block.table_entries()
    fired = b.and_(block.bits(form.spark), open_)

    def higher(left: Any, right: Any) -> Any:
        return b.select(b.fcmp_ordered(">", right, left), right, left)

    waiting = b.bitcast(b.xor(open_, fired), ir.VectorType(BIT, BLOCK))
    highest = reduce(
        lambda best, part: b.select(v.part(waiting, part), higher(best, block.value(form.rest, part)), best),
        range(v.parts),
        v.filled(v.floats, -math.inf),
    )
    while (half := highest.type.count // 2) > 0:
        highest = higher(*(v.shuffle(highest, highest, range(start, start + half)) for start in (0, half)))
    v.store(b.extract_element(highest, INT(0)), f.pointer(peak))
    b.ret(fired)

"""Calls a model's `step` once on symbols, and flattens what it computed into a program."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import InputError, ModelError, check_choice
from ..models import KernelLike, Model
from ..models.kernels import as_kernel
from .borders import BORDERS
from .numerics import exponential
from .program import BOOLEANS, DERIVED, FIRED, PULSE, WAVE, Graph, Instruction, Link, Program, Source
from .stencil import weight_groups
from .symbols import Symbol, literal, number, symbol, truth


def trace(
    model: Model,
    *,
    ndim: int,
    dtype: Any = np.float32,
    channels: int = 1,
    border: str = "zero",
    fire_once: bool = False,
    fast_linking: bool = False,
) -> Program:
    """The program of a model whose parameters all have values, for a stimulus of `ndim` spatial axes."""
    check_choice("border", border, BORDERS)
    name = type(model).__name__
    before, during = _Scope(ndim, channels), _Scope(ndim, channels, fire_once, fast_linking)
    with np.errstate(all="ignore"):  # what overflows is reported once, as a constant that is not finite
        for parameter, value in model.parameters.items():
            if parameter.endswith("0") and model.is_numeric(parameter) and value is not None:
                before.assign(parameter[:-1], value)
        model.start(_Neuron(before))
        model.step(_Neuron(during))
    if PULSE not in during.assigned:
        raise ModelError(f"{name}.step gives no pulse: end it with, for example, n.y = n.u > n.e")
    if unset := sorted(
        during.previous.keys() - during.assigned.keys() - before.assigned.keys() - {*BOOLEANS}
    ):
        raise ModelError(f"{name}.step reads n.{unset[0]} but never assigns it: check the spelling")
    if any(value.varies for value in before.assigned.values()):
        raise ModelError(f"{name}.start reads a variable it has not set: use the stimulus and parameters")

    updates = during.previous | during.assigned
    updates.pop(WAVE, None)
    if FIRED in updates:
        updates[FIRED] = updates[FIRED] | updates[PULSE]
    initial = {key: value for key, value in before.assigned.items() if key in during.previous}
    return _Flattener(np.dtype(dtype), ndim, border).program(updates, initial, during.spark)


class _Scope:
    """What one call of `start` or `step` has read and assigned."""

    def __init__(self, ndim: int, channels: int, fire_once: bool = False, fast_linking: bool = False) -> None:
        self.ndim, self.fire_once, self.fast_linking = ndim, fire_once, fast_linking
        self.channels = [Symbol("field", detail=channel) for channel in range(channels)]
        self.previous: dict[str, Symbol] = {}
        self.assigned: dict[str, Symbol] = {}
        self.links: dict[Any, Symbol] = {}
        self.spark: Symbol | None = None

    def variable(self, name: str) -> Symbol:
        if name not in self.previous:
            self.previous[name] = Symbol("variable", detail=name, boolean=name in BOOLEANS)
        return self.previous[name]

    def assign(self, name: str, value: Any) -> None:
        if name in ("s", "channels", "link", FIRED, WAVE):
            raise ModelError(f"n.{name} belongs to the engine: give your variable another name")
        self.assigned[name] = self._pulse(symbol(value)) if name == PULSE else symbol(value)

    def _pulse(self, value: Symbol) -> Symbol:
        if not value.boolean:
            raise ModelError(
                "n.y must be a comparison, such as n.u > n.e: keep a graded output in a variable"
            )
        if self.fire_once:
            value = value & ~self.variable(FIRED)
        if not self.fast_linking:
            return value
        if self.spark is not None:
            raise ModelError("fast linking needs a step that assigns n.y once: combine the conditions with &")
        self.spark = value
        return self.variable(WAVE)

    def link(self, kernel: KernelLike, of: Any = None, border: str | None = None) -> Symbol:
        operand = self.variable(PULSE) if of is None else symbol(of)
        if operand.varies and (operand.op != "variable" or border is not None):
            raise ModelError(
                "n.link sums the previous step's value of a variable, with the run's border: "
                "keep the expression in a variable, and link it before you assign it"
            )
        if border is not None:
            check_choice("border", border, BORDERS)
        if self.fast_linking and operand is self.previous.get(PULSE):
            operand = self.variable(WAVE)
        weights, groups = weight_groups(as_kernel(kernel).weights(self.ndim))
        key = id(operand), weights, groups, border
        if key not in self.links:
            node = Symbol("link", operand, detail=(weights, groups, border))
            self.links[key] = node if groups else literal(0)
        return self.links[key]


class _Neuron:
    """The `Neuron` that a model sees. It has no attributes of its own, so every name is free."""

    def __init__(self, scope: _Scope) -> None:
        vars(self).update(_scope=scope, s=scope.channels[0], channels=scope.channels, link=scope.link)

    def __getattr__(self, name: str) -> Any:
        scope = self._scope
        return scope.assigned[name] if name in scope.assigned else scope.variable(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._scope.assign(name, value)


class _Flattener:
    """Turns symbols into instructions, moving their values out into lists."""

    def __init__(self, dtype: np.dtype[Any], ndim: int, border: str) -> None:
        self.dtype, self.ndim, self.border = dtype, ndim, border
        self.largest = float(np.finfo(dtype).max)
        self.instructions: dict[Instruction, int] = {}
        # The symbol is kept beside its index so that its id is not reused.
        self.done: dict[int, tuple[int, Symbol]] = {}
        self.constants: list[float] = []
        self.fields: list[Source] = []

    def program(
        self, updates: dict[str, Symbol], initial: dict[str, Symbol], spark: Symbol | None = None
    ) -> Program:
        spark_index = None if spark is None else self.index(spark)
        indices = tuple(
            (name, self.index(value if name in BOOLEANS else number(value)))
            for name, value in updates.items()
        )
        graph = Graph(self.dtype, self.ndim, tuple(self.instructions), indices, spark_index)
        sources = {name: self.source(value) for name, value in initial.items()}
        return Program(graph, self.border, self.constants, self.fields, sources)

    def index(self, node: Symbol) -> int:
        if id(node) not in self.done:
            self.done[id(node)] = self._flatten(node), node
        return self.done[id(node)][0]

    def _flatten(self, node: Symbol) -> int:
        if node.op == "exp":
            return self.index(exponential(node.args[0], self.dtype))
        if node.op == "constant":
            self.constants.append(self._finite(node.detail))
            instruction = Instruction("constant", (), len(self.constants) - 1)
        elif node.op == "field" or (node.op == "link" and not node.varies):
            self.fields.append(self.source(node))
            instruction = Instruction("field", (), len(self.fields) - 1)
        elif node.op == "link":
            weights, groups, _ = node.detail
            args = tuple(self.index(literal(1) if weight == 1 else symbol(weight)) for weight in weights)
            instruction = Instruction("link", args, Link(node.args[0].detail, groups))
        else:
            instruction = Instruction(node.op, tuple(map(self.index, node.args)), node.detail, node.boolean)
        return self.instructions.setdefault(instruction, len(self.instructions))

    def source(self, node: Symbol) -> Source:
        """Where to get a value that no step changes. If it must be computed, that is a program too."""
        if node.op in ("constant", "literal"):
            return np.array(self._finite(node.detail))
        if node.op == "field":
            return node.detail
        border, initial = self.border, {}
        if node.op == "link":
            border, initial = node.detail[2] or border, {DERIVED: number(node.args[0])}
            node = Symbol("link", Symbol("variable", detail=DERIVED), detail=node.detail)
        updates = {DERIVED: node, PULSE: truth(literal(0))}
        return _Flattener(self.dtype, self.ndim, border).program(updates, initial)

    def _finite(self, value: float) -> float:
        if not abs(value) <= self.largest:
            raise InputError(
                f"the model's parameters give {value:g}, which {self.dtype.name} cannot compute with: "
                "check their signs and sizes"
            )
        return value

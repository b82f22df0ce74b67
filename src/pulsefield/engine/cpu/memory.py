"""Raw memory for the drivers. They take addresses, so one compiled driver serves every model and dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _LONG = ir.IntType(8), ir.IntType(64)


def _primitive(result: Any, *args: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of (builder, *values) callable from compiled code, with these types."""

    def wrap(render: Callable[..., Any]) -> Any:
        def codegen(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            given = cgutils.unpack_tuple(builder, values[0])
            cast = [context.cast(builder, *each) for each in zip(given, signature.args[0], args, strict=True)]
            value = render(builder, *cast)
            return context.get_dummy_value() if result is types.void else value

        def typer(typing_context: Any, *given: Any) -> Any:
            return result(types.StarArgTuple.from_types(given)), codegen

        typer.__name__ = render.__name__
        return intrinsic(typer)

    return wrap


def _pointer(builder: ir.IRBuilder, address: Any, kind: ir.Type = _BYTE) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


@_primitive(types.CPointer(types.uint8), types.int64)
def bytes_at(builder: ir.IRBuilder, address: Any) -> Any:
    return _pointer(builder, address)


@_primitive(types.CPointer(types.int32), types.int64)
def int32s_at(builder: ir.IRBuilder, address: Any) -> Any:
    return _pointer(builder, address, ir.IntType(32))


@_primitive(types.int64, *[types.int64] * 8)
def call(builder: ir.IRBuilder, address: Any, *args: Any) -> Any:
    """Call a rendered function."""
    return builder.call(_pointer(builder, address, ir.FunctionType(_LONG, [_LONG] * 7)), args)


@_primitive(types.void, types.int64, types.int64, types.int64)
def copy(builder: ir.IRBuilder, target: Any, source: Any, size: Any) -> None:
    cgutils.raw_memcpy(builder, _pointer(builder, target), _pointer(builder, source), size, 1)


@_primitive(types.void, types.int64, types.int64)
def clear(builder: ir.IRBuilder, target: Any, size: Any) -> None:
    cgutils.memset(builder, _pointer(builder, target), size, 0)


@_primitive(types.int64, types.int64)
def read_word(builder: ir.IRBuilder, address: Any) -> Any:
    return builder.load(_pointer(builder, address, _LONG), align=1)


@_primitive(types.int64, types.int64)
def count_bits(builder: ir.IRBuilder, word: Any) -> Any:
    return builder.ctpop(word)


@_primitive(types.int64, types.int64)
def lowest_bit(builder: ir.IRBuilder, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


@_primitive(types.int64, types.int64, types.int64)
def shift_down(builder: ir.IRBuilder, word: Any, places: Any) -> Any:
    """A right shift that brings in zeros."""
    return builder.lshr(word, places)


@_primitive(types.void, types.int64, types.int64)
def spread_bits(builder: ir.IRBuilder, target: Any, word: Any) -> None:
    """Write the 64 bits of a word as 64 bytes."""
    flags = builder.zext(builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), ir.VectorType(_BYTE, 64))
    builder.store(flags, _pointer(builder, target, flags.type), align=1)


@_primitive(types.void, types.int64, types.int64, types.int32)
def store_where(builder: ir.IRBuilder, target: Any, word: Any, value: Any) -> None:
    """Write `value` to those of 64 int32 cells whose bit is set. The others are not touched."""
    cells, index = ir.VectorType(value.type, 64), ir.IntType(32)
    single = builder.insert_element(cells(ir.Undefined), value, index(0))
    values = builder.shuffle_vector(single, single, ir.VectorType(index, 64)(None))
    mask = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    args = values, _pointer(builder, target, cells), index(4), mask
    signature = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "llvm.masked.store.v64i32.p0"), args
    )

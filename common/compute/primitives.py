"""Steps that Numba has no quick word for. Each is plain Python, and four have LLVM code of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trevite.common.compute.jit import Function, rule, rule_by_type
from trevite.common.types import Floats, Integers


@rule
def clear(values: Any) -> None:
    for place in range(len(values)):
        values[place] = 0


@rule
def copy(source: Any, target: Any) -> None:
    for place in range(np.uint64(source.size)):
        target.flat[place] = source.flat[place]


def compiled_as(primitive: Any) -> Callable[[Function], Function]:
    """Decorate the plain Python form of an intrinsic, which compiled code calls in its place."""

    def register(function: Function) -> Function:
        # The outer lambda gets the types, and the inner the values.
        rule_by_type(function)(lambda *_: lambda *values: primitive(*values))
        return function

    return register


def _array(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return context.make_array(kind)(context, builder, value)


@intrinsic  # type: ignore[untyped-decorator]
def _count_up(_: Any, counter: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _array(context, builder, counter, values[0]).data
        return builder.atomic_rmw("add", first, values[1], "monotonic")

    return types.int64(counter, types.int64), emit


@compiled_as(_count_up)
def count_up(counter: Integers, amount: int) -> int:
    """Add to `counter[0]`, atomically in compiled code, and return what it was."""
    counter[0] += amount
    return int(counter[0]) - amount


@intrinsic  # type: ignore[untyped-decorator]
def _opaque(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nothing = ir.InlineAsm(ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0")
        return builder.call(nothing, values, attrs=("convergent", "readnone", "nounwind"))

    return types.uint64(types.uint64), emit


@compiled_as(_opaque)
def opaque(number: Any) -> Any:
    """An index, hidden from the optimiser, so that the loop around it is compiled as it is written.

    LLVM would unroll or vectorise a loop over a few seats, and in a loop over tables keep its constants and
    a running pointer to each field, more than the registers hold. Those add a fifth to a step of Stop.
    """
    return number


@intrinsic  # type: ignore[untyped-decorator]
def _copy_floats(_: Any, out: Any, at: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = builder.gep(_array(context, builder, out, values[0]).data, [values[1]])
        row = _array(context, builder, source, values[2])
        cgutils.raw_memcpy(builder, target, row.data, row.nitems, 4)
        return context.get_dummy_value()

    if any((array.dtype, array.layout) != (types.float32, "C") for array in (out, source)):
        return None  # Numba then refuses the call
    return types.none(out, types.intp, source), emit


@compiled_as(_copy_floats)
def copy_floats(out: Floats, at: Any, source: Floats) -> None:
    """Copy `source` to `out[at:]`, both contiguous. A short row of fixed length takes one vector move."""
    out[at : at + len(source)] = source


@intrinsic  # type: ignore[untyped-decorator]
def _fetch(_: Any, row: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.gep(_array(context, builder, row, values[0]).data, [values[1]])
        given = builder.bitcast(place, cgutils.voidptr_t), *map(ir.IntType(32), (0, 2, 1))  # read, into L2
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
        return context.get_dummy_value()

    return types.none(row, types.intp), emit


@compiled_as(_fetch)
def fetch(row: Any, at: int) -> None:
    """Have the CPU bring `row[at]` into its cache, without waiting for it."""

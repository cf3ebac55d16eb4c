"""Steps that Numba has no quick word for. Each is plain Python, and some have LLVM code of their own.

Such an *intrinsic* gets the Numba types of a call. It returns a signature, and a function that emits code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trevite.common.compute import numba_internals as internals
from trevite.common.compute.jit import Function, rule, rule_by_type
from trevite.common.compute.numba_internals import Builder, Context, Intrinsic, NumbaType, Value
from trevite.common.types import Floats, Integers


@rule
def clear(values: Any) -> None:
    """Zero a row, or the `flat` of an array."""
    for index in range(len(values)):
        values[index] = 0


@rule
def copy(source: Any, target: Any) -> None:
    """Copy an array to the start of another, whatever their shapes."""
    for index in range(np.uint64(source.size)):
        target.flat[index] = source.flat[index]


def compiled_as(definition: Callable[..., Intrinsic | None]) -> Callable[[Function], Function]:
    """Decorate the plain Python form of an intrinsic, which compiled code calls in its place."""
    primitive = intrinsic(definition)

    def call_primitive(*values: Any) -> Any:
        return primitive(*values)

    def register(function: Function) -> Function:
        rule_by_type(function)(lambda *_: call_primitive)
        return function

    return register


def _count_up(_: object, counter: NumbaType, amount: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        address = internals.array_parts(context, builder, counter, values[0]).data
        return builder.atomic_rmw("add", address, values[1], "acq_rel")

    return types.int64(counter, types.int64), emit


@compiled_as(_count_up)
def count_up(counter: Integers, amount: int) -> int:
    """Add to `counter[0]`, atomically in compiled code, and return what it was."""
    counter[0] += amount
    return int(counter[0]) - amount


def _read_counter(_: object, counter: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        address = internals.array_parts(context, builder, counter, values[0]).data
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(counter), emit


@compiled_as(_read_counter)
def read_counter(counter: Integers) -> int:
    """`counter[0]`, read atomically. Whatever its writer did before is then visible to this thread too."""
    return int(counter[0])


def _set_counter(_: object, counter: NumbaType, number: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        address = internals.array_parts(context, builder, counter, values[0]).data
        builder.store_atomic(values[1], address, "release", 8)
        return context.get_dummy_value()

    return types.none(counter, types.int64), emit


@compiled_as(_set_counter)
def set_counter(counter: Integers, number: int) -> None:
    """Write `counter[0]` atomically, after all that this thread has written so far."""
    counter[0] = number


def _opaque(_: object, number: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        identity = ir.FunctionType(values[0].type, [values[0].type])
        empty_assembly = ir.InlineAsm(identity, "", "=r,0")
        return builder.call(empty_assembly, values, attrs=("convergent", "readnone", "nounwind"))

    return types.uint64(types.uint64), emit


@compiled_as(_opaque)
def opaque(number: Any) -> Any:
    """An index, hidden from the optimiser, so that the loop around it is compiled as it is written.

    LLVM would unroll or vectorise a loop over a few seats, and in a loop over tables keep its constants and
    a running pointer to each field, more than the registers hold. Those add a fifth to a step of Stop.
    """
    return number


def _copy_floats(_: object, target: NumbaType, start: NumbaType, source: NumbaType) -> Intrinsic | None:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        target_data = internals.array_parts(context, builder, target, values[0]).data
        row = internals.array_parts(context, builder, source, values[2])
        internals.raw_memcpy(builder, builder.gep(target_data, [values[1]]), row.data, row.nitems, 4)
        return context.get_dummy_value()

    if any((array.dtype, array.layout) != (types.float32, "C") for array in (target, source)):
        return None  # Numba then refuses the call
    return types.none(target, types.intp, source), emit


@compiled_as(_copy_floats)
def copy_floats(target: Floats, start: Any, source: Floats) -> None:
    """Copy `source` to `target[start:]`, both contiguous. A short row of fixed length takes one move."""
    target[start : start + len(source)] = source


def _fetch(_: object, row: NumbaType, index: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: object, values: list[Value]) -> Value:
        address = builder.gep(internals.array_parts(context, builder, row, values[0]).data, [values[1]])
        to_read_data_into_l2 = [ir.IntType(32)(flag) for flag in (0, 2, 1)]
        arguments = [builder.bitcast(address, internals.voidptr_t), *to_read_data_into_l2]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            internals.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0"), arguments
        )
        return context.get_dummy_value()

    return types.none(row, types.intp), emit


@compiled_as(_fetch)
def fetch(row: Any, index: int) -> None:
    """Have the CPU bring `row[index]` into its cache, without waiting for it."""

"""Products of small matrices, which are most of a small network's time.

On layers of 32 or 64 units, BLAS spends up to a third of its time in copying, and needs another pass for
the bias. Here a tile of the result stays in the CPU's registers until it is finished. Each number is summed
in one order, so a row's result does not depend on the rows beside it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from trevite.common.compute import numba_internals as internals
from trevite.common.compute.jit import kernel
from trevite.common.compute.numba_internals import Builder, Context, Intrinsic, NumbaType, Value
from trevite.common.types import Floats

# Of a whole tile: half the registers of AVX-512, or 12 of the 16 of AVX2.
ROWS, COLUMNS = (8, 32) if "+avx512f" in internals.get_host_cpu_features() else (6, 16)
NARROW = COLUMNS // 2  # the tile for the columns that are left over
MAX_DEPTH = 256  # terms of a sum at a time, so that their part of the right matrix stays in the cache
NO_FLOOR = np.float32(-np.inf)
INT = ir.IntType(32)


class _Lanes:
    """Emits the moves of `count` floats at once. With `used`, only so many of them touch the memory."""

    def __init__(self, builder: Builder, count: int, used: Value = None) -> None:
        self.builder = builder
        self.count = count
        self.kind = ir.VectorType(ir.FloatType(), count)
        lane_numbers = ir.VectorType(INT, count)(list(range(count)))
        self._mask = used and builder.icmp_signed("<", lane_numbers, self.spread(builder.trunc(used, INT)))

    def spread(self, number: Value) -> Value:
        """A vector with `number` in every lane."""
        first = self.builder.insert_element(ir.VectorType(number.type, self.count)(None), number, INT(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(INT, self.count)(None))

    def load(self, pointer: Value) -> Value:
        pointer = self.builder.bitcast(pointer, self.kind.as_pointer())
        if not self._mask:
            return self.builder.load(pointer, align=4)
        return self._masked("load", self.kind, pointer, INT(4), self._mask, self.kind(None))

    def store(self, values: Value, pointer: Value) -> Value:
        pointer = self.builder.bitcast(pointer, self.kind.as_pointer())
        if not self._mask:
            return self.builder.store(values, pointer, align=4)
        return self._masked("store", ir.VoidType(), values, pointer, INT(4), self._mask)

    def _masked(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.masked.{name}.v{self.count}f32.p0"
        return self.builder.call(internals.get_or_insert_function(self.builder.module, kind, name), arguments)


def _tile(height: int, width: int) -> Any:
    """An intrinsic that computes one tile of the result, as the micro-kernel of a BLAS does.

    It takes the four matrices, the floor, the strides of `left` by row and by term, the range of terms to
    sum, and the tile's top row and first column.
    """

    def emit(context: Context, builder: Builder, signature: Any, packed: list[Value]) -> Value:
        """Write the tile's LLVM code: max(left @ right + addend, floor), summed in vector registers."""
        *given, floor, down, across, start, end, top, column = internals.unpack_tuple(builder, packed[0])
        left, right, addend, result = (
            internals.array_parts(context, builder, array_type, array)
            for array_type, array in zip(signature.args[0], given, strict=False)
        )
        length, columns = internals.unpack_tuple(builder, result.shape)
        lanes = _Lanes(builder, width, builder.sub(columns, column) if width == NARROW else None)

        def clamped(row: Value) -> Value:
            """A row past the end stands for the last."""
            return builder.select(
                builder.icmp_signed("<", row, length), row, builder.sub(length, row.type(1))
            )

        def address(matrix: Any, row: Value, stride: Value = columns, offset: Value = column) -> Value:
            return builder.gep(builder.gep(matrix.data, [builder.mul(row, stride)]), [offset])

        rows = [clamped(builder.add(top, top.type(offset))) for offset in range(height)]
        sums = [internals.alloca_once_value(builder, lanes.kind(None)) for _ in rows]
        with internals.for_range(builder, end, start) as loop:
            factors = lanes.load(address(right, loop.index))
            along = builder.mul(loop.index, across)
            for row, total in zip(rows, sums, strict=True):
                number = lanes.spread(builder.load(address(left, row, down, along)))
                product = builder.fmul(number, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        is_bias = builder.icmp_signed("==", builder.extract_value(addend.shape, 0), length.type(1))
        stride = builder.select(is_bias, length.type(0), columns)
        added = [lanes.load(address(addend, row, stride)) for row in rows]  # first, as it may be `result`
        for row, total, extra in zip(rows, sums, added, strict=True):
            values = builder.fadd(builder.load(total), extra)
            floor_lanes = lanes.spread(floor)
            lanes.store(
                builder.select(builder.fcmp_ordered("<", values, floor_lanes), floor_lanes, values),
                address(result, row),
            )
        return context.get_dummy_value()

    def typed(_: object, *arguments: NumbaType) -> Intrinsic | None:
        if any((argument.dtype, argument.layout) != (types.float32, "C") for argument in arguments[:4]):
            return None  # Numba then refuses the call
        return types.none(types.StarArgTuple(arguments)), emit

    return intrinsic(typed)


_whole = _tile(ROWS, COLUMNS)
_narrow = _tile(ROWS, NARROW)
_row = _tile(1, COLUMNS)
_narrow_row = _tile(1, NARROW)


def _by_tiles(
    left: Floats, right: Floats, addend: Floats, result: Floats, floor: np.float32, transposed: bool
) -> None:
    """`plain_multiply_add`, one tile of the result at a time."""
    down, across = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    depth = min(left.shape[0 if transposed else 1], len(right))
    whole = result.shape[1] // COLUMNS * COLUMNS
    for start in range(0, max(depth, 1), MAX_DEPTH):
        end = min(start + MAX_DEPTH, depth)
        lowest = floor if end == depth else NO_FLOOR
        for column in range(0, whole, COLUMNS):
            for top in range(0, len(result) - 1, ROWS):
                _whole(left, right, addend, result, lowest, down, across, start, end, top, column)
            if len(result) % ROWS == 1:
                _row(left, right, addend, result, lowest, down, across, start, end, len(result) - 1, column)
        for column in range(whole, result.shape[1], NARROW):
            for top in range(0, len(result) - 1, ROWS):
                _narrow(left, right, addend, result, lowest, down, across, start, end, top, column)
            if len(result) % ROWS == 1:
                _narrow_row(
                    left, right, addend, result, lowest, down, across, start, end, len(result) - 1, column
                )
        addend = result


def plain_multiply_add(
    left: Floats, right: Floats, addend: Floats, result: Floats, floor: np.float32, transposed: bool
) -> None:
    """Write `max(left @ right + addend, floor)` into `result`. A floor of 0 makes it a ReLU layer.

    Columns that `left` lacks, and rows that `right` lacks, count as zeros.

    :param left: (rows, depth), or if `transposed` (depth, rows)
    :param right: (depth, columns)
    :param addend: (1, columns) for a bias, or (rows, columns). It may be `result` itself
    :param result: (rows, columns)
    """
    left = left.T if transposed else left
    result[:] = np.maximum(left[:, : len(right)] @ right[: left.shape[1]] + addend, floor)


# All its arrays are contiguous. Kernels may call it.
multiply_add: Callable[..., None] = plain_multiply_add if config.DISABLE_JIT else kernel(_by_tiles)


@intrinsic  # type: ignore[untyped-decorator]
def _shaped(_: object, buffer: NumbaType, rows: NumbaType, columns: NumbaType) -> Intrinsic:
    def emit(context: Context, builder: Builder, signature: Any, values: list[Value]) -> Value:
        flat = internals.array_parts(context, builder, buffer, values[0])
        return internals.matrix_over(context, builder, signature.return_type, flat, values[1], values[2])

    return buffer.copy(ndim=2)(buffer, types.intp, types.intp), emit


def _plain_shaped(buffer: Floats, rows: int, columns: int) -> Floats:
    """The start of a flat buffer as a matrix, in the same memory."""
    return buffer.ravel()[: rows * columns].reshape(rows, columns)


# For kernels alone. It is no `rule`, which could not return an array.
shaped: Callable[..., Floats] = _plain_shaped if config.DISABLE_JIT else _shaped


def empty_aligned(*shape: int) -> Floats:
    """An empty array that begins on a cache line, which makes a product a quarter faster."""
    buffer = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, buffer, -buffer.ctypes.data % 64)


def aligned(values: Any) -> Floats:
    """A float32 copy of `values` that begins on a cache line."""
    copy = empty_aligned(*np.shape(values))
    copy[...] = values
    return copy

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
from trevite.common.types import Floats

# Of a whole tile: half the registers of AVX-512, or 12 of the 16 of AVX2.
ROWS, COLUMNS = (8, 32) if "+avx512f" in internals.get_host_cpu_features() else (6, 16)
NARROW = COLUMNS // 2  # the tile for the columns that are left over
DEEPEST = 256  # terms of a sum at a time, so that their part of the right matrix stays in the cache
NO_FLOOR = np.float32(-np.inf)
INT = ir.IntType(32)


class _Lanes:
    """Emits the moves of `count` floats at once. With `used`, only so many of them touch the memory."""

    def __init__(self, builder: Any, count: int, used: Any = None) -> None:
        self.builder, self.count, self.kind = builder, count, ir.VectorType(ir.FloatType(), count)
        places = ir.VectorType(INT, count)(list(range(count)))
        self._mask = used and builder.icmp_signed("<", places, self.spread(builder.trunc(used, INT)))

    def spread(self, number: Any) -> Any:
        first = self.builder.insert_element(ir.VectorType(number.type, self.count)(None), number, INT(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(INT, self.count)(None))

    def load(self, pointer: Any) -> Any:
        pointer = self.builder.bitcast(pointer, self.kind.as_pointer())
        if not self._mask:
            return self.builder.load(pointer, align=4)
        return self._masked("load", self.kind, pointer, INT(4), self._mask, self.kind(None))

    def store(self, values: Any, pointer: Any) -> Any:
        pointer = self.builder.bitcast(pointer, self.kind.as_pointer())
        if not self._mask:
            return self.builder.store(values, pointer, align=4)
        return self._masked("store", ir.VoidType(), values, pointer, INT(4), self._mask)

    def _masked(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        name = f"llvm.masked.{name}.v{self.count}f32.p0"
        return self.builder.call(internals.get_or_insert_function(self.builder.module, kind, name), arguments)


def _tile(height: int, width: int) -> Any:
    """It takes the arguments of `_by_tiles`, and then the tile's top row and first column."""

    def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        *given, floor, down, across, start, end, top, column = internals.unpack_tuple(builder, packed[0])
        left, right, plus, out = (
            internals.array_parts(context, builder, kind, each)
            for kind, each in zip(signature.args[0], given, strict=False)
        )
        length, columns = internals.unpack_tuple(builder, out.shape)
        lanes = _Lanes(builder, width, builder.sub(columns, column) if width == NARROW else None)

        def within(row: Any) -> Any:
            """A row past the end stands for the last."""
            return builder.select(
                builder.icmp_signed("<", row, length), row, builder.sub(length, row.type(1))
            )

        def place(matrix: Any, row: Any, stride: Any = columns, offset: Any = column) -> Any:
            return builder.gep(builder.gep(matrix.data, [builder.mul(row, stride)]), [offset])

        rows = [within(builder.add(top, top.type(each))) for each in range(height)]
        sums = [internals.alloca_once_value(builder, lanes.kind(None)) for _ in rows]
        with internals.for_range(builder, end, start) as loop:
            factors, along = lanes.load(place(right, loop.index)), builder.mul(loop.index, across)
            for row, total in zip(rows, sums, strict=True):
                number = lanes.spread(builder.load(place(left, row, down, along)))
                product = builder.fmul(number, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        is_bias = builder.icmp_signed("==", builder.extract_value(plus.shape, 0), length.type(1))
        stride = builder.select(is_bias, length.type(0), columns)
        added = [lanes.load(place(plus, row, stride)) for row in rows]  # first, as it may be `out`
        for row, total, more in zip(rows, sums, added, strict=True):
            values, lowest = builder.fadd(builder.load(total), more), lanes.spread(floor)
            lanes.store(
                builder.select(builder.fcmp_ordered("<", values, lowest), lowest, values), place(out, row)
            )
        return context.get_dummy_value()

    def typed(_: Any, *arguments: Any) -> Any:
        if any((each.dtype, each.layout) != (types.float32, "C") for each in arguments[:4]):
            return None  # Numba then refuses the call
        return types.none(types.StarArgTuple(arguments)), emit

    return intrinsic(typed)


_whole, _narrow, _row, _narrow_row = (_tile(rows, width) for rows in (ROWS, 1) for width in (COLUMNS, NARROW))


def _by_tiles(
    left: Floats, right: Floats, plus: Floats, out: Floats, floor: np.float32, transposed: bool
) -> None:
    down, across = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    depth, whole = min(left.shape[0 if transposed else 1], len(right)), out.shape[1] // COLUMNS * COLUMNS
    for start in range(0, max(depth, 1), DEEPEST):
        end = min(start + DEEPEST, depth)
        lowest = floor if end == depth else NO_FLOOR
        for column in range(0, whole, COLUMNS):
            for top in range(0, len(out) - 1, ROWS):
                _whole(left, right, plus, out, lowest, down, across, start, end, top, column)
            if len(out) % ROWS == 1:
                _row(left, right, plus, out, lowest, down, across, start, end, len(out) - 1, column)
        for column in range(whole, out.shape[1], NARROW):
            for top in range(0, len(out) - 1, ROWS):
                _narrow(left, right, plus, out, lowest, down, across, start, end, top, column)
            if len(out) % ROWS == 1:
                _narrow_row(left, right, plus, out, lowest, down, across, start, end, len(out) - 1, column)
        plus = out


def plain_multiply_add(
    left: Floats, right: Floats, plus: Floats, out: Floats, floor: np.float32, transposed: bool
) -> None:
    """Columns that `left` lacks, and rows that `right` lacks, count as zeros. `plus` may be `out`."""
    left = left.T if transposed else left
    out[:] = np.maximum(left[:, : len(right)] @ right[: left.shape[1]] + plus, floor)


# All its arrays are contiguous. Kernels may call it.
multiply_add: Callable[..., None] = plain_multiply_add if config.DISABLE_JIT else kernel(_by_tiles)


@intrinsic  # type: ignore[untyped-decorator]
def _shaped(_: Any, room: Any, rows: Any, columns: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flat = internals.array_parts(context, builder, room, values[0])
        return internals.matrix_over(context, builder, signature.return_type, flat, values[1], values[2])

    return room.copy(ndim=2)(room, types.intp, types.intp), emit


def _plain_shaped(room: Floats, rows: int, columns: int) -> Floats:
    return room.ravel()[: rows * columns].reshape(rows, columns)


# For kernels alone. It is no `rule`, which could not return an array.
shaped: Callable[..., Floats] = _plain_shaped if config.DISABLE_JIT else _shaped


def room_for(*shape: int) -> Floats:
    """An empty array that begins on a cache line, which makes a product a quarter faster."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, room, -room.ctypes.data % 64)


def aligned(values: Any) -> Floats:
    copy = room_for(*np.shape(values))
    copy[...] = values
    return copy

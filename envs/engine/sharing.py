"""Sharing tables out among threads. Each works through its own part, then helps with the others'.

Fixed halves would wait for the slower core, and a common queue would move tables between the cores' caches.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from trevite.envs.engine.compiled import rule, rule_by_type
from trevite.envs.engine.table import Integers

LOT = 128  # tables taken at a time
SPACING = 16  # between the parts' counters, so that they share no cache line


def counters(parts: int) -> Integers:
    return np.zeros((parts, SPACING), np.int64)


@rule
def take_lot(taken: Integers, part: int, tables: int) -> tuple[int, int]:
    """The next tables of `part` that no thread has taken, as a range. It is empty if there are none."""
    end = tables * (part + 1) // len(taken)
    first = tables * part // len(taken) + LOT * _count_up(taken[part])
    return first, min(first + LOT, end)


def _count_up(counter: Integers) -> int:
    """Add 1 to `counter[0]`, atomically in compiled code, and return what it was."""
    counter[0] += 1
    return int(counter[0]) - 1


@rule_by_type(_count_up)
def _choose_count_up(counter: Any) -> Any:
    def atomically(counter: Any) -> Any:
        return _atomic_count_up(counter)

    return atomically


@intrinsic  # type: ignore[untyped-decorator]
def _atomic_count_up(_: Any, counter: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", first, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit

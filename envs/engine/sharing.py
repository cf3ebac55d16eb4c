"""Sharing tables out among threads. Each works through its own part, then helps with the others'.

Fixed halves would wait for the slower core, and a common queue would move tables between the cores' caches.
"""

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import count_up
from trevite.common.types import Integers

LOT = 128  # tables taken at a time
SPACING = 16  # between the parts' counters, so that they share no cache line


def counters(parts: int) -> Integers:
    return np.zeros((parts, SPACING), np.int64)


@rule
def take_lot(taken: Integers, part: int, tables: int) -> tuple[int, int]:
    """The next tables of `part` that no thread has taken, as a range. It is empty if there are none."""
    end = tables * (part + 1) // len(taken)
    first = tables * part // len(taken) + count_up(taken[part], LOT)
    return first, min(first + LOT, end)

"""A rollout's rows on their way into minibatches."""

from typing import Any

import numpy as np

from trevite.common.compute.jit import kernel
from trevite.common.types import Floats, Integers


def minibatches(rows: Integers, count: int, rng: np.random.Generator) -> list[Integers]:
    """`np.array_split(rng.permutation(rows), count)`, but each in the order of `rows`, to be read ahead."""
    sizes = len(rows) // count + (np.arange(count) < len(rows) % count)
    firsts, drawn = sizes.cumsum() - sizes, rng.permutation(len(rows))
    _deal(rows, firsts.copy(), sizes, np.empty(len(rows), np.int32), drawn)
    return np.split(drawn, firsts[1:])


@kernel
def _deal(rows: Integers, free: Integers, sizes: Integers, owners: Any, drawn: Integers) -> None:
    for owner in range(len(sizes)):
        for place in range(np.uint64(free[owner]), np.uint64(free[owner] + sizes[owner])):
            owners[np.uint64(drawn[place])] = owner
    for place in range(np.uint64(len(rows))):
        own = np.uint64(owners[place])
        drawn[np.uint64(free[own])] = rows[place]
        free[own] += 1


@kernel
def standardise(advantages: Floats, rows: Integers) -> None:
    """By the mean and the spread of these `rows`."""
    total = squares = 0.0
    for place in range(len(rows)):
        own = np.float64(advantages[np.uint64(rows[place])])
        total, squares = total + own, squares + own * own
    mean = total / len(rows)
    scale = np.float32(1 / (np.sqrt(max(squares / len(rows) - mean * mean, 0.0)) + 1e-8))
    for row in range(len(advantages)):
        advantages[row] = (advantages[row] - np.float32(mean)) * scale

"""The targets of `ppo.predict`: what a seat sees next. They teach a memory even where rewards are rare."""

from collections.abc import Sequence

import numpy as np

from trevite.common.compute.jit import kernel
from trevite.common.types import Flags, Floats, Integers
from trevite.train.rollout.buffer import SeatBuffer


def prediction_targets(buffer: SeatBuffer, columns: Sequence[int]) -> Floats:
    """For each row, these columns at the seat's next decision where they are not all zero, or else zeros.

    :return: (rows, columns)
    """
    features: Floats = buffer.observations.take(columns, axis=1)
    sources = np.full(buffer.size, -1)
    is_shown = np.count_nonzero(features, axis=1) > 0
    _find_next_shown(buffer.next_index, is_shown, sources)
    targets: Floats = features[sources] * (sources >= 0)[:, None]
    return targets


@kernel
def _find_next_shown(next_index: Integers, is_shown: Flags, sources: Integers) -> None:
    """A seat's later rows lie after its earlier ones, so one pass from the end is enough."""
    for row in range(len(next_index) - 1, -1, -1):
        next_row = next_index[row]
        if next_row >= 0:
            sources[row] = next_row if is_shown[next_row] else sources[next_row]

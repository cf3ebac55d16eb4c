"""A loss for predicting what a seat will see. It teaches a memory at every card, where rewards are rare."""

from collections.abc import Sequence

from torch import Tensor

from trevite.common.compute.jit import kernel
from trevite.common.types import Floats, Integers
from trevite.train.rollout.buffer import SeatBuffer


def prediction_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    """The squared error, in the mean over decisions. A target of zeros is one that is not known."""
    return ((predictions - targets).square().sum(1) * targets.any(1)).mean()


def upcoming(buffer: SeatBuffer, columns: Sequence[int]) -> Floats:
    """For each row, these columns at the seat's next decision where they are not all zero, or else zeros."""
    seen: Floats = buffer["observations"].take(columns, axis=1)
    targets = seen * 0
    _carry_back(buffer["following"], seen, targets)
    return targets


@kernel
def _carry_back(following: Integers, seen: Floats, targets: Floats) -> None:
    for row in range(len(following) - 1, -1, -1):
        after, shown = following[row], False
        if after >= 0:
            for column in range(seen.shape[1]):
                shown |= seen[after, column] != 0
            for column in range(seen.shape[1]):
                targets[row, column] = seen[after, column] if shown else targets[after, column]

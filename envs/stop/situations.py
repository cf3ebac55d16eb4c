"""A move in Stop, by the card held and by what the previous player took."""

import itertools

import numpy as np

from trevite.common.types import Floats, Integers
from trevite.envs.engine.game import Situations
from trevite.envs.stop.observation import CARD, GAVE

CALLS = "Keeping", "Swapping"
RANKS = np.arange(1, 14)
EXCHANGES = (
    "",
    ", after giving away a lower card",
    ", after giving away an equal card",
    ", after giving away a higher card",
)


def _classify(observations: Floats, actions: Integers) -> Integers:
    held = (observations[:, CARD : CARD + 13] @ RANKS).astype(np.int64).clip(1, 13)
    gave = (observations[:, GAVE : GAVE + 12] @ RANKS[:12]).astype(np.int64)
    exchange = np.where(gave > 0, 2 + np.sign(gave - held), 0)
    return np.asarray(np.ravel_multi_index((actions, held - 1, exchange), (2, len(RANKS), len(EXCHANGES))))


SITUATIONS = Situations(
    tuple(
        f"{call} {'an' if rank in (8, 11) else 'a'} {rank}{exchange}"
        for call, rank, exchange in itertools.product(CALLS, RANKS, EXCHANGES)
    ),
    _classify,
)

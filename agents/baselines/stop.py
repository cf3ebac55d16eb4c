"""Stop's baselines."""

from functools import partial
from typing import cast

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.heuristic import Heuristic, certain
from trevite.agents.mixture import Mixture
from trevite.agents.protocol import CompiledPolicy
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import opaque
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.layout import MAX_PLAYERS, PLAYERS, PLAYERS_UNIT
from trevite.envs.spec import Spec
from trevite.envs.stop.observation import CARD, GAVE, HEAD, RUN, SWAPS, WAITING
from trevite.envs.stop.table import CALLS_UNIT, StopRules

RANKS = np.arange(1, 14, dtype=np.float32)
# For the head's last 32 features, which are whole vectors: a rank held counts once, and one given 16 times.
WORTH = np.zeros(32, np.float32)
WORTH[CARD - HEAD :][:13], WORTH[GAVE - HEAD :][:12] = RANKS, 16 * RANKS[:12]

# The highest of 10 ranks that the expert swaps, from this many players in:
# in the first half of the round, in the second half, and once an earlier player is stuck with a low card.
SWAP_UP_TO = {
    2: (5, 6, 3),
    3: (4, 5, 3),
    6: (3, 4, 2),
    10: (3, 3, 2),
    15: (2, 2, 1),
    25: (1, 2, 1),
}
STUCK = 2
THRESHOLDS = range(3, 7)


def held(observations: Floats) -> Floats:
    return observations[:, CARD : CARD + 13] @ RANKS


class Casual(Heuristic):
    """Swaps a 4 or less."""

    highest, slots_read = 4, 0

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return certain(held(observations) <= self.highest, masks)


class Threshold(Casual):
    """Swaps up to the rank `highest`, whatever else it has seen."""

    def __init__(self, spec: Spec, highest: int) -> None:
        super().__init__(spec)
        self.highest, self.name = highest, f"threshold {highest}"

    def for_table(self, spec: Spec) -> Agent:
        return self if spec.game is self.spec.game else Casual(self.spec).for_table(spec)


def thresholds(spec: Spec) -> Agent:
    """All its seats share one threshold, drawn for each game. A player with a memory can work it out."""
    return Mixture([Threshold(spec, highest) for highest in THRESHOLDS], together=True)


@rule
def _ranks(seen: Floats) -> tuple[int, int]:
    """The rank held, and the one given away or 0, from one sum."""
    both = np.float32(0)
    for feature in range(opaque(len(WORTH))):
        both += WORTH[feature] * seen[np.uint64(HEAD - len(WORTH)) + feature]
    return int(both) & 15, int(both) >> 4


@partial(kernel, fastmath=True)
def _expert(own: tuple[Integers, bool], observations: Floats, _: Masks, probabilities: Floats) -> None:
    limits, safe_on_a_tie = own
    for row in range(len(observations)):
        seen = observations[row]
        card, gave = _ranks(seen)
        players = min(max(int(seen[PLAYERS] * PLAYERS_UNIT + 0.5), 0), MAX_PLAYERS)
        waiting, run = int(seen[WAITING] * CALLS_UNIT), int(seen[RUN] * CALLS_UNIT)
        # A run of swaps that has ended left a low card behind: it met a King, or fetched a lower one.
        low = card <= limits[players, max(int(2 * waiting <= players + 1), STUCK * (seen[SWAPS] > seen[RUN]))]
        covered = (gave > 0) & (card + safe_on_a_tie > gave)
        refused_by_all = (card < gave) & (run == players - 1)
        swap = int((low & (not covered)) | refused_by_all)
        probabilities[row, swap], probabilities[row, 1 - swap] = 1, 0


class Expert(Heuristic):
    """Swaps a card within `SWAP_UP_TO`, unless the card that it gave away already covers it."""

    slots_read = 0

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        rules = cast(StopRules, spec.rules)
        self.safe_on_a_tie = rules.ties == "first_loses"  # whoever took the card is earlier in the round
        self.limits = np.zeros((MAX_PLAYERS + 1, 3), np.int64)
        for players, limits in SWAP_UP_TO.items():
            self.limits[players:] = np.rint(np.array(limits) * rules.ranks / 10)

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        probabilities = np.empty(masks.shape, np.float32)
        _expert((self.limits, self.safe_on_a_tie), observations, masks, probabilities)
        return probabilities

    def compiled(self, rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, (self.limits, self.safe_on_a_tie))


BASELINES = {"casual-v0": Casual, "expert-v0": Expert, "threshold-v0": thresholds}

"""Stop's baselines."""

from typing import cast

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.common.types import Floats, Masks
from trevite.envs.engine.layout import MOST_PLAYERS, players_in
from trevite.envs.spec import Spec
from trevite.envs.stop.observation import CARD, GAVE, RUN, SWAPS, WAITING
from trevite.envs.stop.table import CALLS_UNIT, StopRules

RANKS = np.arange(1, 14, dtype=np.float32)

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


def held(observations: Floats) -> Floats:
    return observations[:, CARD : CARD + 13] @ RANKS


def given_away(observations: Floats) -> Floats:
    """The rank that the previous player took, or 0."""
    return observations[:, GAVE : GAVE + 12] @ RANKS[:12]


class Casual(Heuristic):
    """Swaps a 4 or less."""

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return certain(held(observations) <= 4, masks)


class Expert(Heuristic):
    """Swaps a card within `SWAP_UP_TO`, unless the card that it gave away already covers it."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        rules = cast(StopRules, spec.rules)
        self.safe_on_a_tie = rules.ties == "first_loses"  # whoever took the card is earlier in the round
        self.limits = np.zeros((MOST_PLAYERS + 1, 3), np.float32)
        for players, limits in SWAP_UP_TO.items():
            self.limits[players:] = np.rint(np.array(limits) * rules.ranks / 10)

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        card, gave, players = held(observations), given_away(observations), players_in(observations)
        waiting, swaps, run = (observations[:, count] * CALLS_UNIT for count in (WAITING, SWAPS, RUN))
        # A run of swaps that has ended left a low card behind: it met a King, or fetched a lower one.
        column = np.maximum(2 * waiting <= players + 1, np.float32(STUCK) * (swaps > run))
        low = card <= self.limits.take((3 * players + column).astype(np.intp))
        covered = (gave > 0) & (card >= gave if self.safe_on_a_tie else card > gave)
        refused_by_all = (card < gave) & (run == players - 1)
        return certain((low & ~covered) | refused_by_all, masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

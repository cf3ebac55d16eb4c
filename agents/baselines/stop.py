"""Stop's baselines."""

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.envs.engine.layout import players_in
from trevite.envs.engine.table import Floats, Masks
from trevite.envs.stop.observation import CARD, GAVE

RANKS = np.arange(1, 14, dtype=np.float32)
LIMIT = np.array([5, 5, 5, 4, 3, 3, 2])


def held(observations: Floats) -> Floats:
    return observations[:, CARD : CARD + 13] @ RANKS


def given_away(observations: Floats) -> Floats:
    """The rank that the previous player took, or 0."""
    return observations[:, GAVE : GAVE + 12] @ RANKS[:12]


class Casual(Heuristic):
    """Swaps a 4 or less."""

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return certain(held(observations) <= 4, masks)


class Expert(Heuristic):
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        gave = given_away(observations)
        limit = LIMIT.take(players_in(observations).astype(np.intp), mode="clip")
        return certain(held(observations) <= np.where(gave > 0, gave, limit), masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

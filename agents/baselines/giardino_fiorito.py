"""Giardino fiorito's baselines."""

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.envs.engine.table import Floats, Masks
from trevite.envs.giardino_fiorito.observation import EDGE, LEAD
from trevite.envs.giardino_fiorito.table import MOST_STAKE

EITHER_SIDE = np.array([0.5, 0, 0, 0.5, 0, 0], np.float32)


class Casual(Heuristic):
    """Bets one life on either side, blind."""

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return np.tile(EITHER_SIDE, (len(masks), 1))


class Expert(Heuristic):
    slots_read = 2

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        side = observations[:, LEAD + 1] > 0
        extra = (masks[:, 1] + masks[:, 2]) * (observations[:, EDGE] > 0)
        return certain(MOST_STAKE * side + extra, masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

"""Giardino fiorito's baselines."""

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.common.types import Floats, Masks
from trevite.envs.engine.layout import STANDING, players_in
from trevite.envs.giardino_fiorito.observation import EDGE, LEAD, POT_RISK
from trevite.envs.giardino_fiorito.table import MOST_STAKE

EITHER_SIDE = np.array([0.5, 0, 0, 0.5, 0, 0], np.float32)  # at stake 1
ROUNDING = 1e-5  # an even bet stays even in float32; the smallest true gain is near 1e-4


class Casual(Heuristic):
    """Bets one life on either side, blind."""

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return np.tile(EITHER_SIDE, (len(masks), 1))


class Expert(Heuristic):
    """Names the side with more unseen cards.

    It stakes the most if that is expected to raise its share of the lives at the table, and otherwise 1.
    With two players left only its share beyond a half counts, which measured better.
    """

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        side = observations[:, LEAD + 1] > 0
        players = np.maximum(players_in(observations), 1)
        share = observations[:, STANDING] / players - np.float32(0.5) * (players == 2)
        # A life paid to the pot also leaves the table, which makes each remaining one worth more.
        gain = observations[:, EDGE] + share * observations[:, POT_RISK]
        raises = masks[:, 1] + masks[:, 2]
        return certain(MOST_STAKE * side + raises * (gain > ROUNDING), masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

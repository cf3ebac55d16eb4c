"""Giardino fiorito's baselines."""

import numpy as np

from trevite.agents.kinds.heuristic import Heuristic
from trevite.agents.protocol import CompiledPolicy
from trevite.common.compute.jit import kernel
from trevite.common.compute.primitives import clear
from trevite.common.types import Floats, Masks
from trevite.envs.engine.layout import PLAYERS, PLAYERS_UNIT, STANDING
from trevite.envs.giardino_fiorito.observation import EDGE, LEAD, POT_RISK
from trevite.envs.giardino_fiorito.table import MOST_STAKE

EITHER_SIDE = np.array([0.5, 0, 0, 0.5, 0, 0], np.float32)  # at stake 1
ROUNDING = np.float32(1e-5)  # an even bet stays even in float32; the smallest true gain is near 1e-4


class Casual(Heuristic):
    """Bets one life on either side, blind."""

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return np.tile(EITHER_SIDE, (len(masks), 1))


@kernel
def _expert(_: None, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    clear(probabilities.flat)
    for row in range(len(observations)):
        seen = observations[row]
        players = max(np.rint(seen[PLAYERS] * np.float32(PLAYERS_UNIT)), np.float32(1))
        share = seen[STANDING] / players - np.float32(0.5 * (players == 2))
        # A life paid to the pot also leaves the table, which makes each remaining one worth more.
        gain = seen[EDGE] + share * seen[POT_RISK]
        raises = int(masks[row, 1] != 0) + int(masks[row, 2] != 0)
        probabilities[row, MOST_STAKE * (seen[LEAD + 1] > 0) + raises * (gain > ROUNDING)] = 1


class Expert(Heuristic):
    """Names the side with more unseen cards.

    It stakes the most if that is expected to raise its share of the lives at the table, and otherwise 1.
    With two players left only its share beyond a half counts, which measured better.
    """

    slots_read = 0

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        probabilities = np.empty(masks.shape, np.float32)
        _expert(None, observations, masks, probabilities)
        return probabilities

    def compiled(self, rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, None)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

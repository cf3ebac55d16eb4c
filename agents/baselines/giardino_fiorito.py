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

ROUNDING = np.float32(1e-5)  # an even bet stays even in float32; the smallest true gain is near 1e-4

# An action is `side * MOST_STAKE + stake - 1`.


@kernel
def _casual(_: None, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    clear(probabilities.flat)
    for row in range(len(probabilities)):
        for side in range(2):
            probabilities[row, side * MOST_STAKE] = 0.5


class Casual(Heuristic):
    """Bets one life on either side, blind."""

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_casual, None)

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return self.compiled(len(masks)).probabilities(observations, masks)


@kernel
def _expert(_: None, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    clear(probabilities.flat)
    for row in range(len(observations)):
        observation = observations[row]
        players = max(np.rint(observation[PLAYERS] * np.float32(PLAYERS_UNIT)), np.float32(1))
        share = observation[STANDING] / players - np.float32(0.5 * (players == 2))
        # A life paid to the pot also leaves the table, which makes each remaining one worth more.
        gain = observation[EDGE] + share * observation[POT_RISK]
        side = observation[LEAD + 1] > 0
        legal_raises = int(masks[row, 1] != 0) + int(masks[row, 2] != 0)
        probabilities[row, side * MOST_STAKE + legal_raises * (gain > ROUNDING)] = 1


class Expert(Heuristic):
    """Names the side with more unseen cards.

    It stakes the most if that is expected to raise its share of the lives at the table, and otherwise 1.
    With two players left only its share beyond a half counts, which measured better. This suits opponents
    who also count cards. Among those who bet blind, it is better to count and always stake 1.
    """

    slots_read = 0

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, None)

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return self.compiled(len(masks)).probabilities(observations, masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

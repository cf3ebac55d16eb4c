"""The toy's baselines, as they would stand in `agents/baselines/`."""

from alto_basso.observation import SHOWN
from trevite.agents.baselines import Heuristic, certain
from trevite.envs.engine.table import Floats, Masks


class Casual(Heuristic):
    """Says higher on a 2 or less."""

    highest = 2

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return certain(observations[:, SHOWN : SHOWN + self.highest].any(axis=1), masks)


class Expert(Casual):
    """Says higher on a 5 or less."""

    highest = 5


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}

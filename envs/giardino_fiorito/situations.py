"""A bet in Giardino fiorito, by its stake and by how far its side leads in unseen cards."""

import numpy as np

from trevite.common.types import Floats, Integers
from trevite.envs.engine.game import Situations
from trevite.envs.giardino_fiorito.observation import UNSEEN
from trevite.envs.giardino_fiorito.table import SIDE_CARDS

STAKES = 1, 2, 3
LEADS = (
    "on a side that is behind by 3 or more unseen cards",
    "on a side that is behind by 2 unseen cards",
    "on a side that is behind by 1 unseen card",
    "when the sides are level",
    "on a side that is ahead by 1 unseen card",
    "on a side that is ahead by 2 unseen cards",
    "on a side that is ahead by 3 or more unseen cards",
)
LEVEL = len(LEADS) // 2


def _classify(observations: Floats, actions: Integers) -> Integers:
    side, stake_index = np.divmod(actions, len(STAKES))
    first_side_lead = np.rint((observations[:, UNSEEN] - observations[:, UNSEEN + 1]) * SIDE_CARDS)
    lead = np.where(side == 0, first_side_lead, -first_side_lead).astype(np.int64).clip(-LEVEL, LEVEL)
    return np.asarray(stake_index * len(LEADS) + LEVEL + lead)


SITUATIONS = Situations(tuple(f"Staking {stake} {lead}" for stake in STAKES for lead in LEADS), _classify)

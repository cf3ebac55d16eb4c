"""Salta cavallo's table and events."""

from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray

from trevite.envs.engine import lives
from trevite.envs.engine.events import Events, card

MOVES = ("turn",)


class Table(lives.LivesTable, Protocol):
    """A game of Salta cavallo in progress."""

    unseen: Annotated[NDArray[np.uint8], np.uint8, 11]  # by rank


EVENTS = Events(*lives.EVENTS.kinds)
TURNED = EVENTS.add("card", "A card is turned for a player.", seat=int, card=card)

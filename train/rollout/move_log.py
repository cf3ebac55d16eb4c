"""The moves of the games in progress. A `Player` cannot be stored, so on resuming it lives through them."""

import numpy as np

from trevite.agents.play.seating import Seating
from trevite.common.types import Integers
from trevite.envs.tables import Tables

GROWTH = 64  # steps, besides doubling


class MoveLog:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        #: (tables, steps, movers). A table's own `steps` says how many are of its present game.
        self.moves = np.zeros((tables.count, 0, tables.spec.movers), np.uint8)

    def add(self, actions: Integers) -> None:
        """Note the step that has just been played at every table."""
        steps = self._tables.records["steps"]
        length = self.moves.shape[1]
        if steps.max() > length:
            self.moves = np.pad(self.moves, ((0, 0), (0, length + GROWTH), (0, 0)))
        going_on = np.flatnonzero(steps)  # the others have begun a new game
        self.moves[going_on, steps[going_on] - 1] = actions[going_on]

    def play_again(self, seating: Seating, steps: Integers) -> None:
        """From the deal, play so many steps at each table. The agents' own answers are dropped."""
        seating.watch = None
        for step in range(steps.max()):
            chosen = steps > step
            seating.choose(chosen)
            self._tables.advance(self.moves[:, step].astype(np.int64), chosen)

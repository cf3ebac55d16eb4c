"""The learner's decisions, each linked to the same seat's next one."""

from typing import Any

import numpy as np

from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.compiled import kernel
from trevite.envs.engine.layout import FAIR_SHARE, STANDING

OPEN, LAST = -1, -2  # in `following`: the seat has not decided again yet; it never will
NONE = -1


@kernel
def _look_ahead(
    following: Integers, outcomes: Floats, values: Floats, gamma: float, decay: float, advantages: Floats
) -> None:
    for row in range(len(following) - 1, -1, -1):
        after = following[row]
        if after == OPEN:
            advantages[row] = 0
        elif after == LAST:
            advantages[row] = outcomes[row] - values[row]
        else:
            advantages[row] = gamma * (values[after] + decay * advantages[after]) - values[row]


class SeatBuffer:
    """A rollout. A decision whose sequel is still unknown serves as a bootstrap, and waits for the next.

    An outcome is the seat's share of being the last one in: positive where that wins, negative where it
    loses. That is the payoff rescaled, and means the same at every table size.
    """

    def __init__(self, rollout: int, tables: int, players: int, size: int, actions: int, sign: float) -> None:
        room = rollout + 2 * tables * players
        self.sign, self.size = sign, 0
        self.observations = np.zeros((room, size), np.float32)
        self.masks = np.zeros((room, actions), np.int8)
        self.chances = np.zeros((room, actions), np.float32)  # as the policy gave them at the time
        self.actions = np.zeros(room, np.int64)
        self.following = np.zeros(room, np.int64)
        self.outcomes = np.zeros(room, np.float32)
        self.latest = np.full((tables, players), NONE, np.int64)  # each seat's open decision

    def add(
        self,
        tables: Integers,
        seats: Integers,
        observations: Floats,
        masks: Masks,
        chances: Floats,
        actions: Integers,
    ) -> None:
        new = slice(self.size, self.size + len(actions))
        rows, before = np.arange(new.start, new.stop), self.latest[tables, seats]
        self.observations[new] = observations[:, : self.observations.shape[1]]
        self.masks[new], self.chances[new], self.actions[new] = masks, chances, actions
        self.following[new] = OPEN
        linked = before != NONE
        self.following[before[linked]] = rows[linked]
        self.latest[tables, seats] = rows
        self.size = new.stop

    def close(self, tables: Integers, seats: Integers, outcomes: Any) -> None:
        """End these seats' trajectories. A seat that never decided anything has none."""
        rows = self.latest[tables, seats]
        decided = rows != NONE
        self.following[rows[decided]], self.outcomes[rows[decided]] = LAST, outcomes[decided]
        self.latest[tables, seats] = NONE

    def targets(
        self, critic: Floats, shaping: float, gamma: float, gae_lambda: float
    ) -> tuple[Floats, Floats]:
        """Each decision's advantage and the critic's target, in units of the fair share at that moment.

        Adding a potential to the critic is the same as shaping the rewards with it (Wiewiora, 2003). The
        potential is the seat's part of the lives or cards. The unit keeps all table sizes on one scale.
        """
        unit, standing = self.observations[: self.size, FAIR_SHARE], self.observations[: self.size, STANDING]
        values = (critic + np.float32(shaping * self.sign) * standing) * unit
        advantages = np.empty(self.size, np.float32)
        _look_ahead(self.following[: self.size], self.outcomes, values, gamma, gae_lambda, advantages)
        advantages /= unit
        return advantages, critic + advantages

    def complete(self) -> Integers:
        """The rows to learn from."""
        return np.flatnonzero(self.following[: self.size] != OPEN)

    def keep_open(self) -> None:
        """Drop all but the open decisions."""
        waiting = self.latest != NONE
        rows = self.latest[waiting]
        self.size = len(rows)
        for values in self._columns().values():
            values[: self.size] = values[rows]
        self.latest[waiting] = np.arange(self.size)

    def _columns(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("observations", "masks", "chances", "actions", "following")
        }

    def state(self) -> dict[str, Any]:
        """Views of all that the buffer holds after `keep_open`."""
        return {name: values[: self.size] for name, values in self._columns().items()} | {
            "latest": self.latest
        }

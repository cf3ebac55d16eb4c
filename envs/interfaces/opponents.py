"""Who sits where in the one-seat faces: the fixed opponents, and the seat left for the learner."""

from typing import Protocol

import numpy as np

from trevite.common.errors import whole_number
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.chance import keyed
from trevite.envs.spec import Spec

SEATING = 0x5EA75EA75EA75EA7  # sets the draw for seats apart from the cards'


class Policy(Protocol):
    """Stands for `trevite.agents.Agent`, which this package cannot import. Pass a subclass of that."""

    def probabilities(self, observations: Floats, masks: Masks) -> Floats: ...


def find_opponent(opponents: object, spec: Spec) -> Policy:
    """The agent that `opponents` is or names, ready for the table `spec`."""
    from trevite.agents.loading import resolve

    return resolve(opponents, spec)  # type: ignore[arg-type]


def chances_of(opponent: Policy, observations: Floats, masks: Masks) -> Floats:
    """The opponent's probabilities. As in an evaluation, it has no say where only one move is legal."""
    chances = np.asarray(opponent.probabilities(observations, masks), np.float32)
    if chances.shape != masks.shape:
        return chances  # which sampling refuses
    return np.where(masks.sum(axis=1, keepdims=True) == 1, np.float32(1), chances)


def checked_seat(seat: int | None, spec: Spec) -> int | None:
    return None if seat is None else whole_number("seat", seat, 0, spec.players - 1)


def draw_seats(seed: int, games: Integers, choices: int) -> Integers:
    """A number below `choices` for each game, which depends on the seed and the game's index alone."""
    bits = keyed(np.full(len(games), seed ^ SEATING, np.uint64), games)
    return np.asarray(bits % np.uint64(choices), np.int64)

"""From the states of Giardino fiorito's own solver to the engine's observations, and back."""

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.by_hand.giardino_fiorito.standings import COUNTS, standings_of
from trevite.agents.exact.by_hand.method import Strategy
from trevite.agents.kinds.strategy import cannot_arise
from trevite.agents.protocol import legal_probabilities
from trevite.common.types import Doubles, Floats, Integers
from trevite.envs.engine.layout import players_in
from trevite.envs.engine.lives import LIVES_UNIT
from trevite.envs.giardino_fiorito import observation
from trevite.envs.giardino_fiorito.table import MOVES, POT_CARDS, SET_ASIDE, SIDE_CARDS
from trevite.envs.spec import Spec

STANDINGS_AT_ONCE = 8


def tabulate(agent: Agent, spec: Spec, level: range) -> Doubles:
    """The agent's probabilities in a run of standings: (standings, *COUNTS, actions)."""
    standings = standings_of(spec)
    pot, side_0, side_1 = (np.indices(COUNTS).sum(axis=0) > SET_ASIDE).nonzero()
    unseen = np.stack([side_0, side_1, pot], axis=1)
    probabilities = np.zeros((len(level), *COUNTS, len(MOVES)))
    for first in range(0, len(level), STANDINGS_AT_ONCE):
        numbers = np.array(level[first : first + STANDINGS_AT_ONCE])
        lives = standings.lives[numbers]
        records = spec.blank(len(numbers) * len(unseen))
        tables = records.reshape(len(numbers), len(unseen))
        tables["unseen"] = unseen
        tables["lives"][:, :, : spec.players] = lives[:, None]
        tables["playing"][:, :, : spec.players] = lives[:, None] > 0
        tables["dealer"] = (standings.next_dealers[numbers, None] - 1) % spec.players
        answers = legal_probabilities(agent, *spec.look(records, np.zeros(len(records), np.int64)))
        probabilities[numbers[:, None] - level.start, pot, side_0, side_1] = answers.reshape(
            *tables.shape, -1
        )
    return probabilities


def play(strategy: Strategy, spec: Spec, observations: Floats) -> Floats:
    """The probabilities (n, actions) of a `strategy`, which is an action by standing and the three counts."""
    numbers = standings_of(spec).numbers
    slots = observations[:, observation.HEAD : observation.HEAD + spec.players * observation.SLOT]
    shown_lives = _whole(slots[:, observation.LIVES :: observation.SLOT].T, LIVES_UNIT)
    lives = np.zeros((spec.players, len(observations)), np.int64)
    lives[: len(shown_lives)] = shown_lives
    if (players_in(observations) > spec.players).any() or (lives >= len(numbers)).any():
        raise cannot_arise(spec)
    next_dealers = slots[:, observation.NEXT_DEALER :: observation.SLOT].argmax(axis=1)
    standings = numbers[(*lives, next_dealers)]
    if not standings.all():
        raise cannot_arise(spec)
    pot = _whole(observations[:, observation.UNSEEN_POT], POT_CARDS)
    side_0 = _whole(observations[:, observation.UNSEEN], SIDE_CARDS)
    side_1 = _whole(observations[:, observation.UNSEEN + 1], SIDE_CARDS)
    return np.asarray(np.eye(len(MOVES), dtype=np.float32)[strategy[standings, pot, side_0, side_1]])


def _whole(features: Floats, unit: int) -> Integers:
    """The counts that were divided by `unit` to make these features."""
    return np.rint(features * unit).astype(np.int64)

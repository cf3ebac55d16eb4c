"""From Stop's information states to the engine's observations, and back."""

from collections.abc import Sequence

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.by_hand.method import Strategy
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL, SUITS, calls_code, decisions_of
from trevite.agents.exact.by_hand.stop.standings import Lives, standings_of
from trevite.agents.kinds.strategy import cannot_arise
from trevite.agents.protocol import legal_probabilities
from trevite.common.types import Doubles, Floats
from trevite.envs.engine.layout import players_in
from trevite.envs.engine.lives import LIVES_UNIT
from trevite.envs.spec import Spec
from trevite.envs.stop import observation
from trevite.envs.stop.table import KEPT, STOPPED, SWAP, SWAPPED

ROWS_AT_ONCE = 8192


def ask(agent: Agent, spec: Spec, standings: Sequence[Lives]) -> Doubles:
    """The agent's chance to swap, by standing and decision. The standings have one number of players."""
    living = len(standings[0])
    decisions = decisions_of(living, spec.options["ranks"])
    tables = spec.blank(len(decisions.listed))
    tables["playing"][:, :living], tables["dealer"] = True, living - 1
    tables["turn"] = decisions.position[FIRST_REAL:]
    for table, (calls, held, gave) in enumerate(decisions.listed):
        tables["call"][table, : len(calls)] = calls
        tables["card"][table, len(calls)], tables["gave"][table, len(calls)] = SUITS * held, SUITS * gave
    swaps = np.zeros((len(standings), len(decisions)))
    at_once = max(1, ROWS_AT_ONCE // len(tables))
    for first in range(0, len(standings), at_once):
        lives = np.array(standings[first : first + at_once])
        records = np.tile(tables.view(np.uint8), len(lives)).view(tables.dtype)
        records["lives"][:, :living] = lives.repeat(len(tables), axis=0)
        probabilities = legal_probabilities(agent, *spec.look(records, records["turn"].astype(np.int64)))
        swaps[first : first + at_once, FIRST_REAL:] = probabilities[:, SWAP].reshape(len(lives), -1)
    return swaps


def play(strategy: Strategy, spec: Spec, observations: Floats) -> Floats:
    rows, players, ranks = np.arange(len(observations)), spec.players, spec.options["ranks"]
    living = players_in(observations).astype(np.int64)
    slots = np.zeros((len(rows), players * observation.SLOT), np.float32)
    shown = observations[:, observation.HEAD : observation.HEAD + slots.shape[1]]
    slots[:, : shown.shape[1]] = shown
    by_slot = slots.reshape(len(rows), players, observation.SLOT)
    lives = np.rint(by_slot[:, :, observation.LIVES] * LIVES_UNIT).astype(np.int64)
    calls = (by_slot[:, :, observation.CALL : observation.CALL + 3] @ [KEPT, SWAPPED, STOPPED]).astype(
        np.int64
    )
    held = (observations[:, observation.CARD : observation.CARD + 13] @ np.arange(1, 14)).astype(np.int64)
    gave = (observations[:, observation.GAVE : observation.GAVE + 12] @ np.arange(1, 13)).astype(np.int64)
    if (
        (living > players).any()
        or (lives > spec.options["lives"]).any()
        or (np.maximum(held, gave) > ranks).any()
    ):
        raise cannot_arise(spec)

    # Slots begin with the observer, and positions after the dealer.
    positions = np.arange(players)[:, None]
    slot = (by_slot[:, :, observation.DEALER].argmax(axis=1) + 1 + positions) % np.maximum(living, 1)
    standing = standings_of(spec).index[tuple(lives[rows, slot] * (positions < living))]
    # A smaller round's decisions are the first of a larger one's, with the same numbers.
    decision = decisions_of(players, ranks).index[
        calls_code(calls[rows, slot] * (positions < living)), held, gave
    ]
    if (standing < 0).any() or (decision < 0).any():
        raise cannot_arise(spec)
    swaps = strategy[standing, decision]
    return np.stack([1 - swaps, swaps], axis=1).astype(np.float32)

"""From the information sets of Stop's own solver to the engine's observations, and back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trevite.agents.exact.by_hand.method import Strategy
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL, SUITS, calls_code, infosets_of
from trevite.agents.exact.by_hand.stop.standings import Lives, standings_of
from trevite.agents.kinds.strategy import cannot_arise
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.layout import players_in
from trevite.envs.engine.lives import LIVES_UNIT
from trevite.envs.spec import Spec
from trevite.envs.stop import observation
from trevite.envs.stop.table import KEPT, STOPPED, SWAPPED

ROWS_AT_ONCE = 8192


class Observed(NamedTuple):
    """A row for each real information set, standing after standing."""

    standings: int  # how many
    observations: Floats
    masks: Masks


def observe_infosets(spec: Spec, standings: Sequence[Lives]) -> Iterator[Observed]:
    """What the engine shows at every information set, a few `standings` at a time. They are of one size."""
    living = len(standings[0])
    infosets = infosets_of(living, spec.options["ranks"])
    tables = spec.blank(len(infosets.real))
    tables["playing"][:, :living] = True
    tables["dealer"] = living - 1
    tables["turn"] = infosets.players[FIRST_REAL:]
    for table, infoset in enumerate(infosets.real):
        mover = len(infoset.calls)
        tables["call"][table, :mover] = infoset.calls
        tables["card"][table, mover] = SUITS * infoset.held
        tables["gave"][table, mover] = SUITS * infoset.gave

    at_once = max(1, ROWS_AT_ONCE // len(tables))
    for first in range(0, len(standings), at_once):
        lives = np.array(standings[first : first + at_once])
        records = np.tile(tables.view(np.uint8), len(lives)).view(tables.dtype)
        records["lives"][:, :living] = lives.repeat(len(tables), axis=0)
        yield Observed(len(lives), *spec.look(records, records["turn"].astype(np.int64)))


def play(strategy: Strategy, spec: Spec, observations: Floats) -> Floats:
    """The probabilities (n, 2) of a `strategy`, which is the chance to swap by standing and infoset."""
    ranks = spec.options["ranks"]
    living = players_in(observations).astype(np.int64)
    held = _one_hot_value(observations[:, observation.CARD : observation.GAVE], np.arange(1, 14))
    gave = _one_hot_value(observations[:, observation.GAVE : observation.HEAD], np.arange(1, 13))
    slots = _slots(observations, spec.players)
    lives = np.rint(slots[:, :, observation.LIVES] * LIVES_UNIT).astype(np.int64)
    calls = _one_hot_value(slots[:, :, observation.CALL :], np.array([KEPT, SWAPPED, STOPPED]))
    has_too_many = (living > spec.players).any() or (lives > spec.options["lives"]).any()
    if has_too_many or (np.maximum(held, gave) > ranks).any():
        raise cannot_arise(spec)

    # Slots begin with the observer, and players after the dealer. These arrays are (players, n).
    rows = np.arange(len(observations))
    players = np.arange(spec.players)[:, None]
    dealer_slots = slots[:, :, observation.DEALER].argmax(axis=1)
    players_slots = (dealer_slots + 1 + players) % np.maximum(living, 1)
    is_living = players < living
    standings = standings_of(spec).numbers[tuple(lives[rows, players_slots] * is_living)]
    code = calls_code(calls[rows, players_slots] * is_living)
    infosets = infosets_of(spec.players, ranks).numbers[code, held, gave]
    if (standings < 0).any() or (infosets < 0).any():
        raise cannot_arise(spec)
    swaps = strategy[standings, infosets]
    return np.stack([1 - swaps, swaps], axis=1).astype(np.float32)


def _one_hot_value(features: Floats, values: Integers) -> Integers:
    return np.asarray(features @ values).astype(np.int64)


def _slots(observations: Floats, count: int) -> Floats:
    """The first `count` slots, padded with zeros: (n, count, features)."""
    slots = np.zeros((len(observations), count * observation.SLOT), np.float32)
    shown = observations[:, observation.HEAD : observation.HEAD + slots.shape[1]]
    slots[:, : shown.shape[1]] = shown
    return slots.reshape(len(observations), count, observation.SLOT)

"""`sharp`: Manaccia's expert with a memory of the piles."""

from typing import cast

import numpy as np

from trevite.agents.baselines.manaccia.glimpses import Expert, slap_or_count
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import clear
from trevite.common.types import Floats, Masks
from trevite.envs.engine.cards import PACK, RE
from trevite.envs.manaccia.observation import COUNT, FIRST_TICK, PILE, PILE_UNIT, STACK, TURNER
from trevite.envs.manaccia.raw import HEAD, LAST_CARD, MISSED, SHOWN, SLOT, TOOK
from trevite.envs.manaccia.table import MAX_CARDS, ManacciaRules
from trevite.envs.spec import Spec

NUMBERS = np.arange(1, RE + 1, dtype=np.float32)

# Offsets in a seat's memory.
WINDOW_OPEN = 0  # whether a card had been turned and not yet shown
PILE_BEFORE = 1  # the pile's size at that time
CARDS = 2  # how many are in play
RANKS = 3  # from here on the rank of each, or 0 if it is unknown


@kernel
def _follow_cards(observations: Floats, memories: Floats, open_ranks: Floats) -> None:
    """Bring each memory up to date, and put the open card's rank in `open_ranks`, or 0."""
    for row in range(len(observations)):
        observation = observations[row]
        memory = memories[row]
        if observation[FIRST_TICK] > 0 or observation[SHOWN]:
            _update(observation, memory)
        ranks = memory[RANKS:]
        top_of_pile = max(min(_count(memory[CARDS]), len(ranks)), 1) - 1
        open_ranks[row] = ranks[top_of_pile] * memory[WINDOW_OPEN]


@rule
def _update(observation: Floats, memory: Floats) -> None:
    """Take in that the last card was shown, that a new one was turned, or both."""
    ranks = memory[RANKS:]
    was_turned = observation[FIRST_TICK] > 0
    pile = _count(observation[PILE] * PILE_UNIT)
    cards = pile
    for slot_start in range(HEAD, len(observation), SLOT):
        cards += _count(observation[slot_start + STACK] * PACK)
    cards = min(cards, len(ranks))

    if observation[MISSED] or (observation[SHOWN] and not memory[WINDOW_OPEN]) or not cards:
        clear(ranks)  # a card has moved unseen
    elif observation[SHOWN]:
        for rank in range(1, RE + 1):
            if observation[LAST_CARD - 1 + rank]:
                ranks[cards - 1] = rank
    _move_cards(observation, ranks[:cards], min(_count(memory[PILE_BEFORE]), cards), was_turned)
    memory[WINDOW_OPEN] = was_turned
    memory[PILE_BEFORE] = pile
    memory[CARDS] = cards


@rule
def _move_cards(observation: Floats, ranks: Floats, pile: int, was_turned: bool) -> None:
    """Put a pile that was taken under its taker's stack, and then a card just turned on the pile."""
    stack_start = 0
    turned_from = len(ranks)
    for slot_start in range(HEAD, len(observation), SLOT):
        has_turned = was_turned and observation[slot_start + TURNER] > 0
        if has_turned:
            turned_from = stack_start
        stack = _count(observation[slot_start + STACK] * PACK) + has_turned
        stack_start = min(stack_start + stack, len(ranks))
        if observation[slot_start + TOOK]:
            for _ in range(pile):
                _last_to_first(ranks[max(stack_start - pile, 0) :])
    _last_to_first(ranks[turned_from:][::-1])  # reversed, so the first goes last


@rule
def _last_to_first(ranks: Floats) -> None:
    for index in range(len(ranks) - 1, 0, -1):
        ranks[index], ranks[index - 1] = ranks[index - 1], ranks[index]


@rule
def _count(value: float) -> int:
    """A number of cards. It is clipped, since a caller may give any observation and any memory."""
    return min(max(int(value + 0.5), 0), MAX_CARDS)


class Sharp(Expert):
    """The expert, but it follows every card that it has seen, and knows it when it comes up again.

    Its memory lists the ranks of all stacks in the order of the slots, top card first, and then the pile.
    """

    observes = "raw"
    remembers = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.slots_read = spec.players
        self.seat_memory = RANKS + cast(ManacciaRules, spec.rules).cards

    def decide(self, observations: Floats, masks: Masks, memory: Floats) -> Floats:  # type: ignore[override]
        open_ranks = np.empty(len(masks), np.float32)
        _follow_cards(observations, memory, open_ranks)
        counts = observations[:, COUNT : COUNT + RE] @ NUMBERS
        slaps = np.where(open_ranks > 0, open_ranks == counts, self._past_threshold(observations))
        return slap_or_count(slaps | self.slaps_are_free, observations, masks)

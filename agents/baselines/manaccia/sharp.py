"""`sharp`: Manaccia's expert with a memory of the piles."""

from typing import cast

import numpy as np

from trevite.agents.baselines.manaccia.glimpses import NUMBERS, Expert, slap_or_count
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import clear
from trevite.common.types import Floats, Masks
from trevite.envs.engine.cards import PACK, RE
from trevite.envs.manaccia.observation import COUNT, FIRST_TICK, PILE, PILE_UNIT, STACK, TURNER
from trevite.envs.manaccia.raw import HEAD, LAST_CARD, MISSED, SHOWN, SLOT, TOOK
from trevite.envs.manaccia.table import MAX_CARDS, ManacciaRules
from trevite.envs.spec import Spec

# A seat's memory: whether a window was open, the pile's size then, the cards in play, and their ranks or 0.
OPEN, PILE_BEFORE, CARDS, RANKS = range(4)


@kernel
def _follow_cards(observations: Floats, memory: Floats, known: Floats) -> None:
    """Bring each memory up to date, and put the open card's rank in `known`, or 0."""
    for row in range(len(observations)):
        seen, own = observations[row], memory[row]
        ranks, turned = own[RANKS:], seen[FIRST_TICK] > 0
        if turned or seen[SHOWN]:
            slots = (len(seen) - HEAD) // SLOT
            pile, cards = _whole(seen[PILE] * PILE_UNIT), 0
            for slot in range(slots):
                cards += _whole(seen[HEAD + SLOT * slot + STACK] * PACK)
            cards = own[CARDS] = min(cards + pile, len(ranks))
            if seen[MISSED] or (seen[SHOWN] and not own[OPEN]) or not cards:
                clear(ranks)  # a card has moved unseen
            elif seen[SHOWN]:
                for rank in range(1, RE + 1):
                    ranks[cards - 1] = rank if seen[LAST_CARD - 1 + rank] else ranks[cards - 1]
            _move_cards(seen, ranks[:cards], min(_whole(own[PILE_BEFORE]), cards), turned)
            own[OPEN], own[PILE_BEFORE] = turned, pile
        known[row] = ranks[max(min(_whole(own[CARDS]), len(ranks)), 1) - 1] * own[OPEN]


@rule
def _move_cards(seen: Floats, ranks: Floats, pile: int, turned: bool) -> None:
    """Put a pile that was taken under its taker's stack, and then a card just turned on the pile."""
    start, turner = 0, len(ranks)
    for at in range(HEAD, len(seen), SLOT):
        turns = turned and seen[at + TURNER] > 0
        turner = start if turns else turner
        start = min(start + _whole(seen[at + STACK] * PACK) + turns, len(ranks))
        if seen[at + TOOK]:
            for _ in range(pile):
                _last_to_first(ranks[max(start - pile, 0) :])
    _last_to_first(ranks[turner:][::-1])


@rule
def _last_to_first(ranks: Floats) -> None:
    for place in range(len(ranks) - 1, 0, -1):
        ranks[place], ranks[place - 1] = ranks[place - 1], ranks[place]


@rule
def _whole(value: float) -> int:
    return min(max(int(value + 0.5), 0), MAX_CARDS)


class Sharp(Expert):
    """The expert, but it follows every card that it has seen, and knows it when it comes up again.

    Its memory lists the ranks of all stacks in the order of the slots, top card first, and then the pile.
    """

    observes, remembers = "raw", True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.slots_read, self.seat_memory = spec.players, RANKS + cast(ManacciaRules, spec.rules).cards

    def decide(self, observations: Floats, masks: Masks, *memory: Floats) -> Floats:
        known = np.empty(len(masks), np.float32)
        _follow_cards(observations, memory[0], known)
        matches = known == observations[:, COUNT : COUNT + 10] @ NUMBERS
        return slap_or_count(
            np.where(known > 0, matches, self._sure(observations)) | self.free, observations, masks
        )

"""`planner`: Manaccia's baseline that plays the known cards ahead, and takes a pile on purpose where it pays.

It expects the others to be `sharp`: all slap a known match at once, so its pile goes to one of them by lot.
A false slap costs a pile, but changes who turns which card on which count. That can let the planner run out
before the next match, or keep another from doing so.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.agents.baselines.manaccia.glimpses import slap_or_count
from trevite.agents.kinds.heuristic import Heuristic
from trevite.common.compute.jit import kernel, rule
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.engine.cards import PACK, RE
from trevite.envs.engine.layout import MAX_PLAYERS, PLAYERS, PLAYERS_UNIT
from trevite.envs.manaccia.observation import (
    EVIDENCE,
    FIRST_TICK,
    NOISE,
    PILE,
    PILE_UNIT,
    PRESENT,
    STACK,
    TICK,
    TICKS_UNIT,
    TURNER,
)
from trevite.envs.manaccia.recall import CHANCE, COMING, DEPTH, HEAD, IN_PILE, SLOT, SURE_MATCH, SURE_MISS
from trevite.envs.manaccia.table import MAX_CARDS
from trevite.envs.spec import Spec

TAKES = 3  # looked ahead between two players; one fewer among up to `FEW`, and one among more
FEW = 4
EARLY = 2  # later false slaps are tried only on piles up to this size, where they are cheap
ROOM = 2 * DEPTH  # of each stack and pile in the search. A card beyond counts as unknown.

# By players in the game: the evidence at which it slaps an unseen card that matches one time in ten, on a
# window's first step and on its sixth. They are read off the charts of `pretrained-v1`. Between two a late
# slap seldom beats the other, and in a crowd an early one is a needless risk.
THRESHOLDS = {2: (1.25, 2.25), 4: (1.6, 2.6), 10: (2.3, 2.2), 30: (4.6, 2.0)}
FIRST_STEP, SIXTH_STEP = (
    np.interp(np.log(np.arange(MAX_PLAYERS + 1).clip(1)), np.log(list(THRESHOLDS)), column)
    for column in zip(*THRESHOLDS.values(), strict=True)
)

# A player's chance to lose is taken to go by these weights of a stack's size. The first few cards count for
# less, since they may all pass before a match, and the planner makes more of that than the others do.
_SIZES = np.arange(MAX_CARDS + 1)
OWN_WEIGHT = 0.95 * (_SIZES + 8 * np.expm1(-_SIZES / 8))
WEIGHT = _SIZES + 4 * np.expm1(-_SIZES / 4)


class _Search(NamedTuple):
    """Players go by slot, so the planner is 0. Each take goes one level down."""

    ranks: int
    stay_in: bool
    cards: Integers  # by slot, the ranks or 0, top card first. A level writes only past its parent's cards.
    piles: Integers  # by level
    tops: Integers  # by level and slot, the place in `cards` of the next card
    stacks: Integers  # by level and slot
    playing: Flags  # by level and slot


# (search, players, level, the player who turned the open card or else is next, the pile's size)
Outlook = Callable[[_Search, int, int, int, int], float]


@rule
def _by_stacks(search: _Search, players: int, level: int, turner: int, pile: int) -> float:
    """The chance to lose, if the pile now goes to anybody by lot."""
    stacks, playing = search.stacks[level], search.playing[level]
    own, others = OWN_WEIGHT[stacks[0]], 0.0
    for slot in range(1, players):
        others += WEIGHT[stacks[slot]]
    chance, takers = OWN_WEIGHT[stacks[0] + pile] / (OWN_WEIGHT[stacks[0] + pile] + others), 1
    for slot in range(1, players):
        if playing[slot]:
            chance += own / (own + others + WEIGHT[stacks[slot] + pile] - WEIGHT[stacks[slot]])
            takers += 1
    return float(chance / takers)


@rule
def _take(search: _Search, players: int, level: int, taker: int, pile: int) -> None:
    """Set up the level below, in which `taker` has the pile."""
    bottom = search.tops[level, taker] + search.stacks[level, taker]
    for place in range(min(pile, ROOM - bottom)):
        search.cards[taker, bottom + place] = search.piles[level, place]
    for slot in range(players):
        search.tops[level - 1, slot] = search.tops[level, slot]
        search.stacks[level - 1, slot] = search.stacks[level, slot] + pile * (slot == taker)
        search.playing[level - 1, slot] = search.stacks[level - 1, slot] > 0


@rule
def _turn(search: _Search, level: int, turner: int, pile: int) -> int:
    top = search.tops[level, turner]
    card: int = search.cards[turner, top] if top < ROOM else 0
    search.tops[level, turner] += 1
    search.stacks[level, turner] -= 1
    if pile < ROOM:
        search.piles[level, pile] = card
    return card


def _one_more_take(below: Outlook) -> Outlook:
    """Compiled rules cannot call themselves, so each level of the search has its own."""

    @rule
    def outlook(search: _Search, players: int, level: int, turner: int, pile: int) -> float:
        """The chance to lose from here, with the best false slap to come, or none."""
        stacks, playing, best, left, held = search.stacks[level], search.playing[level], 1.0, 0, 0
        for slot in range(players):
            left, held = left + playing[slot], held + stacks[slot]
        while True:
            if pile and not (stacks[turner] or search.stay_in):
                playing[turner], left = False, left - 1
            if not playing[0] or (not held and turner):
                return 0.0
            if left == 1 or not held:
                return best
            turner += pile > 0
            while turner == players or not stacks[turner]:
                turner = 0 if turner == players else turner + 1
            card = _turn(search, level, turner, pile)
            match = card == pile % search.ranks + 1
            pile, held = pile + 1, held - 1
            if not card or (match and not level):
                return min(best, _by_stacks(search, players, level, turner, pile))
            if match or (level and pile <= EARLY):
                total = 0.0
                for taker in range(players if match else 1):
                    if playing[taker]:
                        _take(search, players, level, taker, pile)
                        total += below(search, players, level - 1, taker if match else 1, 0)
                if match:
                    return min(best, total / left)
                best = min(best, total)

    return outlook


_outlook: Outlook = _by_stacks
for _ in range(1 + TAKES):
    _outlook = _one_more_take(_outlook)


@rule
def _whole(value: Any, most: int) -> int:
    return min(max(int(value + 0.5), 0), most)


@rule
def _false_slap_pays(seen: Floats, search: _Search) -> bool:
    players, turner, pile = 0, 0, _whole(seen[PILE] * PILE_UNIT, MAX_CARDS)
    while players < len(search.cards) and seen[HEAD + SLOT * players + PRESENT]:
        players += 1
    level, spare = TAKES if players == 2 else TAKES - 1 if players <= FEW else 1, MAX_CARDS - pile
    for slot in range(players):
        at = HEAD + SLOT * slot
        turner = slot if seen[at + TURNER] else turner
        search.tops[level, slot], search.playing[level, slot] = 0, True
        search.stacks[level, slot] = _whole(seen[at + STACK] * PACK, spare)
        spare -= search.stacks[level, slot]
        _read_ranks(seen[at + COMING :], search.cards[slot])
    _read_ranks(seen[IN_PILE:], search.piles[level])
    if players < 2 or not pile:
        return False
    slapping = waiting = 0.0
    for slaps in range(1, -1, -1):  # in one loop, so that the search is compiled once
        if slaps:
            _take(search, players, level, 0, pile)
        slapping = waiting
        waiting = _outlook(search, players, level - slaps, 1 if slaps else turner, 0 if slaps else pile)
    return slapping < waiting - 1e-6


@rule
def _read_ranks(seen: Floats, ranks: Integers) -> None:
    for place in range(ROOM):
        ranks[place] = _whole(seen[place] * RE, RE) if place < DEPTH else 0


@kernel
def _plan(observations: Floats, search: _Search, slaps: Flags) -> None:
    for row in range(len(slaps)):
        seen = observations[row]
        if seen[SURE_MISS]:
            slaps[row] = seen[FIRST_TICK] > 0 and _false_slap_pays(seen, search)
        elif seen[SURE_MATCH] or not seen[CHANCE]:
            slaps[row] = seen[SURE_MATCH] > 0
        else:
            players, late = (
                _whole(seen[PLAYERS] * PLAYERS_UNIT, MAX_PLAYERS),
                min(seen[TICK] * TICKS_UNIT / 5, 1),
            )
            needed = (1 - late) * FIRST_STEP[players] + late * SIXTH_STEP[players]
            needed -= np.log(9 * seen[CHANCE] / (1 - seen[CHANCE])) / 2
            slaps[row] = seen[EVIDENCE] > needed * seen[NOISE] ** 2


class Planner(Heuristic):
    """It searches once for each card that it knows to be no match. Of an unseen card it knows the odds."""

    observes = "recall"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.slots_read = spec.players

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        slaps, rules = np.ones(len(masks), np.bool_), self.spec.options
        if rules["false_slap_penalty"]:
            by_level = 1 + TAKES, self.slots_read
            shapes = (self.slots_read, ROOM), (1 + TAKES, ROOM), by_level, by_level
            numbers = (np.empty(shape, np.int64) for shape in shapes)
            search = _Search._make([rules["ranks"], rules["stay_in"], *numbers, np.empty(by_level, np.bool_)])
            _plan(observations, search, slaps)
        return slap_or_count(slaps, observations, masks)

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
from trevite.common.types import Doubles, Flags, Floats, Integers, Masks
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

# How many piles it looks ahead: the most between two players, one fewer among a few, and one among more.
MAX_TAKES = 3
FEW_PLAYERS = 4
SMALL_PILE = 2  # later false slaps are tried only on piles up to this size, where they are cheap
MAX_KNOWN = 2 * DEPTH  # cards of each stack and pile in the search. A card beyond counts as unknown.

# By players in the game: the evidence at which it slaps an unseen card that matches one time in ten, on a
# window's first step and on its sixth. They are read off the charts of `pretrained-v1`. Between two a late
# slap seldom beats the other, and in a crowd an early one is a needless risk.
THRESHOLDS = {2: (1.25, 2.25), 4: (1.6, 2.6), 10: (2.3, 2.2), 30: (4.6, 2.0)}


def _by_players(column: int) -> Doubles:
    """A column of `THRESHOLDS` for every number of players, interpolated in its logarithm."""
    players = np.arange(MAX_PLAYERS + 1).clip(1)
    thresholds = [row[column] for row in THRESHOLDS.values()]
    return np.asarray(np.interp(np.log(players), np.log(list(THRESHOLDS)), thresholds))


FIRST_STEP = _by_players(0)
SIXTH_STEP = _by_players(1)

# A player's chance to lose is taken to go by these weights of a stack's size. The first few cards count for
# less, since they may all pass before a match, and the planner makes more of that than the others do.
_SIZES = np.arange(MAX_CARDS + 1)
PLANNER_WEIGHT = 0.95 * (_SIZES + 8 * np.expm1(-_SIZES / 8))
WEIGHT = _SIZES + 4 * np.expm1(-_SIZES / 4)


class _Lookahead(NamedTuple):
    """The workspace of an expectimax search. Players go by slot, so the planner is 0.

    The search begins at its highest level, and each pile that is taken goes one level down.
    """

    ranks: int
    stay_in: bool
    cards: Integers  # (slots, MAX_KNOWN): ranks or 0, top card first. A level writes only past its parent's.
    piles: Integers  # (levels, MAX_KNOWN)
    tops: Integers  # (levels, slots): the index in `cards` of the next card
    stacks: Integers  # (levels, slots)
    playing: Flags  # (levels, slots)


# The planner's chance to lose, from: the search, the players, the level, the player who turned the open card
# or else is next, and the pile's size.
ChanceToLose = Callable[[_Lookahead, int, int, int, int], float]


@rule
def _by_stacks(search: _Lookahead, players: int, level: int, turner: int, pile: int) -> float:
    """The evaluation at a leaf: the chance to lose, if the pile now goes to anybody by lot."""
    stacks = search.stacks[level]
    others = 0.0
    for slot in range(1, players):
        others += WEIGHT[stacks[slot]]
    with_pile = PLANNER_WEIGHT[stacks[0] + pile]
    without_pile = PLANNER_WEIGHT[stacks[0]]
    total = with_pile / (with_pile + others)
    takers = 1
    for slot in range(1, players):
        if search.playing[level, slot]:
            total += without_pile / (
                without_pile + others + WEIGHT[stacks[slot] + pile] - WEIGHT[stacks[slot]]
            )
            takers += 1
    return float(total / takers)


@rule
def _take(search: _Lookahead, players: int, level: int, taker: int, pile: int) -> None:
    """Set up the level below, in which `taker` has the pile."""
    bottom = search.tops[level, taker] + search.stacks[level, taker]
    for index in range(min(pile, MAX_KNOWN - bottom)):
        search.cards[taker, bottom + index] = search.piles[level, index]
    for slot in range(players):
        search.tops[level - 1, slot] = search.tops[level, slot]
        search.stacks[level - 1, slot] = search.stacks[level, slot] + pile * (slot == taker)
        search.playing[level - 1, slot] = search.stacks[level - 1, slot] > 0


@rule
def _turn(search: _Lookahead, level: int, turner: int, pile: int) -> int:
    """Move the turner's top card to the pile, and return its rank, or 0 if that is unknown."""
    top = search.tops[level, turner]
    card: int = search.cards[turner, top] if top < MAX_KNOWN else 0
    search.tops[level, turner] += 1
    search.stacks[level, turner] -= 1
    if pile < MAX_KNOWN:
        search.piles[level, pile] = card
    return card


def _one_more_take(level_below: ChanceToLose) -> ChanceToLose:
    """Compiled rules cannot call themselves, so each level of the search has its own."""

    @rule
    def chance_to_lose(search: _Lookahead, players: int, level: int, turner: int, pile: int) -> float:
        """Turn the known cards until a match, and return the best of waiting and of each false slap."""
        stacks = search.stacks[level]
        playing = search.playing[level]
        players_left = 0
        cards_held = 0
        for slot in range(players):
            players_left += playing[slot]
            cards_held += stacks[slot]
        best = 1.0
        while True:
            if pile and not (stacks[turner] or search.stay_in):
                playing[turner] = False
                players_left -= 1
            if not playing[0] or (
                not cards_held and turner
            ):  # it is out, or another has turned the last card
                return 0.0
            if players_left == 1 or not cards_held:
                return best

            turner += pile > 0
            while turner == players or not stacks[turner]:
                turner = 0 if turner == players else turner + 1
            card = _turn(search, level, turner, pile)
            is_match = card == pile % search.ranks + 1
            pile += 1
            cards_held -= 1
            if not card or (is_match and not level):
                return min(best, _by_stacks(search, players, level, turner, pile))

            # A match goes to anybody, a false slap to the planner. One loop compiles the level below once.
            if is_match or (level and pile <= SMALL_PILE):
                total = 0.0
                for taker in range(players if is_match else 1):
                    if playing[taker]:
                        _take(search, players, level, taker, pile)
                        total += level_below(search, players, level - 1, taker if is_match else 1, 0)
                if is_match:
                    return min(best, total / players_left)
                best = min(best, total)

    return chance_to_lose


_chance_to_lose: ChanceToLose = _by_stacks
for _ in range(1 + MAX_TAKES):
    _chance_to_lose = _one_more_take(_chance_to_lose)


@rule
def _rounded(value: Any, highest: int) -> int:
    """It is clipped, since a caller may give any observation."""
    return min(max(int(value + 0.5), 0), highest)


@rule
def _read_ranks(features: Floats, ranks: Integers) -> None:
    for index in range(MAX_KNOWN):
        ranks[index] = _rounded(features[index] * RE, RE) if index < DEPTH else 0


@rule
def _false_slap_pays(observation: Floats, search: _Lookahead) -> bool:
    """Set the search up from a recall observation, and compare a slap now with waiting."""
    players = 0
    while players < len(search.cards) and observation[HEAD + SLOT * players + PRESENT]:
        players += 1
    level = MAX_TAKES if players == 2 else MAX_TAKES - 1 if players <= FEW_PLAYERS else 1
    pile = _rounded(observation[PILE] * PILE_UNIT, MAX_CARDS)
    max_stack = MAX_CARDS - pile
    turner = 0
    for slot in range(players):
        slot_start = HEAD + SLOT * slot
        if observation[slot_start + TURNER]:
            turner = slot
        search.tops[level, slot] = 0
        search.playing[level, slot] = True
        search.stacks[level, slot] = _rounded(observation[slot_start + STACK] * PACK, max_stack)
        max_stack -= search.stacks[level, slot]
        _read_ranks(observation[slot_start + COMING :], search.cards[slot])
    _read_ranks(observation[IN_PILE:], search.piles[level])
    if players < 2 or not pile:
        return False

    slapping = 0.0
    waiting = 0.0
    for slaps in range(
        1, -1, -1
    ):  # the slap and then the wait, in one loop so that the search is compiled once
        if slaps:
            _take(search, players, level, 0, pile)
        slapping = waiting
        waiting = _chance_to_lose(
            search, players, level - slaps, 1 if slaps else turner, 0 if slaps else pile
        )
    return slapping < waiting - 1e-6


@rule
def _is_likely_a_match(observation: Floats) -> bool:
    """For an unseen card. The threshold moves with the step of the window, and with the prior odds."""
    players = _rounded(observation[PLAYERS] * PLAYERS_UNIT, MAX_PLAYERS)
    lateness = min(observation[TICK] * TICKS_UNIT / 5, 1)
    threshold = (1 - lateness) * FIRST_STEP[players] + lateness * SIXTH_STEP[players]
    threshold -= np.log(9 * observation[CHANCE] / (1 - observation[CHANCE])) / 2
    return bool(observation[EVIDENCE] > threshold * observation[NOISE] ** 2)


@kernel
def _plan(observations: Floats, search: _Lookahead, slaps: Flags) -> None:
    for row in range(len(slaps)):
        observation = observations[row]
        if observation[SURE_MISS]:
            slaps[row] = observation[FIRST_TICK] > 0 and _false_slap_pays(observation, search)
        elif observation[SURE_MATCH] or not observation[CHANCE]:
            slaps[row] = observation[SURE_MATCH] > 0
        else:
            slaps[row] = _is_likely_a_match(observation)


class Planner(Heuristic):
    """It searches once for each card that it knows to be no match. Of an unseen card it knows the odds."""

    observes = "recall"

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.slots_read = spec.players

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        slaps = np.ones(len(masks), np.bool_)
        if self.spec.options["false_slap_penalty"]:
            _plan(observations, self._new_search(), slaps)
        return slap_or_count(slaps, observations, masks)

    def _new_search(self) -> _Lookahead:
        """One for each call, since several threads may ask at once."""
        levels = 1 + MAX_TAKES
        slots = self.slots_read
        return _Lookahead(
            ranks=self.spec.options["ranks"],
            stay_in=self.spec.options["stay_in"],
            cards=np.empty((slots, MAX_KNOWN), np.int64),
            piles=np.empty((levels, MAX_KNOWN), np.int64),
            tops=np.empty((levels, slots), np.int64),
            stacks=np.empty((levels, slots), np.int64),
            playing=np.empty((levels, slots), np.bool_),
        )

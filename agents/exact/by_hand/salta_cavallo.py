"""Exact odds in Salta cavallo, by carrying the probability of every position forward, card by card."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trevite.agents.exact.by_hand.method import Method, SolverResult, Strategy, living_from
from trevite.common.types import Floats
from trevite.envs.engine.cards import PACK
from trevite.envs.spec import Spec

SUITS = 4
# The kinds of card are the three court cards, the Asso, and those that do nothing.
SEATS_ONWARD = (-1, 2, 1)  # from the payer to the receiver, for a Fante, a Cavallo and a Re
ASSO = len(SEATS_ONWARD)
BLANK = ASSO + 1
UNSEEN_COURTS = np.indices((SUITS + 1,) * len(SEATS_ONWARD))  # by kind: (3, 5, 5, 5)


class _DealState(NamedTuple):
    """A position, but for the counts of the unseen court cards, which are axes of an array."""

    lives: tuple[int, ...]
    turn: int
    dealer: int
    unseen_aces: int

    @property
    def over(self) -> bool:
        return self.lives[self.turn] == sum(self.lives)


def _after_card(state: _DealState, kind: int) -> _DealState:
    if state.over or (kind == ASSO and not state.unseen_aces):
        return state
    lives = list(state.lives)
    if kind != BLANK:
        lives[state.turn] -= 1
    if kind < ASSO:
        lives[(state.turn + SEATS_ONWARD[kind]) % len(lives)] += 1
    turn = living_from(lives, state.turn + 1)[0]
    return _DealState(tuple(lives), turn, state.dealer, state.unseen_aces - (kind == ASSO))


def _reachable(starts: list[_DealState]) -> tuple[list[_DealState], list[list[int]]]:
    """The states that one deal can reach, `starts` first, and their successors by kind of card."""
    states = list(starts)
    numbers = {state: number for number, state in enumerate(states)}
    successors: list[list[int]] = [[] for _ in range(BLANK + 1)]
    for state in states:  # which grows as new states are met
        for kind, of_this_kind in enumerate(successors):
            next_state = _after_card(state, kind)
            if next_state not in numbers:
                numbers[next_state] = len(states)
                states.append(next_state)
            of_this_kind.append(numbers[next_state])
    return states, successors


def _play_deal(starts: dict[_DealState, float]) -> tuple[dict[_DealState, float], float]:
    """The probability of each state when the deal or the game ends, and the expected cards turned."""
    from scipy.sparse import csr_array

    states, successors = _reachable(list(starts))
    count = len(states)
    transitions = [
        csr_array((np.ones(count), (targets, np.arange(count))), (count, count)) for targets in successors
    ]
    is_over = np.array([state.over for state in states])
    unseen_aces = np.array([state.unseen_aces for state in states]).reshape(-1, 1, 1, 1)

    probabilities = np.zeros((count, *UNSEEN_COURTS.shape[1:]))
    probabilities[: len(starts), SUITS, SUITS, SUITS] = list(starts.values())
    at_the_end = np.zeros(count)
    cards_turned = 0.0
    for unseen in range(PACK, 0, -1):
        cards_turned += probabilities.sum()
        unseen_blanks = unseen - unseen_aces - UNSEEN_COURTS.sum(axis=0)
        after_card = np.zeros((count, probabilities[0].size))
        for kind, copies in enumerate([*UNSEEN_COURTS, unseen_aces, unseen_blanks]):
            drawn = probabilities * (copies / unseen)
            if kind < ASSO:
                drawn = np.roll(drawn, -1, axis=1 + kind)  # one fewer of that court card is unseen
            after_card += transitions[kind] @ drawn.reshape(count, -1)
        at_the_end[is_over] += after_card[is_over].sum(axis=1)
        after_card[is_over] = 0
        probabilities = after_card.reshape(probabilities.shape)
    at_the_end += probabilities.sum(axis=(1, 2, 3))
    ends = {state: float(chance) for state, chance in zip(states, at_the_end, strict=True) if chance > 0}
    return ends, cards_turned


def odds(spec: Spec) -> SolverResult:
    """Deal after deal, until every game is over. That comes, since each deal sends four lives to the pot."""
    wins = np.zeros(spec.players)
    cards_per_game = 0.0
    starts = {_DealState((spec.options["lives"],) * spec.players, 0, spec.players - 1, SUITS): 1.0}
    while starts:
        ends, cards_turned = _play_deal(starts)
        cards_per_game += cards_turned
        starts = defaultdict(float)
        for state, probability in ends.items():
            if state.over:
                wins[state.turn] += probability
            else:
                dealer, first, *_ = living_from(state.lives, state.dealer + 1)
                starts[_DealState(state.lives, first, dealer, SUITS)] += probability
    return SolverResult(np.ones(1), wins, {"cards_per_game": float(cards_per_game)})


def _solve_seconds(spec: Spec) -> float:
    return float((spec.players * spec.options["lives"]) ** spec.players * 3e-4)


def _turn_the_card(strategy: Strategy, spec: Spec, observations: Floats) -> Floats:
    return np.ones_like(observations[:, :1])


METHOD = Method(most_players=3, solve=odds, play=_turn_the_card, solve_seconds=_solve_seconds)

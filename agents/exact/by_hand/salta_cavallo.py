"""Exact odds in Salta cavallo, by carrying the chance of every position forward card by card."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trevite.agents.exact.by_hand.method import Method, SolverResult, Strategy, living_from
from trevite.common.types import Doubles, Floats
from trevite.envs.engine.cards import PACK
from trevite.envs.spec import Spec

SUITS = 4
ONWARD = (-1, 2, 1)  # seats from the payer to the receiver, for a Fante, a Cavallo and a Re
ASSO, BLANK = len(ONWARD), len(ONWARD) + 1  # the other two kinds of card
FIGURES = np.indices((SUITS + 1,) * len(ONWARD))  # how many of each are unseen


class State(NamedTuple):
    lives: tuple[int, ...]
    turn: int
    dealer: int
    aces: int  # unseen

    @property
    def over(self) -> bool:
        return self.lives[self.turn] == sum(self.lives)


def _after(state: State, kind: int) -> State:
    if state.over or (kind == ASSO and not state.aces):
        return state
    lives = list(state.lives)
    if kind != BLANK:
        lives[state.turn] -= 1
    if kind < ASSO:
        lives[(state.turn + ONWARD[kind]) % len(lives)] += 1
    turn = living_from(lives, state.turn + 1)[0]
    return State(tuple(lives), turn, state.dealer, state.aces - (kind == ASSO))


def _play_deal(starts: dict[State, float]) -> tuple[dict[State, float], float]:
    """The chance of each state when the deal or the game ends, and the expected cards turned."""
    from scipy.sparse import csr_array

    states, numbers = list(starts), {state: number for number, state in enumerate(starts)}
    following: list[list[int]] = [[] for _ in range(BLANK + 1)]
    for state in states:  # grows as new states are met
        for kind, targets in enumerate(following):
            reached = _after(state, kind)
            if reached not in numbers:
                numbers[reached] = len(states)
                states.append(reached)
            targets.append(numbers[reached])
    count = len(states)
    moves = [
        csr_array((np.ones(count), (targets, np.arange(count))), (count, count)) for targets in following
    ]
    over = np.array([state.over for state in states])
    aces = np.array([state.aces for state in states]).reshape(-1, 1, 1, 1)

    chance = np.zeros((count, *FIGURES.shape[1:]))
    chance[: len(starts), SUITS, SUITS, SUITS] = list(starts.values())
    ended, cards = np.zeros(count), 0.0
    for unseen in range(PACK, 0, -1):
        cards += chance.sum()
        reaching = np.zeros((count, chance[0].size))
        for kind, copies in enumerate([*FIGURES, aces, unseen - aces - FIGURES.sum(axis=0)]):
            drawn = chance * (copies / unseen)
            if kind < ASSO:
                drawn = np.roll(drawn, -1, axis=1 + kind)
            reaching += moves[kind] @ drawn.reshape(count, -1)
        ended[over] += reaching[over].sum(axis=1)
        reaching[over] = 0
        chance = reaching.reshape(chance.shape)
    ended += chance.sum(axis=(1, 2, 3))
    return {state: float(own) for state, own in zip(states, ended, strict=True) if own > 0}, cards


def odds(spec: Spec) -> SolverResult:
    wins: Doubles = np.zeros(spec.players)
    starts = {State((spec.options["lives"],) * spec.players, 0, spec.players - 1, SUITS): 1.0}
    cards = 0.0
    while starts:  # every deal sends four lives to the pot
        ends, turned = _play_deal(starts)
        starts, cards = defaultdict(float), cards + turned
        for state, chance in ends.items():
            if state.over:
                wins[state.turn] += chance
            else:
                dealer, first, *_ = living_from(state.lives, state.dealer + 1)
                starts[State(state.lives, first, dealer, SUITS)] += chance
    return SolverResult(np.ones(1), wins, {"cards_per_game": float(cards)})


def _seconds(spec: Spec) -> float:
    return float((spec.players * spec.options["lives"]) ** spec.players * 3e-4)


def _only_move(strategy: Strategy, spec: Spec, observations: Floats) -> Floats:
    return np.ones_like(observations[:, :1])


METHOD = Method(most_players=3, solve=odds, play=_only_move, solve_seconds=_seconds)

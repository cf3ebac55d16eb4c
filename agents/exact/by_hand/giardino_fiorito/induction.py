"""Backward induction over Giardino fiorito, where nobody knows more than anyone else.

In a best reply, `wins[state, place]` is the replier's chance from that place among copies of the agent.
In a solution it is that place's chance when every bettor does what is best for himself.
"""

from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.best_response import CONVERGED
from trevite.agents.exact.by_hand.giardino_fiorito.observations import ask
from trevite.agents.exact.by_hand.giardino_fiorito.standings import (
    COUNTS,
    LOST,
    PLACES,
    TO_POT,
    WON,
    standings_of,
)
from trevite.agents.exact.by_hand.method import MAX_SWEEPS, SolverResult, Strategy
from trevite.common.compute.jit import kernel, rule
from trevite.common.types import Doubles
from trevite.envs.giardino_fiorito.table import MOST_STAKE, MOVES, POT_CARDS, SET_ASIDE, SIDE_CARDS
from trevite.envs.spec import Spec

TIE = 1e-13  # bets closer than this are equal, and the first is made, whatever the rounding
FULL_DECK = POT_CARDS, SIDE_CARDS, SIDE_CARDS


def play_backward(agent: Agent | None, spec: Spec) -> SolverResult:
    """The best reply to `agent`, or without one the solution."""
    standings = standings_of(spec)
    bets = standings.most_stake, standings.after_bet, standings.bet_places
    wins = np.zeros((len(standings.listed), *COUNTS, PLACES + 1))
    wins[0, ..., 0] = 1
    strategy = np.zeros(wins.shape[:-1], np.uint8)
    pots, sides_0, sides_1 = (np.indices(COUNTS).sum(axis=0) == SET_ASIDE).nonzero()
    for first, last in standings.levels:
        theirs = np.zeros((0, *COUNTS, len(MOVES))) if agent is None else ask(agent, spec, first, last)
        level = np.arange(first, last)[:, None]
        # With both pot cards among the five set aside, a flower ends with the same lives in play.
        for _ in range(MAX_SWEEPS):
            before = wins[(level, *FULL_DECK)]
            _sweep(first, last, POT_CARDS, bets, theirs, wins, strategy)
            fresh = wins[(standings.after_flower[level], *FULL_DECK, standings.flower_places[first:last])]
            wins[level, pots, sides_0, sides_1, :PLACES] = fresh[:, None]
            if np.abs(wins[(level, *FULL_DECK)] - before).max() < CONVERGED:
                break
        for pot in range(POT_CARDS):
            _sweep(first, last, pot, bets, theirs, wins, strategy)
    start = standings.index[(spec.options["lives"],) * spec.players][0]
    return SolverResult(strategy, wins[(start, *FULL_DECK)][: spec.players].copy())


@rule
def _bet_worth(standing: int, counts: Any, action: int, place: int, bets: Any, wins: Doubles) -> float:
    """The chance to win of the player at `place`, if the bettor plays `action`."""
    pot, side_0, side_1 = counts
    side, stake = divmod(action, MOST_STAKE)
    after, places = bets[1][standing, stake], bets[2][standing, stake]
    on_0, on_1 = (WON, LOST) if side == 0 else (LOST, WON)
    # A count of zero makes an index of -1, which is harmless at that weight.
    total: float = (
        side_0 * wins[after[on_0], pot, side_0 - 1, side_1, places[on_0, place]]
        + side_1 * wins[after[on_1], pot, side_0, side_1 - 1, places[on_1, place]]
        + pot * wins[after[TO_POT], pot - 1, side_0, side_1, places[TO_POT, place]]
    ) / (pot + side_0 + side_1)
    return total


@kernel
def _sweep(
    first: int, last: int, pot: int, bets: Any, theirs: Doubles, wins: Doubles, strategy: Strategy
) -> None:
    """Update the standings `first` to `last` with `pot` pot cards unseen. With no `theirs`, all play best."""
    for side_0 in range(SIDE_CARDS + 1):
        for side_1 in range(max(0, SET_ASIDE + 1 - pot - side_0), SIDE_CARDS + 1):
            counts = pot, side_0, side_1
            for standing in range(first, last):
                best, own = 0, wins[standing, pot, side_0, side_1]
                own[0] = -1
                for action in range(2 * MOST_STAKE):
                    if action % MOST_STAKE < bets[0][standing]:
                        worth = _bet_worth(standing, counts, action, 0, bets, wins)
                        if worth > own[0] + TIE:
                            best, own[0] = action, worth
                strategy[standing, pot, side_0, side_1] = best
                for place in range(1, PLACES):
                    own[place] = 0
                    for action in range(2 * MOST_STAKE):
                        chance = 1.0 if action == best else 0.0
                        if len(theirs):
                            chance = theirs[standing - first, pot, side_0, side_1, action]
                        if chance:
                            own[place] += chance * _bet_worth(standing, counts, action, place, bets, wins)

"""Backward induction over Giardino fiorito, where nobody knows more than anyone else.

`values` has the shape (standings, pot cards, cards on side 0, cards on side 1, players + 1). For a best
response, each is that player's chance to win by best play among copies of the agent. For a solution, it is
the chance when every bettor takes the best bet.
"""

from typing import NamedTuple

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.best_response import CONVERGED, TIE
from trevite.agents.exact.by_hand.giardino_fiorito.observations import tabulate
from trevite.agents.exact.by_hand.giardino_fiorito.standings import (
    COUNTS,
    LOST,
    MAX_PLAYERS,
    TO_POT,
    WON,
    Bets,
    standings_of,
)
from trevite.agents.exact.by_hand.method import MAX_SWEEPS, SolverResult, Strategy
from trevite.common.compute.jit import kernel, rule
from trevite.common.types import Doubles
from trevite.envs.giardino_fiorito.table import MOST_STAKE, MOVES, POT_CARDS, SET_ASIDE, SIDE_CARDS
from trevite.envs.spec import Spec

FULL_DECK = (POT_CARDS, SIDE_CARDS, SIDE_CARDS)


class Unseen(NamedTuple):
    pot: int
    side_0: int
    side_1: int


def backward_induction(agent: Agent | None, spec: Spec) -> SolverResult:
    """The best response to `agent`, or without one the solution. The strategy is an action for each state."""
    standings = standings_of(spec)
    values = np.zeros((standings.count, *COUNTS, MAX_PLAYERS + 1))
    values[0, ..., 0] = 1  # the game is over, and its one player has won
    strategy = np.zeros(values.shape[:-1], np.uint8)
    flower_ends = (np.indices(COUNTS).sum(axis=0) == SET_ASIDE).nonzero()
    for level in standings.levels:
        policy = np.zeros((0, *COUNTS, len(MOVES))) if agent is None else tabulate(agent, spec, level)
        numbers = np.array(level)[:, None]
        # With both pot cards among the five set aside, a flower ends with the same lives in play.
        for _ in range(MAX_SWEEPS):
            before = values[(numbers, *FULL_DECK)]
            _sweep(level.start, level.stop, POT_CARDS, standings.bets, policy, values, strategy)
            next_standings = standings.standings_after_flower[numbers]
            next_players = standings.players_after_flower[level.start : level.stop]
            next_flower = values[(next_standings, *FULL_DECK, next_players)]
            values[(numbers, *flower_ends, slice(MAX_PLAYERS))] = next_flower[:, None]
            if np.abs(values[(numbers, *FULL_DECK)] - before).max() < CONVERGED:
                break
        for pot in range(POT_CARDS):
            _sweep(level.start, level.stop, pot, standings.bets, policy, values, strategy)
    start = standings.numbers[(spec.options["lives"],) * spec.players][0]
    return SolverResult(strategy, values[(start, *FULL_DECK)][: spec.players].copy())


@rule
def _action_value(
    standing: int, unseen: Unseen, action: int, player: int, bets: Bets, values: Doubles
) -> float:
    """The chance that `player` wins the game, if the bettor plays `action`."""
    pot, side_0, side_1 = unseen
    side, extra_stake = divmod(action, MOST_STAKE)
    standings = bets.next_standings[standing, extra_stake]
    players = bets.next_players[standing, extra_stake]
    if_side_0 = WON if side == 0 else LOST
    if_side_1 = LOST if side == 0 else WON
    # A count of zero makes an index of -1, which is harmless at that weight.
    total: float = (
        side_0 * values[standings[if_side_0], pot, side_0 - 1, side_1, players[if_side_0, player]]
        + side_1 * values[standings[if_side_1], pot, side_0, side_1 - 1, players[if_side_1, player]]
        + pot * values[standings[TO_POT], pot - 1, side_0, side_1, players[TO_POT, player]]
    )
    return total / (pot + side_0 + side_1)


@kernel
def _sweep(
    first: int, last: int, pot: int, bets: Bets, policy: Doubles, values: Doubles, strategy: Strategy
) -> None:
    """Update the standings from `first` to `last`, with `pot` pot cards unseen.

    :param policy: the agent's probabilities in those standings. If it is empty, every bettor plays best
    """
    for side_0 in range(SIDE_CARDS + 1):
        for side_1 in range(max(0, SET_ASIDE + 1 - pot - side_0), SIDE_CARDS + 1):
            unseen = Unseen(pot, side_0, side_1)
            for standing in range(first, last):
                best_action = 0
                best_value = -1.0
                for action in range(2 * MOST_STAKE):
                    if action % MOST_STAKE < bets.highest_stakes[standing]:
                        value = _action_value(standing, unseen, action, 0, bets, values)
                        if value > best_value + TIE:
                            best_action = action
                            best_value = value
                strategy[standing, pot, side_0, side_1] = best_action
                values[standing, pot, side_0, side_1, 0] = best_value

                for player in range(1, MAX_PLAYERS):
                    expected = 0.0
                    for action in range(2 * MOST_STAKE):
                        probability = 1.0 if action == best_action else 0.0
                        if len(policy):
                            probability = policy[standing - first, pot, side_0, side_1, action]
                        if probability:
                            expected += probability * _action_value(
                                standing, unseen, action, player, bets, values
                            )
                    values[standing, pot, side_0, side_1, player] = expected

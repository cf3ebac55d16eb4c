"""Equilibria of Stop: a linear programme for a round of two, and regret matching for more."""

import numpy as np

from trevite.agents.exact.by_hand.method import Outcome
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL, Round
from trevite.agents.exact.by_hand.stop.standings import play_backward
from trevite.agents.exact.equilibrium import CHECK_EVERY, LP_SCALE, TREMBLE
from trevite.common.types import Doubles
from trevite.envs.spec import Spec
from trevite.envs.stop.table import KEEP, SWAP

ROUND_GAIN = {3: 1e-6, 4: 1e-5}  # regret matching stops once no position can gain more in the round
MAX_ITERATIONS = {3: 20_000, 4: 1_000}


def solve(spec: Spec) -> Outcome:
    solved: dict[bytes, Doubles] = {}

    def play_round(standing: int, round_: Round, payoffs: Doubles) -> tuple[Doubles, Doubles]:
        if round_.players == 2:
            swaps = minimax(round_, payoffs)
        else:
            # Payoffs that differ by less than regret matching resolves get the same strategy.
            key = payoffs.round(5).tobytes()
            swaps = solved[key] = solved[key] if key in solved else match_regrets(round_, payoffs)
        return swaps, round_.by_position(_expected(round_.worth(swaps, payoffs), swaps))

    return play_backward(spec, play_round)


def _expected(worth: Doubles, swaps: Doubles) -> Doubles:
    return worth[:, KEEP] * (1 - swaps) + worth[:, SWAP] * swaps


def minimax(round_: Round, payoffs: Doubles) -> Doubles:
    """The first player maximises the sum, over the dealer's decisions, of the least that each leaves him.

    The dealer's strategy is the dual solution.
    """
    from scipy.optimize import linprog

    position = round_.decisions.position
    real = np.arange(len(position)) >= FIRST_REAL
    first, dealer = real & (position == 0), real & (position == 1)
    wins = np.zeros((2 * len(position),) * 2)  # of the first player, by the dealer's move and his own
    np.add.at(
        wins, (round_.moves[:, 1], round_.moves[:, 0]), LP_SCALE * round_.chance * payoffs[round_.losers, 0]
    )
    wins = wins[:, first.repeat(2)]
    when_stopped = wins[~real.repeat(2)].sum(axis=0)
    cards, answers = int(first.sum()), int(dealer.sum())
    result = linprog(
        -np.concatenate([when_stopped, np.ones(answers)]),
        A_ub=np.hstack([-wins[dealer.repeat(2)], np.eye(answers).repeat(2, axis=0)]),
        b_ub=np.zeros(2 * answers),
        A_eq=np.hstack([np.eye(cards).repeat(2, axis=1), np.zeros((cards, answers))]),
        b_eq=np.ones(cards),
        bounds=[(0, None)] * (2 * cards) + [(None, None)] * answers,
        method="highs-ds",
    )
    if result.x is None:
        raise RuntimeError(f"HiGHS could not solve a round of Stop: {result.message}")
    swaps = np.zeros(len(position))
    swaps[first] = result.x[SWAP : 2 * cards : 2].clip(0, 1)
    swaps[dealer] = (-result.ineqlin.marginals[SWAP::2]).clip(0, 1)
    # After a swap the dealer knows both cards. One answer is then best, even to a swap that is never made.
    knows_both = np.array([False] * FIRST_REAL + [gave > 0 for _, _, gave in round_.decisions.listed])
    swaps[knows_both] = round_.worth(np.full(len(swaps), 0.5), payoffs).argmax(axis=1)[knows_both]
    return swaps


def match_regrets(round_: Round, payoffs: Doubles) -> Doubles:
    """Predictive regret matching+. Returns the least exploitable of the iterates and of their averages."""
    regrets = np.zeros((len(round_.decisions), 2))
    swaps = np.full(len(regrets), 0.5)
    swaps[:FIRST_REAL] = 0
    average, best, least = swaps.copy(), swaps, np.inf
    for iteration in range(1, MAX_ITERATIONS[round_.players] + 1):
        worth = round_.worth(swaps.clip(TREMBLE, 1 - TREMBLE), payoffs)
        candidates = [(swaps, worth)]
        if iteration % CHECK_EVERY == 0:
            candidates.append((average, round_.worth(average, payoffs)))
        for candidate, its_worth in candidates:
            gain = round_.by_position(its_worth.max(axis=1) - _expected(its_worth, candidate)).max()
            if gain < least:
                best, least = candidate, gain
        if least < ROUND_GAIN[round_.players]:
            break
        latest = worth - _expected(worth, swaps)[:, None]
        regrets = np.maximum(regrets + latest, 0)
        predicted = np.maximum(regrets + latest, 0)
        total = predicted.sum(axis=1)
        swaps = np.divide(predicted[:, SWAP], total, out=swaps.copy(), where=total > 0)
        average = average + (swaps - average) * 3 / (iteration + 2)  # weights grow as the square
    return best

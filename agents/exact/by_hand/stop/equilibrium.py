"""Equilibria of Stop: a linear programme for a round of two players, and predictive CFR+ for more."""

import numpy as np

from trevite.agents.exact.by_hand.method import SolverResult
from trevite.agents.exact.by_hand.stop.round import FIRST_REAL, Round, infosets_of
from trevite.agents.exact.by_hand.stop.standings import backward_induction, standings_of
from trevite.agents.exact.cfr import CHECK_EVERY, budget_for
from trevite.agents.exact.equilibrium import PAYOFF_DECIMALS
from trevite.agents.exact.sequence_form import PAYOFF_SCALE
from trevite.agents.exact.subgame import TREMBLE
from trevite.common.types import Doubles
from trevite.envs.spec import Spec
from trevite.envs.stop.table import KEEP, SWAP


def solve(spec: Spec) -> SolverResult:
    """The strategy is the chance to swap: (standings, infosets)."""
    infosets = infosets_of(spec.players, spec.options["ranks"])
    strategy = np.zeros((len(standings_of(spec).lives), len(infosets)))
    cfr_solutions: dict[bytes, Doubles] = {}  # by rounded payoffs

    def solve_round(standing: int, round_: Round, payoffs: Doubles) -> Doubles:
        if round_.players == 2:
            swaps = _solve_by_lp(round_, payoffs)
        else:
            key = payoffs.round(PAYOFF_DECIMALS).tobytes()
            if key not in cfr_solutions:
                cfr_solutions[key] = _solve_by_cfr(round_, payoffs)
            swaps = cfr_solutions[key]
        strategy[standing, : len(swaps)] = swaps
        return round_.sum_by_player(_expected(round_.counterfactual_values(swaps, payoffs), swaps))

    win_by_position = backward_induction(spec, solve_round)
    return SolverResult(strategy, win_by_position)


def _expected(values: Doubles, swaps: Doubles) -> Doubles:
    """Each information set's counterfactual value under the policy `swaps`."""
    return values[:, KEEP] * (1 - swaps) + values[:, SWAP] * swaps


def _solve_by_lp(round_: Round, payoffs: Doubles) -> Doubles:
    """The sequence-form programme of sequence_form.py, for players who move once. Returns `swaps`.

    The first player maximises the sum, over the dealer's information sets, of the least that each leaves.
    The dealer's policy is the dual solution.
    """
    from scipy.optimize import linprog

    owners = round_.infosets.players
    is_real = np.arange(len(owners)) >= FIRST_REAL
    is_firsts = is_real & (owners == 0)
    is_dealers = is_real & (owners == 1)
    first_infosets = int(is_firsts.sum())
    dealer_infosets = int(is_dealers.sum())

    # The first player's payoffs, by the dealer's sequence and then the first player's.
    leaves = round_.leaves
    matrix = np.zeros((2 * len(owners), 2 * len(owners)))
    leaf_payoffs = PAYOFF_SCALE * leaves.probabilities * payoffs[leaves.losers, 0]
    np.add.at(matrix, (leaves.sequences[:, 1], leaves.sequences[:, 0]), leaf_payoffs)
    matrix = matrix[:, is_firsts.repeat(2)]
    when_dealer_has_no_call = matrix[~is_real.repeat(2)].sum(axis=0)

    # The variables are the first player's plan, and then a value for each information set of the dealer's.
    result = linprog(
        -np.concatenate([when_dealer_has_no_call, np.ones(dealer_infosets)]),
        A_ub=np.hstack([-matrix[is_dealers.repeat(2)], np.eye(dealer_infosets).repeat(2, axis=0)]),
        b_ub=np.zeros(2 * dealer_infosets),
        A_eq=np.hstack(
            [np.eye(first_infosets).repeat(2, axis=1), np.zeros((first_infosets, dealer_infosets))]
        ),
        b_eq=np.ones(first_infosets),
        bounds=[(0, None)] * (2 * first_infosets) + [(None, None)] * dealer_infosets,
        method="highs-ds",
    )
    if result.x is None:
        raise RuntimeError(f"HiGHS could not solve a round of Stop: {result.message}")
    swaps = np.zeros(len(owners))
    swaps[is_firsts] = result.x[SWAP : 2 * first_infosets : 2].clip(0, 1)
    swaps[is_dealers] = (-result.ineqlin.marginals[SWAP::2]).clip(0, 1)

    # After a swap the dealer knows both cards. One answer is then best, even to a swap that is never made.
    knows_both = np.array([False] * FIRST_REAL + [infoset.gave > 0 for infoset in round_.infosets.real])
    against_uniform = round_.counterfactual_values(np.full(len(swaps), 0.5), payoffs)
    swaps[knows_both] = against_uniform.argmax(axis=1)[knows_both]
    return swaps


def _solve_by_cfr(round_: Round, payoffs: Doubles) -> Doubles:
    """Predictive CFR+ as in cfr.py, for players who move once. Returns `swaps`."""
    budget = budget_for(round_.players)
    regrets = np.zeros((len(round_.infosets), 2))
    swaps = np.full(len(regrets), 0.5)
    swaps[:FIRST_REAL] = 0
    average_swaps = swaps.copy()
    best_swaps = swaps
    least_gain = np.inf
    for iteration in range(1, budget.max_iterations + 1):
        values = round_.counterfactual_values(swaps.clip(TREMBLE, 1 - TREMBLE), payoffs)
        candidates = [(swaps, values)]
        if iteration % CHECK_EVERY == 0:
            candidates.append((average_swaps, round_.counterfactual_values(average_swaps, payoffs)))
        for candidate, its_values in candidates:
            gain = round_.sum_by_player(its_values.max(axis=1) - _expected(its_values, candidate)).max()
            if gain < least_gain:
                best_swaps = candidate
                least_gain = gain
        if least_gain < budget.target_gain:
            break

        latest_regrets = values - _expected(values, swaps)[:, None]
        regrets = np.maximum(regrets + latest_regrets, 0)
        predicted_regrets = np.maximum(regrets + latest_regrets, 0)
        totals = predicted_regrets.sum(axis=1)
        swaps = np.divide(predicted_regrets[:, SWAP], totals, out=swaps.copy(), where=totals > 0)
        average_swaps = average_swaps + (swaps - average_swaps) * 3 / (iteration + 2)  # by iteration^2
    return best_swaps

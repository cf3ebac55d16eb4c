"""Predictive CFR+ (Farina, Kroer and Sandholm, 2021), for subgames of three or more players.

With more than two players no theorem says that it converges. So the gain of a best response is measured as it
goes, and the best policy met is kept.

House rules and new games come here. Standard Stop for three or four is solved by the same method in
`by_hand/stop/equilibrium.py`, and Giardino fiorito has perfect information, so it needs none.
"""

from typing import NamedTuple

import numpy as np

from trevite.agents.exact.subgame import Subgame, normalised
from trevite.common.types import Doubles

CHECK_EVERY = 20  # iterations between assessments of the average policy


class Budget(NamedTuple):
    target_gain: float  # stop once no player can gain more than this within the subgame
    max_iterations: int


def budget_for(players: int) -> Budget:
    return Budget(1e-6, 20_000) if players == 3 else Budget(1e-5, 1_000)


def solve_by_cfr(subgame: Subgame) -> Doubles:
    """The least exploitable of the iterates and of their averages: (infosets, actions).

    All players are updated at once.
    """
    budget = budget_for(subgame.players_left)
    policy = subgame.uniform
    regrets = np.zeros_like(policy)
    average_plans = np.zeros_like(policy)
    best_policy = policy
    least_gain = np.inf
    for iteration in range(1, budget.max_iterations + 1):
        assessment = subgame.assess(policy, trembling=True)
        values = assessment.counterfactual_values
        latest_regrets = (values - (values * policy).sum(axis=1, keepdims=True)) * subgame.legal
        plans = assessment.own_reach[:, None] * policy
        average_plans += (plans - average_plans) * min(1, 3 / (iteration + 1))  # weights grow as iteration^2

        candidates = [(assessment.gain, policy)]
        if iteration % CHECK_EVERY == 0:
            average_policy = normalised(average_plans, policy)
            candidates.append((subgame.assess(average_policy).gain, average_policy))
        for gain, candidate in candidates:
            if gain < least_gain:
                best_policy = candidate
                least_gain = gain
        if least_gain < budget.target_gain:
            break

        regrets = np.maximum(regrets + latest_regrets, 0)  # regret matching+
        predicted_regrets = np.maximum(regrets + latest_regrets, 0)  # as if the latest came once more
        # Where no regret is positive, any policy is allowed. The last one had no regret, so it stays.
        policy = normalised(predicted_regrets, policy)
    return best_policy

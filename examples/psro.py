"""PSRO at Le Her: add the best response to a population's mixture, and solve the meta-game again."""

import numpy as np
from scipy.optimize import linprog

from trevite import agents, arena
from trevite.agents import exact

LE_HER = {"game": "stop", "players": 2, "rules": {"lives": 1, "ranks": 13, "ties": "first_loses"}}


def equilibrium(payoffs):
    """The Nash equilibrium of a zero-sum meta-game, whose `payoffs` are (members, members).

    The linear program's variables are a weight for each member, and then the game's value. It maximises
    the value, which may not exceed the mixture's payoff against any one member.
    """
    members = len(payoffs)
    solution = linprog(
        c=[0] * members + [-1],
        A_ub=np.hstack([-payoffs.T, np.ones((members, 1))]),
        b_ub=np.zeros(members),
        A_eq=[[1] * members + [0]],  # the weights sum to 1
        b_eq=[1],
        bounds=[(0, 1)] * members + [(None, None)],
    )
    return solution.x[:-1].clip(0)


population = [agents.load("random", **LE_HER)]
payoffs = np.zeros((1, 1))  # the row's win rate against the column, less 0.5
gains = []
for iteration in range(6):
    weights = dict(zip(population, equilibrium(payoffs), strict=True))
    mixture = agents.load(agents.Mixture(weights), **LE_HER)
    exploitability = exact.exploit(mixture)  # exact, because a player moves only once in a game of Le Her
    gains.append(exploitability.gain)
    print(f"Iteration {iteration}: a best response gains {100 * exploitability.gain:.3f} percentage points")

    best_response = exploitability.reply
    results = [arena.evaluate(best_response, member, games=200_000, paired=True) for member in population]
    row = np.array([result.win_rate - 0.5 for result in results])
    payoffs = np.block([[payoffs, -row[:, None]], [row, 0]])
    population.append(best_response)

"""PSRO at Le Her: add the best reply to a population's mixture, and solve the game between its members."""

import numpy as np
from scipy.optimize import linprog

from trevite import agents, arena
from trevite.agents import exact

LE_HER = {"game": "stop", "players": 2, "rules": {"lives": 1, "ranks": 13, "ties": "first_loses"}}


def equilibrium(payoffs):
    """The weights that lose least to any one member."""
    count = len(payoffs)
    constraints = np.hstack([-payoffs.T, np.ones((count, 1))])
    limits = [(0, 1)] * count + [(None, None)]
    found = linprog([0] * count + [-1], constraints, np.zeros(count), [[1] * count + [0]], [1], limits)
    return found.x[:-1].clip(0)


population, payoffs, gains = [agents.load("random", **LE_HER)], np.zeros((1, 1)), []
for iteration in range(6):
    mixture = agents.load(agents.Mixture(dict(zip(population, equilibrium(payoffs), strict=True))), **LE_HER)
    best = exact.exploit(mixture)  # exact, because a player moves only once in a game of Le Her
    gains.append(best.gain)
    print(f"Iteration {iteration}: the mixture is exploitable by {100 * best.gain:.3f} points")

    results = [arena.evaluate(best.reply, member, games=200_000, paired=True) for member in population]
    row = np.array([result.win_rate - 0.5 for result in results])
    payoffs = np.block([[payoffs, -row[:, None]], [row, 0]])
    population.append(best.reply)

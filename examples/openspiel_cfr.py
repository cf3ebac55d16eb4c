"""OpenSpiel's CFR+ solves Le Her, and trevite judges the policy. Afterwards, the command does the same:

trevite exploit py:openspiel_cfr.py:Trained --game stop --players 2 \
    --rule lives=1 --rule ranks=13 --rule ties=first_loses
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.policy import TabularPolicy

from trevite import agents, envs
from trevite.agents import exact

LE_HER = {"lives": 1, "ranks": 13, "ties": "first_loses"}


class Trained(agents.Agent):
    """Plays the stored policy, averaged over the information states that are observed identically."""

    def probabilities(self, observations, masks):
        with np.load("le_her.npz") as stored:
            matches = (observations[:, None] == stored["observations"]).all(axis=2)  # (rows, states)
            return matches @ stored["probabilities"] / matches.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    game = envs.openspiel_game("stop", players=2, **LE_HER)
    solver = pyspiel.CFRPlusSolver(game)
    iterations = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    for _ in range(iterations):
        solver.evaluate_and_update_policy()

    policy = solver.average_policy()
    states = TabularPolicy(game).states
    probabilities = [[policy.action_probabilities(state)[action] for action in (0, 1)] for state in states]
    observations = np.array([state.observation_tensor() for state in states], np.float32)
    np.savez("le_her.npz", observations=observations, probabilities=probabilities)

    gain = exact.exploit(agents.load(Trained(), game="stop", players=2, rules=LE_HER)).gain
    print(f"A best response gains {100 * gain:.4f} percentage points of win rate")

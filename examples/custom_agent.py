"""An agent of your own, put through an evaluation. From this folder, the command does the same:

trevite eval py:custom_agent:SwapLowCards --game stop --players 4 --against random
"""

import numpy as np

from trevite import agents, arena
from trevite.envs.stop.observation import CARD


class SwapLowCards(agents.Agent):
    """Swaps an Asso, a 2 or a 3. Each call answers for thousands of tables at once."""

    def probabilities(self, observations, masks):
        swap = observations[:, CARD : CARD + 3].sum(axis=1)  # the rank held is one-hot, from 1
        return np.stack([1 - swap, swap], axis=1)


if __name__ == "__main__":
    result = arena.evaluate(SwapLowCards(), against="random", game="stop", players=4, games=20_000)
    low, high = result.ci95
    print(f"wins {result.win_rate:.3f}, 95% interval {low:.3f} to {high:.3f}; fair share {result.fair_share}")

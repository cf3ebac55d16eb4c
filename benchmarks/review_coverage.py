"""How often a review's interval covers the true win rate, and its width beside that of `eval`.

python benchmarks/review_coverage.py [GAME [PLAYERS]]

The samples are runs of consecutive games from one long review, whose own mean stands for the truth.
"""

import sys

import numpy as np

from trevite import agents
from trevite.agents import exact
from trevite.arena.reviews.games import Games
from trevite.arena.stats.intervals import wilson_interval, win_rate_from_regrets

SAMPLES, GAMES = 400, 1_000_000


class Slips(agents.Agent):
    """Plays as `best`, but for one move in a hundred, which is another legal one."""

    name = "best reply that slips"

    def __init__(self, best):
        self.best = best

    def probabilities(self, observations, masks):
        best = self.best.probabilities(observations, masks)
        others = masks * (best == 0)
        return 0.99 * best + 0.01 * others / others.sum(axis=1, keepdims=True)


def main(game="stop", players=3):
    expert = agents.load("expert", game, int(players))
    found = exact.exploit(expert)
    print("| agent | true win rate | covered, 50 games | 200 games | width at 200 | that of `eval` |")
    print("|---|---|---|---|---|---|")
    for agent in (
        *(agents.load(name, game, int(players)) for name in ("random", "casual")),
        expert,
        Slips(found.reply),
    ):
        sums = Games(found, agent, expert, found.spec, 0).play(GAMES).sums
        truth, covered = found.best_response_win_rate - sums.mean(), []
        for games in 50, 200:
            samples = sums[: SAMPLES * games].reshape(SAMPLES, games)
            ends = np.array(
                [win_rate_from_regrets(found.best_response_win_rate, each)[1] for each in samples]
            )
            covered.append(np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])))
        widths = np.diff(ends).mean(), np.diff(wilson_interval(truth, 200))[0]
        cells = f"{truth:.4f}", *(f"{each:.1%}" for each in covered), *(f"{each:.3f}" for each in widths)
        print("|", " | ".join([agent.name, *cells]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often a review's 95% interval covers the true win rate, and its width beside that of `eval`.

python benchmarks/review_coverage.py GAME PLAYERS [--reviews 200] [--samples N] [--agent NAME ...]

Each review has 200 games of its own, and the truth is the rate of plain play over many games. With
sampled values, only the actions that the win rate needs are valued. That is many times quicker than a whole
review, and the first interval is checked to be the one that `review` gives.
"""

import argparse
import time

import numpy as np

from trevite import agents, arena
from trevite.agents.search import Grader
from trevite.arena.reviews.advantages import summed_advantages, win_rate_from_advantages
from trevite.arena.reviews.games import Games
from trevite.arena.stats.intervals import wilson_interval

GAMES = 200


class Slips(agents.Agent):
    """Plays as `expert`, but for one move in 50, which is another legal one."""

    name = "slips"
    slots_read = 0
    thread_safe = True

    def __init__(self, expert):
        self.expert = expert

    def probabilities(self, observations, masks):
        usual = self.expert.probabilities(observations, masks)
        others = masks * (usual == 0)
        return 0.98 * usual + 0.02 * others / others.sum(axis=1, keepdims=True)


def intervals(agent, expert, reviews, samples):
    """That of each review, as an array (reviews, 2)."""
    first = arena.review(agent, expert, games=GAMES, samples=samples)
    if first.exact:
        return np.array([arena.review(agent, expert, games=GAMES, seed=seed).ci95 for seed in range(reviews)])
    played = Games(agent, expert, first.spec, 0)
    played.play(range(reviews * GAMES))
    sums = summed_advantages(played, Grader(expert, first.spec, samples=first.samples, exact=False))
    ends = np.array([win_rate_from_advantages(first.spec, run)[1] for run in sums.reshape(reviews, GAMES)])
    np.testing.assert_allclose(ends[0], first.ci95, atol=1e-9)
    return ends


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("players", type=int)
    parser.add_argument("--reviews", type=int, default=200)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--plain-games", type=int, default=200_000)
    parser.add_argument("--agent", nargs="*", default=["casual", "random", "slips"])
    options = parser.parse_args()
    expert = agents.load("expert", options.game, options.players)
    print("| table | agent | plain play | covered | width | that of `eval` | CPU s |")
    print("|---|---|---|---|---|---|---|")
    for name in options.agent:
        start = time.process_time()
        agent = Slips(expert) if name == "slips" else agents.load(name, options.game, options.players)
        truth = arena.evaluate(agent, expert, games=options.plain_games, seed=1).win_rate
        ends = intervals(agent, expert, options.reviews, options.samples)
        covered = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
        figures = f"{truth:.4f} | {covered:.1%} | {np.diff(ends).mean():.4f}"
        plain_width = np.diff(wilson_interval(truth, GAMES))[0]
        seconds = time.process_time() - start
        print(f"| {expert.spec} | {name} | {figures} | {plain_width:.4f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""A search player: before each move, it plays hundreds of games to the end from what it can see.

It plays any game. From this folder: trevite eval py:rollout_search:Rollouts --game stop --games 100
"""

import numpy as np

from trevite import agents, arena, envs


class Rollouts(agents.Player):
    """Tries each legal move in `copies` guesses at the hidden cards, and lets `casual` play on for all."""

    copies = 500

    def choose(self, view, events):
        guesses = envs.Batch.from_views([view], self.copies, seed=self.rng.integers(2**63))
        casual = agents.load("casual", view["game"], self.spec.players, view["rules"])
        return max(view["legal"], key=lambda move: self.payoff(guesses.copy(), move, casual))

    def payoff(self, batch, move, policy):
        """The mean payoff of `move`. Each move meets the same guesses, which makes the comparison sharper."""
        actions = self.sample_actions(batch, policy)
        actions[batch.seats == self.seat] = move
        batch.step(actions)
        total = batch.rewards[:, self.seat].sum()
        while not batch.finished:
            batch.step(self.sample_actions(batch, policy))
            total += batch.rewards[:, self.seat].sum()
        return total / batch.tables

    def sample_actions(self, batch, policy):
        """An action from `policy` for each seat that is to move, as (tables, movers)."""
        moving = batch.seats >= 0
        probabilities = policy.probabilities(batch.observations[moving], batch.masks[moving])
        cumulative = probabilities.cumsum(axis=1)
        uniform = self.rng.random((len(cumulative), 1))
        actions = np.zeros_like(batch.seats)
        actions[moving] = (cumulative[:, :-1] <= uniform).sum(axis=1)
        return actions


if __name__ == "__main__":
    table = {"game": "stop", "players": 3, "rules": {"lives": 1}}
    result = arena.evaluate(Rollouts, against="casual", games=1500, paired=True, **table)
    low, high = result.ci95
    print(f"wins {result.win_rate:.3f}, 95% interval {low:.3f} to {high:.3f}, against a fair 1/3")

"""A house rule for Stop: losing with an Asso costs two lives.

Importing this file registers the game. For the commands and their workers to know it too, name its module
in the entry-point group `trevite.games`: see docs/new-game.md.
"""

from trevite import arena, envs
from trevite.envs.engine import ASSO, rank


def asso_costs_two(table, seat):
    """Stop takes no more lives than a loser has, and none if they would put everyone out."""
    return 2 if rank(table.card[seat]) == ASSO else 1


stop_asso_v0 = envs.variant(
    "stop-v0", "stop_asso", summary="Stop, where losing with an Asso costs two lives.", penalty=asso_costs_two
)

if __name__ == "__main__":
    env = stop_asso_v0.env(players=3, render_mode="ansi")
    env.reset(seed=0, options={"dealer": 2, "deck": ["1D", "5C", "7S"]})
    for _ in range(3):
        env.step(0)  # all keep, and seat 0 shows the Asso
    print(env.render())

    result = arena.evaluate("expert", against="casual", game="stop_asso", players=4, games=20_000)
    low, high = result.ci95
    print(f"Stop's expert wins {result.win_rate:.3f}, 95% interval {low:.3f} to {high:.3f}")

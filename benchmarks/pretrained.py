"""The win rates of a shipped agent against `expert`, as the rows of the tables in docs/results.md."""

import argparse
import json

from trevite import arena
from trevite.envs.spec import Spec

# About how many moves a game takes.
MOVES = {
    "stop": lambda players, lives: 0.55 * lives * players**1.85,
    "giardino_fiorito": lambda players, lives: 3 * lives**1.3 * players**1.3,
    "manaccia": lambda players, _: 2500 * players * max(1, players / 8),
}


def main():
    """Print a row for each number of players, with a column for each set of rules."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=MOVES)
    parser.add_argument("players", type=int, nargs="+")
    parser.add_argument("--agent", default="pretrained")
    parser.add_argument(
        "--rules", type=json.loads, nargs="+", default=[{}], help="a column for each, as JSON"
    )
    parser.add_argument("--moves", type=float, default=5e7, help="about how many to play for each figure")
    options = parser.parse_args()
    for players in options.players:
        cells = []
        for rules in options.rules:
            spec = Spec.of(options.game, players, rules)
            games = int(float(f"{options.moves / MOVES[options.game](players, rules.get('lives', 3)):.1g}"))
            table = {"game": options.game, "players": players, "rules": rules, "games": min(games, 2_000_000)}
            result = arena.evaluate(options.agent, **table, paired=not spec.game.simultaneous)
            points = [100 * (rate - spec.fair_share) for rate in (result.win_rate, *result.ci95)]
            cells.append(
                "{:+.{d}f} ({:+.{d}f} to {:+.{d}f})".format(*points, d=1 if spec.game.simultaneous else 3)
            )
        print(f"| {players} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

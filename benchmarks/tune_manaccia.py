"""Finds the threshold of Manaccia's expert, "slap once the glimpses sum past x", on whole games.

Every other seat plays a little under x, and the rest a little over. Where the two halves lose equally
often, a small change of x gains nothing among its copies. The loop calls the rules with no observations.

    python benchmarks/tune_manaccia.py --players 2 4 10 30
"""

import argparse
from typing import Any

import numba
import numpy as np

from trevite.envs.engine.table import Records
from trevite.envs.manaccia import rules
from trevite.envs.spec import Spec

NUDGE = 0.1
CANDIDATES = np.linspace(1.0, 2.2, 7)


@numba.njit
def play_out(records: Records, thresholds: Any) -> tuple[int, int]:
    """The loser of a dealt game, and its steps."""
    table, actions, steps = records[0], np.zeros(len(thresholds), np.int64), 0
    while not table.over:
        for seat in range(table.players):
            actions[seat] = table.evidence[seat] > thresholds[seat]
        rules.step(table, actions)
        steps += 1
    return table.after[0], steps


def play(thresholds: Any, games: int, seed: int) -> tuple[Any, Any]:
    """The loser and the steps of each game, with one threshold for each seat."""
    spec, results = Spec.of("manaccia", len(thresholds)), []
    for game in range(games):
        records = spec.blank(room=spec.game.most_players)
        spec.kernels.prepare(records, np.uint64(seed), game)
        spec.kernels.begin(records)
        results.append(play_out(records, thresholds))
    losers, steps = np.array(results).T
    return losers, steps


def losses_of_the_slower(x: float, players: int, games: int, seed: int) -> float:
    """How often the loser is in the half that plays just over `x`. `players` is even."""
    losers, _ = play(x + NUDGE * np.resize([-1.0, 1.0], players), games, seed)
    return float(np.mean(losers % 2))


def tune(players: int, games: int, seed: int) -> float:
    """Bracket the crossing among `CANDIDATES`, then fit a line through five points about it."""

    def measure(points: Any, first_seed: int) -> Any:
        return np.array(
            [losses_of_the_slower(x, players, games, first_seed + k) for k, x in enumerate(points)]
        )

    rough = CANDIDATES[np.abs(measure(CANDIDATES, seed) - 0.5).argmin()]
    near = rough + np.linspace(-0.2, 0.2, 5)
    slope, intercept = np.polyfit(near, measure(near, seed + len(CANDIDATES)), 1)
    return float((0.5 - intercept) / slope)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--players", type=int, nargs="+", default=[2, 4, 6, 10, 16, 30, 64], help="even sizes"
    )
    parser.add_argument("--seats", type=int, default=4000, help="games times players, for each x tried")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if any(players % 2 or not 2 <= players <= min(64, options.seats) for players in options.players):
        parser.error("table sizes must be even, from 2 to 64, and no more than --seats")
    print("players      x  steps a game")
    for players in options.players:
        games = options.seats // players
        x = tune(players, games, options.seed)
        _, steps = play(np.full(players, x), games, options.seed)
        print(f"{players:7}  {x:5.2f}  {steps.mean():12,.0f}", flush=True)


if __name__ == "__main__":
    main()

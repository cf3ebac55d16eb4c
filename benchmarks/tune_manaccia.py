"""Finds the threshold of Manaccia's expert, "slap once the glimpses sum past x", on whole games.

Every other seat plays a little under x, and the rest a little over. Where the two halves lose equally
often, a small change of x gains nothing among its copies. The loop calls the rules with no observations.

    python benchmarks/tune_manaccia.py --players 2 4 10 30
"""

import argparse
from typing import Any

import numba
import numpy as np

from trevite.common.types import Records
from trevite.envs.manaccia import rules
from trevite.envs.spec import Spec

NUDGE = 0.1
CANDIDATES = np.linspace(1.0, 2.2, 7)


@numba.njit
def play_out(records: Records, thresholds: Any) -> tuple[int, int]:
    """The loser of a dealt game, and its steps."""
    table = records[0]
    actions = np.zeros(len(thresholds), np.int64)
    steps = 0
    while not table.over:
        for seat in range(table.players):
            actions[seat] = table.evidence[seat] > thresholds[seat]
        rules.step(table, actions)
        steps += 1
    return table.after[0], steps


def play(thresholds: Any, games: int, seed: int) -> tuple[Any, Any]:
    """The loser and the steps of each game, with one threshold for each seat."""
    spec = Spec.of("manaccia", len(thresholds))
    results = []
    for game in range(games):
        records = spec.blank(seats=spec.game.most_players)
        spec.kernels.prepare(records, np.uint64(seed), game)
        spec.kernels.begin(records)
        results.append(play_out(records, thresholds))
    losers, steps = np.array(results).T
    return losers, steps


def losses_of_the_slower(x: float, players: int, games: int, seed: int) -> float:
    """How often the loser is in the half that plays just over `x`. `players` is even."""
    losers, _ = play(x + NUDGE * np.resize([-1.0, 1.0], players), games, seed)
    return float(np.mean(losers % 2))


def tune(players: int, games: int, seed: int) -> tuple[float, float]:
    """The crossing, and its 95% margin. Haste costs more than delay, so a straight line would overshoot."""
    losses = [losses_of_the_slower(x, players, games, seed + k) for k, x in enumerate(CANDIDATES)]
    near = CANDIDATES[np.abs(np.array(losses) - 0.5).argmin()]
    around = np.linspace(-0.3, 0.3, 5)
    seeds = seed + len(CANDIDATES) + np.arange(len(around))
    losses = [
        losses_of_the_slower(near + x, players, 5 * games, k) for x, k in zip(around, seeds, strict=True)
    ]
    curve, spread = np.polyfit(around, np.array(losses) - 0.5, 2, cov="unscaled")
    root = min(np.roots(curve).real, key=abs)
    powers = root ** np.array([2, 1, 0])
    error = np.sqrt(powers @ spread @ powers * 0.25 / (5 * games)) / abs(np.polyval(np.polyder(curve), root))
    return near + root, 1.96 * error


def main() -> None:
    """Print the tuned threshold for each number of players."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--players", type=int, nargs="+", default=[2, 4, 10, 30], help="even sizes")
    parser.add_argument(
        "--seats", type=int, default=4000, help="games times players, for each x of the rough pass"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if any(players % 2 or not 2 <= players <= min(64, options.seats) for players in options.players):
        parser.error("table sizes must be even, from 2 to 64, and no more than --seats")
    print("players      x  margin  steps a game")
    for players in options.players:
        games = options.seats // players
        x, margin = tune(players, games, options.seed)
        _, steps = play(np.full(players, x), games, options.seed)
        print(f"{players:7}  {x:5.2f}  {margin:6.2f}  {steps.mean():12,.0f}", flush=True)


if __name__ == "__main__":
    main()

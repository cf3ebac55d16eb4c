"""Whether sampled action values agree with exact ones, within their errors.

python benchmarks/search_agreement.py [SAMPLES]

The other seats play `solved`, which is a best response to itself. So its exact values are those of playing as
it does from then on, which is what the sampled ones are. A random player leads to the positions, so many are
ones that `solved` never leads to. Each position is valued twice: from its view, and from the true deal.
"""

import sys

import numpy as np

from trevite import agents, envs
from trevite.agents import search
from trevite.envs.engine import ASSO, rank
from trevite.envs.giardino_fiorito.rules import highest_stake
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.envs.stop import rules

POSITIONS = 60
TABLES = [
    ("stop", 3, 3),
    ("stop", 4, 2),
    ("giardino_fiorito", 3, 2),
    ("giardino_fiorito", 4, 1),
    ("stop_asso", 3, 2),
    ("stop_no_kings", 3, 2),
    ("giardino_timid", 3, 2),
]


def asso_costs_two(table, seat):
    return 2 if rank(table.card[seat]) == ASSO else 1


def kings_stop_nobody(table, seat):
    king = table.king
    table.king = 0
    rules.swap_with_neighbour(table, seat)
    table.king = king
    return seat


def stakes_up_to_two(table, seat):
    return min(2, highest_stake(table, seat))


def decisions(spec):
    """A live table at one decision of each of some random games."""
    rng = np.random.default_rng(0)
    game = 0
    while True:
        live = LiveTable(spec).reset(0, game=game)
        game += 1
        for _ in range(rng.integers(12)):
            if not live.over:
                live.actions[0] = rng.choice(live.view(live.turn)["legal"])
                live.step()
        if not live.over:
            yield live


def deviations(sampled, exact):
    """In standard errors, for each difference from the best action; and the largest gap of a value."""
    best = sampled.best_action
    z_scores = [
        (sampled.regret(action) - (exact.action_values[best] - value)) / max(sampled.errors[action], 1e-7)
        for action, value in enumerate(exact.action_values)
        if value is not None and action != best
    ]
    return z_scores, abs(sampled.action_values[best] - exact.action_values[best])


def main(samples=10_000, *chosen):
    envs.variant("stop", "stop_asso", penalty=asso_costs_two)
    envs.variant("stop", "stop_no_kings", swap_with_neighbour=kings_stop_nobody)
    envs.variant("giardino_fiorito", "giardino_timid", highest_stake=stakes_up_to_two)
    print("| table | start | differences | within 2 errors | largest, in errors | largest gap of a value |")
    print("|---|---|---|---|---|---|")
    for game, players, lives in [TABLES[int(number)] for number in chosen] or TABLES:
        spec = Spec.of(game, players, {"lives": lives})
        solved = agents.load("solved", game, players, {"lives": lives})
        exact = search.Grader(solved, spec, exact=True, player=solved)
        sampler = search.Grader(solved, spec, exact=False, samples=int(samples))
        results = {"view": [], "true deal": []}
        for live, _ in zip(decisions(spec), range(POSITIONS), strict=False):
            truth = exact.of_table(live)
            results["view"].append(deviations(sampler.of_views([live.view(live.turn)])[0], truth))
            results["true deal"].append(deviations(sampler.of_table(live), truth))
        for start, pairs in results.items():
            z_scores = np.abs([z for position, _ in pairs for z in position])
            cells = len(z_scores), f"{np.mean(z_scores < 2):.0%}", f"{z_scores.max():.1f}"
            print("|", spec, "|", start, "|", *(f"{cell} |" for cell in cells), end=" ")
            print(f"{max(gap for _, gap in pairs):.4f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

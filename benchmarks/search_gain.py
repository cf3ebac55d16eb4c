"""How much of the exact best response's gain against `expert` the search gets, at four players.

python benchmarks/search_gain.py [GAMES]

Where a table has exact action values, the search is graded by them. Otherwise its advantages are summed.
"""

import sys

from trevite import agents, arena
from trevite.agents import exact


def main(games=6000):
    print("| table | exact gain | the search's, with its 95% interval | share |")
    print("|---|---|---|---|")
    for game in "stop", "giardino_fiorito":
        expert = agents.load("expert", game, 4)
        best = exact.exploit(expert).gain
        if exact.why_no_values(expert, expert.spec) is None:
            result = arena.review("search", expert, games=int(games), exact=True)
        else:
            result = arena.exploit_by_search(expert, games=int(games)).result
        gain, low, high = (100 * (rate - 1 / 4) for rate in (result.win_rate, *result.ci95))
        figures = f"{100 * best:.3f} | {gain:.3f} ({low:.3f} to {high:.3f}) | {gain / best:.0f}%"
        print(f"| {expert.spec} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

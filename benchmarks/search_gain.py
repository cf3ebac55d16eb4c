"""How much of the exact best response's gain against `expert` the search gets, at four players.

It takes about six CPU-minutes. The search's gain is measured by its summed advantages.
"""

from trevite import agents, arena
from trevite.agents import exact

GAMES = {"stop": 150_000, "giardino_fiorito": 25_000}


def main():
    print("| table | exact gain | the search's, with its 95% interval | share |")
    print("|---|---|---|---|")
    for game, games in GAMES.items():
        expert = agents.load("expert", game, 4)
        best = 100 * exact.exploit(expert).gain
        bound = arena.exploit_by_search(expert, games=games)
        rates = bound.candidates["search"], *bound.candidate_intervals["search"]
        gain, low, high = (100 * (rate - expert.spec.fair_share) for rate in rates)
        figures = f"{best:.3f} | {gain:.3f} ({low:.3f} to {high:.3f})"
        shares = f"{gain / best:.2f} ({low / best:.2f} to {high / best:.2f})"
        print(f"| {expert.spec} | {figures} | {shares} |", flush=True)


if __name__ == "__main__":
    main()

"""An exact best response at Le Her, here and in OpenSpiel, in CPU seconds: `python benchmarks/openspiel.py`.

The bridged game runs through Python, so OpenSpiel's C++ best response is also timed on its own Leduc poker.
All respond to uniform play, in both seats. Nodes are those of OpenSpiel's tree, which ours holds in fewer.
"""

import statistics
import time
from unittest import mock

import pyspiel

from trevite import agents, envs
from trevite.agents import exact
from trevite.agents.exact.building import tables
from trevite.agents.exact.cache import CacheFile
from trevite.agents.exact.responses import exploit_seated

LE_HER = {"lives": 1, "ranks": 13, "ties": "first_loses"}
ROUNDS = 5


def nodes(state):
    return 1 + sum(nodes(state.child(action)) for action in state.legal_actions())


def in_openspiel(game):
    uniform = pyspiel.UniformRandomPolicy(game)
    return lambda: pyspiel.exploitability(game, uniform)


def from_scratch(agent):
    """By the general method, with the graph built and checked again, and no stored one read or written."""
    tables.graph_of.forget()
    with mock.patch.multiple(CacheFile, read=lambda *_: None, write=lambda *_: None):
        return 2 * exploit_seated(agent, agent.spec, tables.graph_of(agent.spec)).gain


def seconds(work):
    calls = 0
    start = time.process_time()
    while (spent := time.process_time() - start) < 0.2 or not calls:
        work()
        calls += 1
    return spent / calls


def main():
    """Time the four best responses in rotation, and print their table."""
    le_her = envs.openspiel_game("stop", 2, **LE_HER)
    leduc = pyspiel.load_game("leduc_poker")
    agent = agents.load("random", game="stop", players=2, rules=LE_HER)
    trials = {
        "trevite, Le Her": (le_her, lambda: 2 * exact.exploit(agent).gain),
        "trevite, Le Her, building and checking its graph each time": (le_her, lambda: from_scratch(agent)),
        "OpenSpiel, Le Her through Python": (le_her, in_openspiel(le_her)),
        "OpenSpiel, its own Leduc poker": (leduc, in_openspiel(leduc)),
    }
    sizes = {str(game): nodes(game.new_initial_state()) for game in (le_her, leduc)}
    exploitabilities = {name: work() for name, (_, work) in trials.items()}
    rounds = [[seconds(work) for _, work in trials.values()] for _ in range(ROUNDS)]
    print("| best response | exploitability | nodes | ms | nodes a second |\n|---|---|---|---|---|")
    for (name, (game, _)), times in zip(trials.items(), zip(*rounds, strict=True), strict=True):
        size = sizes[str(game)]
        spent = statistics.median(times)
        speed = f"{1000 * spent:,.1f} | {size / spent:,.0f}"
        print(f"| {name} | {exploitabilities[name]:.9f} | {size:,} | {speed} |")
    for ours, name in enumerate([*trials][:2]):
        low, middle, high = statistics.quantiles(
            [times[2] / times[ours] for times in rounds], method="inclusive"
        )
        print(f"{name}: {middle:,.0f} times as fast as OpenSpiel there (quartiles {low:,.0f} to {high:,.0f})")


if __name__ == "__main__":
    main()

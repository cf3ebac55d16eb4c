"""Exact ground truth at small tables: the best response to any agent, action values, and equilibria.

A game of Stop lasts many rounds and can go on for ever, so it is not held as one tree. It is split at *public
states*, positions at which nobody knows more than anyone else, such as each shuffle. From each public state a
finite *subgame* with hidden cards runs to the next ones. The game is then a stochastic game whose stages are
small extensive-form games. It is solved backward, and a subgame's payoffs are the values of those after it.
Unlike the public states of DeepStack or ReBeL, these carry no beliefs: each is the root of a proper subgame.

Read the modules in this order:

- `graph.py`: the subgames in sequence form, with their information sets, leaves and exits.
- `counterfactual.py`: realisation plans, counterfactual reach and counterfactual values in one subgame.
- `best_response.py`: value iteration over the graph, which gives a best response and its action values.
- `equilibrium.py`: backward induction that solves each subgame, by `sequence_form.py` (a linear programme,
  for two players) or `cfr.py` (predictive CFR+, for more).
- `building/`: how the graph is found by running the game's own rules, and when a table is refused.
- `checking.py`: the test against real play that a graph must pass before it is used or stored.
- `by_hand/`: solvers written for one game each, which need no graph. `methods.py` chooses between the two.
- `exploitability.py`, `responses.py` and `solutions.py`: the functions that users call, and their results.
"""

from trevite.agents.exact.exploitability import exploit, why_no_values, why_not_exploitable
from trevite.agents.exact.methods import can_exploit, can_solve, is_cheap, prepare
from trevite.agents.exact.responses import Exploitability
from trevite.agents.exact.solutions import Solution, solve, solved_agent

__all__ = [
    "Exploitability",
    "Solution",
    "can_exploit",
    "can_solve",
    "exploit",
    "is_cheap",
    "prepare",
    "solve",
    "solved_agent",
    "why_no_values",
    "why_not_exploitable",
]

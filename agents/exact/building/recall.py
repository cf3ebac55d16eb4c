"""Whether a game's observation holds all that its player knows and that matters.

An agent acts on its observation alone, so a best response must be a function of the observation too. That
loses nothing if each action has the same value in all the information sets that share an observation.
"""

import numpy as np

from trevite.agents.exact.best_response import best_response
from trevite.agents.exact.graph import SubgameGraph
from trevite.common.types import Doubles
from trevite.envs.engine.chance import keyed
from trevite.envs.spec import Spec

TOLERANCE = 1e-10  # a smaller difference between two values is rounding


def observations_suffice(graph: SubgameGraph, spec: Spec) -> bool:
    """Whether information sets that share a row have the same action values, whatever the others play.

    The values are rational functions of the others' probabilities. If they agree for an arbitrary policy,
    then they agree for all.
    """
    if len(graph.rows) == len(graph.keys):
        return True
    infosets = np.arange(len(graph.rows), dtype=np.uint32)
    row_for_each = graph._replace(rows=infosets, masks=graph.masks[graph.rows])
    by_infoset = best_response(row_for_each, _arbitrary_policy(graph)[graph.rows], spec).action_values
    by_row = np.empty(graph.masks.shape)
    by_row[graph.rows] = by_infoset
    differences = np.abs(by_infoset - by_row[graph.rows])
    has_choice = row_for_each.masks.sum(axis=1) > 1
    return not (differences[has_choice] > TOLERANCE).any()


def rate_against_arbitrary_policy(graph: SubgameGraph, spec: Spec) -> float:
    """What a player wins who tells all the graph's information sets apart, to compare two graphs."""
    return float(best_response(graph, _arbitrary_policy(graph), spec).win_by_position.mean())


def _arbitrary_policy(graph: SubgameGraph) -> Doubles:
    """Probabilities without a pattern, which depend on the observation alone: (rows, actions)."""
    random_bits = keyed(graph.keys[:, None], np.arange(graph.masks.shape[1]))
    weights = (0.1 + random_bits / 2.0**64) * graph.masks
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

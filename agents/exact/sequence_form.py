"""The sequence-form linear programme (Koller, Megiddo and von Stengel, 1996), for two-player subgames.

With x the realisation plan of player 0, and q a value for the root and for each information set of player 1:

    maximise q[root]   subject to   F' q <= A x,   E x = e,   x >= 0

A holds player 0's expected payoffs, by sequence of player 1 and of player 0. E and F are the two players'
flow constraints. Player 1's realisation plan is the dual solution.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from trevite.agents.exact.best_response import TIE
from trevite.agents.exact.subgame import Subgame, normalised
from trevite.common.types import Doubles, Integers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PAYOFF_SCALE = 1e4  # HiGHS's tolerances are absolute, and the chance of one deal is small


def solve_by_lp(subgame: Subgame) -> Doubles:
    """A minimax policy for both players: (infosets, actions)."""
    from scipy import sparse
    from scipy.optimize import linprog

    sequences_0, flow_0 = _flow_constraints(subgame, player=0)
    sequences_1, flow_1 = _flow_constraints(subgame, player=1)
    payoffs = _payoff_matrix(subgame)[sequences_1][:, sequences_0]

    # The variables are x and then q.
    x_size = len(sequences_0)
    q_size = flow_1.shape[0]
    objective = np.zeros(x_size + q_size)
    objective[x_size] = -1
    root_has_probability_one = np.zeros(flow_0.shape[0])
    root_has_probability_one[0] = 1
    responses: Any = sparse.hstack([-payoffs, flow_1.T])
    flows: Any = sparse.hstack([flow_0, sparse.csr_array((flow_0.shape[0], q_size))])
    result = linprog(
        objective,
        A_ub=responses,
        b_ub=np.zeros(len(sequences_1)),
        A_eq=flows,
        b_eq=root_has_probability_one,
        bounds=[(0, None)] * x_size + [(None, None)] * q_size,
        method="highs-ds",
    )
    if result.x is None:
        raise RuntimeError(f"HiGHS could not solve a subgame: {result.message}")

    plans = np.zeros(subgame.players + subgame.legal.size)
    plans[sequences_0] = result.x[:x_size]
    plans[sequences_1] = -result.ineqlin.marginals
    policy = normalised(subgame.by_infoset(plans.clip(0)), subgame.uniform)
    return _answering_mistakes(subgame, policy)


def _flow_constraints(subgame: Subgame, player: int) -> tuple[Integers, "csr_array[np.float64]"]:
    """The player's legal sequences, and the matrix that makes a vector over them a realisation plan.

    Its first row picks the empty sequence. Each further row is for one of the player's information sets, and
    says that the actions there add up to the parent sequence.
    """
    from scipy import sparse

    players = subgame.players
    parents = subgame.tree.parents.astype(np.int64)
    infosets, actions = subgame.legal.shape
    sequence_owners = list(range(players))
    for parent in parents.tolist():
        sequence_owners += [sequence_owners[parent]] * actions
    is_players = np.array(sequence_owners) == player
    is_legal = np.append(np.ones(players, bool), subgame.legal)

    # First for all players together: a row for each empty sequence, and then one for each information set.
    infoset_rows = players + np.arange(infosets)
    rows = np.concatenate([np.arange(players), infoset_rows.repeat(actions), infoset_rows])
    columns = np.concatenate([np.arange(len(is_players)), parents])
    entries = np.concatenate([np.ones(len(is_players)), -np.ones(infosets)])
    flow = sparse.csr_array((entries, (rows, columns)), (players + infosets, len(is_players)))

    sequences = np.flatnonzero(is_players & is_legal)
    players_rows = np.flatnonzero(np.append(is_players[:players], is_players[players::actions]))
    return sequences, flow[players_rows][:, sequences]


def _payoff_matrix(subgame: Subgame) -> "csr_array[np.float64]":
    """Player 0's payoff times chance's probability, by the sequences of player 1 and of player 0."""
    from scipy import sparse

    tree = subgame.tree
    sequences = subgame.players + subgame.legal.size
    entries = PAYOFF_SCALE * tree.leaf_probabilities * subgame.payoffs[tree.leaf_exits, 0]
    rows = tree.leaf_sequences[:, 1].astype(np.int64)
    columns = tree.leaf_sequences[:, 0].astype(np.int64)
    return sparse.csr_array((entries, (rows, columns)), (sequences, sequences))


def _answering_mistakes(subgame: Subgame, policy: Doubles) -> Doubles:
    """`policy` with the best action wherever it is free to choose, unless that makes it exploitable.

    The programme leaves the choice open where play never comes, and where all actions have the same value.
    """
    assessment = subgame.assess(policy)
    gain = assessment.gain
    is_reached = assessment.reach > 0

    trembling = subgame.assess(policy, trembling=True)
    action_values = trembling.best_counterfactual_values / trembling.counterfactual_reach.clip(1e-300)
    action_values[~subgame.legal] = -1
    is_best = action_values >= action_values.max(axis=1, keepdims=True) - TIE
    is_free = ~is_reached | (is_best == subgame.legal).all(axis=1)
    greedy = np.eye(policy.shape[1])[is_best.argmax(axis=1)]
    sensible = np.where(is_free[:, None], greedy, policy)
    return sensible if subgame.assess(sensible).gain <= gain + TIE else policy

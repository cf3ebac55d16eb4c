"""Equilibria of a forest, tree by tree: a linear programme for two players, and regret matching for more."""

import itertools
from typing import Any

import numpy as np

from trevite.agents.exact.forest import Forest
from trevite.agents.exact.trees import Numbers
from trevite.agents.exact.values import SOLVE, TIE, Work, at_rest, back_up, sweep, weigh, work_for
from trevite.common.compute.jit import constant, kernel
from trevite.common.progress import Count
from trevite.common.types import Doubles

# Every move is assumed this likely at least, so that the answers to mistakes are sensible too.
TREMBLE = 1e-9
LP_SCALE = 1e4  # HiGHS's tolerances are absolute, and the chance of one deal is small
# Regret matching stops once no place can gain more in the tree, or after so many iterations.
AT_THREE, AT_MORE = (1e-6, 20_000), (1e-5, 1_000)
CHECK_EVERY = 20
MAX_SWEEPS = 1000


def equilibrium(forest: Forest, wins: Doubles, count: Count) -> Doubles:
    """The probabilities for each row. `wins` become theirs, and `count` is told of each number of trees."""
    policy: Doubles = forest.masks / forest.masks.sum(axis=1, keepdims=True)
    if np.diff(forest.first_decision).max() <= 1:  # nobody knows more than anyone else
        sweep(forest, policy, wins, SOLVE, most_sweeps=MAX_SWEEPS)
        return policy
    works = work_for(forest), work_for(forest)
    matched: dict[tuple[int, bytes], Doubles] = {}
    for first, last in itertools.pairwise(forest.first_of_group.tolist()):
        trees = [_Tree(forest, number, works) for number in forest.order[first:last].tolist()]
        circles, moved = len(trees) > 1 or trees[0].number in trees[0].next_trees, 1.0
        for _ in range(MAX_SWEEPS):
            before, moved = moved, 0.0
            for tree in (tree for tree in trees if len(tree.next_trees)):
                # Payoffs that differ by less than regret matching resolves get the same strategy.
                key = tree.shape, tree.set_payoffs(wins).round(5).tobytes()
                if forest.staying[tree.number] == 2:
                    own = _minimax(tree)
                else:
                    own = matched[key] = matched[key] if key in matched else _match_regrets(tree)
                tree.write(own, policy)
                won, _ = tree.assess(own, own)
                moved = max(moved, np.abs(won - wins[tree.number, :-1]).max())
                wins[tree.number, :-1] = won
            if not circles or at_rest(before, moved):
                break
        count(len(trees))
    return policy


@kernel
def _assess(forest: Forest, tree: int, policies: Any, rows: Numbers, works: Any, places: Any) -> None:
    (others, own), (work, best) = policies, works
    weigh(forest, tree, others, rows, work, places)
    for sequence in range(len(places) + own.size):
        best.worth[sequence], best.mass[sequence] = work.worth[sequence], work.mass[sequence]
    back_up(forest, tree, own, rows, False, work, places)
    back_up(forest, tree, own, rows, True, best, places)


class _Tree:
    """One tree, whose strategies have a row for each decision."""

    def __init__(self, forest: Forest, number: int, works: tuple[Work, Work]) -> None:
        self.forest, self.number, self.shape = forest, number, int(forest.shapes[number])
        self.players, (self.work, self.best) = forest.players, works
        self.rows = forest.rows[slice(*forest.first_decision[number : number + 2])]
        self.parents = forest.parents[slice(*forest.first_parent[self.shape : self.shape + 2])]
        exits = slice(*forest.first_exit[number : number + 2])
        self.next_trees, self.onward = forest.next_trees[exits], forest.onward[exits]
        self.legal = forest.masks[self.rows] > 0
        self.uniform: Doubles = self.legal / self.legal.sum(axis=1, keepdims=True)
        self._each = np.arange(len(self.rows), dtype=np.int32)

    def set_payoffs(self, wins: Doubles) -> Doubles:
        payoffs = self.work.payoffs[: len(self.onward)] = wins[self.next_trees[:, None], self.onward]
        return payoffs

    def assess(self, others: Doubles, own: Doubles) -> tuple[Doubles, float]:
        """What each place wins with `own` against `others`, and the most that one could gain on that."""
        works, players = (self.work, self.best), self.players
        _assess(self.forest, self.number, (others, own), self._each, works, constant(players))
        won = self.work.worth[:players].copy()
        return won, float((self.best.worth[:players] - won).max())

    def by_decision(self, by_sequence: Doubles) -> Doubles:
        return by_sequence[self.players : self.players + self.legal.size].reshape(self.legal.shape)

    def trembling(self, policy: Doubles) -> Doubles:
        return np.asarray(policy.clip(TREMBLE, 1 - TREMBLE) * self.legal)

    def write(self, own: Doubles, policy: Doubles) -> None:
        """Decisions that are observed alike share a row, each by how often it comes."""
        self.assess(self.trembling(own), own)
        weights = self.work.plans[self.parents] * self.by_decision(self.work.mass).max(axis=1) + 1e-300
        policy[self.rows] = 0
        np.add.at(policy, self.rows, own * weights[:, None])
        policy[self.rows] = _shares(policy[self.rows], own)


def _shares(weights: Doubles, otherwise: Doubles) -> Doubles:
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(weights, totals, out=otherwise.copy(), where=totals > 0))


def _minimax(tree: _Tree) -> Doubles:
    """The sequence form (Koller, Megiddo and von Stengel, 1996). Place 1's strategy is the dual solution."""
    from scipy import sparse
    from scipy.optimize import linprog

    forest, players, (decisions, actions) = tree.forest, tree.players, tree.legal.shape
    size, owners = players + tree.legal.size, list(range(players))
    for parent in tree.parents.tolist():
        owners += [owners[parent]] * actions
    owner, real = np.array(owners), np.append(np.ones(players, bool), tree.legal)
    # A row for each place and then each decision: the moves made there add up to the sequence before.
    rows, moves = players + np.arange(decisions), np.arange(size)
    at = np.r_[:players, rows.repeat(actions), rows], np.r_[moves, tree.parents]
    flow = sparse.csr_array((np.r_[np.ones(size), -np.ones(decisions)], at), (players + decisions, size))
    row_owner = np.r_[owner[:players], owner[players::actions]]
    sequences = [np.flatnonzero(real & (owner == place)) for place in range(2)]
    first, second = (flow[np.flatnonzero(row_owner == place)][:, sequences[place]] for place in range(2))
    endings = slice(*forest.first_ending[tree.shape : tree.shape + 2])
    won = LP_SCALE * forest.chances[endings] * tree.work.payoffs[forest.exits[endings], 0]
    wins = sparse.csr_array((won, (forest.sequences[endings, 1], forest.sequences[endings, 0])), (size, size))
    count, values = len(sequences[0]), second.shape[0]
    answers: Any = sparse.hstack([-wins[sequences[1]][:, sequences[0]], second.T])
    adding_up: Any = sparse.hstack([first, sparse.csr_array((first.shape[0], values))])
    result = linprog(
        -np.eye(1, count + values, count)[0],
        A_ub=answers,
        b_ub=np.zeros(len(sequences[1])),
        A_eq=adding_up,
        b_eq=np.eye(1, first.shape[0])[0],
        bounds=[(0, None)] * count + [(None, None)] * values,
        method="highs-ds",
    )
    if result.x is None:
        raise RuntimeError(f"HiGHS could not solve a tree: {result.message}")
    plans = np.zeros(size)
    plans[sequences[0]], plans[sequences[1]] = result.x[:count], -result.ineqlin.marginals
    return _answering_mistakes(tree, _shares(tree.by_decision(plans.clip(0)), tree.uniform))


def _answering_mistakes(tree: _Tree, policy: Doubles) -> Doubles:
    """`policy` with the best move where it is free: in a tie, or where play never comes. If nobody gains."""
    gain = tree.assess(policy, policy)[1]
    reached = tree.work.plans[tree.parents] * tree.by_decision(tree.work.mass).max(axis=1) > 0
    tree.assess(tree.trembling(policy), policy)
    worth = tree.by_decision(tree.best.worth) / tree.by_decision(tree.best.mass).clip(1e-300) - ~tree.legal
    best = worth >= worth.max(axis=1, keepdims=True) - TIE
    free = ~reached | (best == tree.legal).all(axis=1)
    sensible = np.where(free[:, None], np.eye(policy.shape[1])[best.argmax(axis=1)], policy)
    return sensible if tree.assess(sensible, sensible)[1] <= gain + TIE else policy


def _match_regrets(tree: _Tree) -> Doubles:
    """Predictive regret matching+. Returns the least exploitable of the iterates and of their averages."""
    enough, most_iterations = AT_THREE if tree.forest.staying[tree.number] == 3 else AT_MORE
    policy = best = tree.uniform
    regrets, average, least = np.zeros_like(policy), np.zeros_like(policy), np.inf
    for iteration in range(1, most_iterations + 1):
        candidates = [(tree.assess(tree.trembling(policy), policy)[1], policy)]
        worth = tree.by_decision(tree.work.worth)
        latest = (worth - (worth * policy).sum(axis=1, keepdims=True)) * tree.legal
        plans = tree.work.plans[tree.parents, None] * policy
        average += (plans - average) * min(1, 3 / (iteration + 1))  # weights grow as the square
        if iteration % CHECK_EVERY == 0:
            mean = _shares(average, policy)
            candidates.append((tree.assess(mean, mean)[1], mean))
        for gain, candidate in candidates:
            if gain < least:
                best, least = candidate, gain
        if least < enough:
            break
        regrets = np.maximum(regrets + latest, 0)
        policy = _shares(np.maximum(regrets + latest, 0), policy)
    return best

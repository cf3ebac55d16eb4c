"""What every tree and every move of a forest is worth."""

from typing import Any, NamedTuple

import numpy as np

from trevite.agents.exact.forest import Forest
from trevite.agents.exact.trees import Numbers
from trevite.common.compute.jit import constant, kernel, rule
from trevite.common.types import Doubles

SETTLED = 1e-14  # a value that depends on itself is iterated until it moves less than this
NOISE = 1e-12  # or until it moves less than this, and no less than before
MAX_SWEEPS = 10_000
TIE = 1e-13  # moves closer than this are equal, and the first is made, whatever the rounding
# What a sweep does at each decision: take the best move, or also make it everyone's.
REPLY, SOLVE = range(2)


class Work(NamedTuple):
    """Room for one tree."""

    payoffs: Doubles  # by exit and place
    plans: Doubles  # by sequence: the chance that its place makes all its moves
    worth: Doubles  # by sequence: what its place wins through it, if he makes them
    mass: Doubles  # by sequence: the chance that chance and the others let him


def work_for(forest: Forest) -> Work:
    sequences = forest.players + int(np.diff(forest.first_parent).max()) * forest.masks.shape[1]
    return Work(np.zeros((np.diff(forest.first_exit).max(), forest.players)), *np.zeros((3, sequences)))


def first_guess(forest: Forest, last_wins: bool) -> Doubles:
    """Wins by tree and place, with a last column for those who are out: those of a game that ends there."""
    shares = (np.arange(forest.players + 1) < forest.staying[:, None]) / forest.staying[:, None].clip(1)
    return np.asarray(shares if last_wins else 1 - shares)


def by_position(wins: Doubles) -> Doubles:
    """From the seat after the first dealer to the dealer."""
    players = wins.shape[1] - 1
    return np.asarray(wins[:players, :players].mean(axis=0))


@rule
def at_rest(before: float, moved: float) -> bool:
    return moved < SETTLED or before <= moved < NOISE


@rule
def weigh(forest: Forest, tree: int, policy: Doubles, rows: Numbers, work: Work, places: Any) -> None:
    """Add each ending to the sequences that lead to it, where everyone plays `policy[rows]`."""
    players, actions, shape = len(places), policy.shape[1], forest.shapes[tree]
    payoffs, plans, worth, mass = work
    for place in range(players):
        plans[place], worth[place], mass[place] = 1, 0, 0
    for decision in range(len(rows)):
        before = plans[forest.parents[forest.first_parent[shape] + decision]]
        for action in range(actions):
            sequence = np.uint64(players + decision * actions + action)
            plans[sequence], worth[sequence], mass[sequence] = before * policy[rows[decision], action], 0, 0
    for ending in range(np.uint64(forest.first_ending[shape]), np.uint64(forest.first_ending[shape + 1])):
        moves, exit = forest.sequences[ending], np.uint32(forest.exits[ending])
        for place in range(players):
            chance = forest.chances[ending]
            for other in range(players):
                if other != place:
                    chance *= plans[np.uint32(moves[other])]
            worth[np.uint32(moves[place])] += chance * payoffs[exit, place]
            mass[np.uint32(moves[place])] += chance


@rule
def back_up(
    forest: Forest, tree: int, own: Doubles, rows: Numbers, best: bool, work: Work, places: Any
) -> None:
    """Pass each decision's worth to its parent: that of the best move, or of the moves `own[rows]`."""
    players, actions = len(places), own.shape[1]
    for decision in range(len(rows) - 1, -1, -1):
        first, row = players + decision * actions, forest.rows[forest.first_decision[tree] + decision]
        worth, mass = -1.0 if best else 0.0, 0.0
        for action in range(actions):
            if forest.masks[row, action]:
                moved, mass = work.worth[first + action], work.mass[first + action]
                worth = max(worth, moved) if best else worth + moved * own[rows[decision], action]
        parent = forest.parents[forest.first_parent[forest.shapes[tree]] + decision]
        work.worth[parent] += worth
        work.mass[parent] += mass


@kernel
def _sweep(
    forest: Forest, trees: Numbers, how: Any, policy: Doubles, out: Any, work: Work, places: Any
) -> float:
    """Update the groups of trees that begin at `trees` in the order. Returns the largest move left."""
    (task, bonus, most_sweeps), (wins, values), players, left = how, out, len(places), 0.0
    for group in range(len(trees) - 1):
        first, last, moved = trees[group], trees[group + 1], 1.0
        for _ in range(most_sweeps):
            before, moved, circles = moved, 0.0, last - first > 1
            for tree in forest.order[first:last]:
                exits = forest.first_exit[tree + 1] - forest.first_exit[tree]
                rows = forest.rows[forest.first_decision[tree] : forest.first_decision[tree + 1]]
                for exit in range(exits):
                    at = np.uint64(forest.first_exit[tree] + exit)
                    circles |= forest.next_trees[at] == tree
                    for place in range(players):
                        work.payoffs[exit, place] = wins[
                            np.uint32(forest.next_trees[at]), forest.onward[at, place]
                        ]
                for again in range(1 + (task == SOLVE) if exits else 0):
                    weigh(forest, tree, policy, rows, work, places)
                    back_up(forest, tree, policy, rows, not again, work, places)
                    for decision in range(0 if again else len(rows)):
                        _note_values(forest, rows[decision], decision, task, policy, values, work, players)
                for place in range(players if exits else 0):
                    won = work.worth[place] + bonus * len(rows)
                    moved, wins[tree, place] = max(moved, abs(won - wins[tree, place])), won
            if not circles or at_rest(before, moved):
                moved = 0.0
                break
        left = max(left, moved)
    return left


@rule
def _note_values(
    forest: Forest,
    row: int,
    decision: int,
    task: int,
    policy: Doubles,
    values: Doubles,
    work: Work,
    players: int,
) -> None:
    best, most = 0, -1.0
    for action in range(values.shape[1]):
        sequence = players + decision * values.shape[1] + action
        values[row, action] = np.nan
        if forest.masks[row, action]:
            values[row, action] = work.worth[sequence] / max(work.mass[sequence], 1e-300)
            if values[row, action] > most + TIE:
                best, most = action, values[row, action]
    for action in range(values.shape[1] if task == SOLVE else 0):
        policy[row, action] = action == best


def sweep(
    forest: Forest,
    policy: Doubles,
    wins: Doubles,
    task: int,
    bonus: float = 0,
    most_sweeps: int = MAX_SWEEPS,
) -> tuple[Doubles, float]:
    """Bring `wins` to rest. Returns each move's value, and how far the values still moved.

    :param bonus: what each decision adds to the wins of all
    """
    values, work = np.empty(policy.shape), work_for(forest)
    how = task, float(bonus), most_sweeps
    left = _sweep(forest, forest.first_of_group, how, policy, (wins, values), work, constant(forest.players))
    return values, left

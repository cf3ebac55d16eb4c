"""A whole table as trees, held so that trees of one shape share their arrays."""

from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.exact.grower import Grower
from trevite.agents.exact.trees import Bytes, Numbers, TooLarge, Trees
from trevite.agents.lookup import Index, Keys, multipliers
from trevite.common.compute.jit import kernel
from trevite.common.progress import Count
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.engine.chance import scramble

MAX_BYTES = 500 << 20  # of a forest. Storing it, or working out its values, takes three times as much.


class Forest(NamedTuple):
    """The first trees are the game's beginnings. A `first_` array ends with one more entry: the total."""

    # By tree.
    shapes: Numbers
    staying: Bytes  # how many are in the game
    first_exit: Numbers
    first_decision: Numbers
    order: Numbers  # each after those that it leads to, but for those that lead back to it
    first_of_group: Numbers  # in `order`: runs of trees that all lead to one another
    # By exit.
    next_trees: Numbers
    onward: Bytes
    # By decision.
    rows: Numbers  # of its observation
    # By shape.
    first_ending: Numbers
    first_parent: Numbers
    parents: Numbers
    chances: Doubles
    exits: Numbers
    sequences: Numbers
    # By row.
    keys: Keys
    masks: Masks
    codes: NDArray[np.unsignedinteger[Any]]  # the observation, as places in `numbers`
    numbers: Floats

    @property
    def players(self) -> int:
        return int(self.onward.shape[1])


def grow_forest(grower: Grower, count: Count) -> Forest:
    """Every tree that a game can reach. `count` is told of each number of trees grown."""
    waiting = deque([grower.beginnings()])
    store = _Store(Index(waiting[0].keys))
    while waiting:
        roots = waiting.popleft()
        while waiting and len(roots.keys) < 1 << 14:
            roots = roots.join([roots, waiting.popleft()])
        store.keep(staying=(roots.places < grower.spec.players).sum(axis=1, dtype=np.uint8))
        for trees in grower.grow(roots):
            waiting.append(trees.exits.take(store.add(trees)))
            count(len(trees.ends))
            if store.size > MAX_BYTES:
                raise TooLarge
    return store.forest()


class _Store:
    def __init__(self, cuts: Index) -> None:
        self.cuts, self.shapes, self.rows, self.numbers = cuts, Index(), Index(), Index()
        self.parts: defaultdict[str, list[Any]] = defaultdict(list)
        self.size = 0

    def keep(self, **arrays: Any) -> None:
        for name, values in arrays.items():
            self.parts[name].append(values)
            self.size += values.nbytes

    def add(self, trees: Trees) -> Integers:
        """Returns the exits that lead to new cuts."""
        decisions, endings = trees.decisions, trees.endings
        counts = np.diff(trees.ends, axis=0, prepend=0)
        next_trees, new_cuts = self.cuts.add(trees.exits.keys)
        self.keep(first_decision=counts[:, 0].astype(np.int32), first_exit=counts[:, 1].astype(np.int32))
        self.keep(next_trees=next_trees, onward=trees.onward.copy())

        rows, new = self.rows.add(decisions.keys)
        observations = decisions.observations[new]
        codes, first = self.numbers.add(scramble(observations.view(np.uint32).ravel().astype(np.uint64)))
        codes = codes.astype(np.min_scalar_type(len(self.numbers))).reshape(observations.shape)
        self.keep(rows=rows, masks=decisions.masks[new], codes=codes, numbers=observations.ravel()[first])

        exits = endings.exits - (trees.ends[:, 1] - counts[:, 1]).astype(np.int32).repeat(counts[:, 2])
        keys = np.zeros(len(counts), np.uint64)
        _hash_shapes(
            trees.ends, decisions.parents, endings.chances.view(np.uint64), exits, endings.sequences, keys
        )
        shapes, new = self.shapes.add(keys)
        kept = new.repeat(counts[:, 2])
        self.keep(shapes=shapes, parents=decisions.parents[new.repeat(counts[:, 0])])
        self.keep(first_parent=counts[new, 0].astype(np.int32), first_ending=counts[new, 2].astype(np.int32))
        self.keep(chances=endings.chances[kept], exits=exits[kept], sequences=endings.sequences[kept])
        return np.flatnonzero(new_cuts)

    def forest(self) -> Forest:
        arrays = {name: np.concatenate(self.parts.pop(name)) for name in list(self.parts)}
        for name in arrays:
            if name.startswith("first_"):
                arrays[name] = np.append(0, arrays[name]).cumsum(dtype=np.int32)
        groups, finished, *work = np.zeros((7, len(arrays["shapes"])), np.int32)
        _group(arrays["first_exit"], arrays["next_trees"], groups, finished, tuple(work))
        order = finished[groups[finished].argsort(kind="stable")]
        first_of_group = np.bincount(groups).cumsum(dtype=np.int32)
        return Forest(**arrays, order=order, first_of_group=first_of_group, keys=self.rows.keys.copy())


WEIGHTS = multipliers(65)
ROUNDED_BITS = np.uint64(5)  # chances that differ in these alone were only added up in another order


@kernel
def _hash_shapes(
    ends: Integers, parents: Numbers, chances: Keys, exits: Numbers, moves: Any, keys: Keys
) -> None:
    decision = ending = 0
    for tree in range(len(ends)):
        key = np.uint64(ends[tree, 0] - decision)
        for each in range(decision, ends[tree, 0]):
            key = scramble(key + np.uint64(parents[each] + 1))
        for each in range(ending, ends[tree, 2]):
            word = ((chances[each] >> ROUNDED_BITS - np.uint64(1)) + np.uint64(1)) >> np.uint64(1)
            for place in range(moves.shape[1]):
                word += np.uint64(moves[each, place]) * WEIGHTS[place]
            key = scramble(key + word + np.uint64(exits[each]) * WEIGHTS[-1])
        keys[tree], decision, ending = key, ends[tree, 0], ends[tree, 2]


@kernel
def _group(first_exit: Numbers, next_trees: Numbers, groups: Numbers, finished: Numbers, work: Any) -> None:
    """Tarjan's strongly connected components, numbered from 1 and from the game's end backward."""
    met, lowest, exits_done, path, unplaced = work
    meetings = finishes = group = height = 0
    for root in range(len(groups)):
        depth, path[0] = -1 if met[root] else 0, root
        while depth >= 0:
            tree = path[depth]
            if not met[tree]:
                meetings, unplaced[height], height = meetings + 1, tree, height + 1
                met[tree] = lowest[tree] = meetings
            if first_exit[tree] + exits_done[tree] < first_exit[tree + 1]:
                other = next_trees[first_exit[tree] + exits_done[tree]]
                if not met[other]:
                    path[depth + 1], depth = other, depth + 1
                    continue
                if not groups[other]:
                    lowest[tree] = min(lowest[tree], lowest[other])
                exits_done[tree] += 1
                continue
            finished[finishes], finishes, depth = tree, finishes + 1, depth - 1
            if lowest[tree] == met[tree]:
                group += 1
                while not groups[tree]:
                    height -= 1
                    groups[unplaced[height]] = group

"""Builds every subgame that a game can reach, breadth first, and joins them into one `SubgameGraph`."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trevite.agents.exact.building.batches import Infosets, Leaves, PublicStates, SubgameBatch, Totals
from trevite.agents.exact.building.builder import SubgameBuilder
from trevite.agents.exact.building.ordering import backward_order
from trevite.agents.exact.graph import Indices, SubgameGraph
from trevite.agents.exact.refusals import TooLarge
from trevite.agents.lookup import Index, Keys, multipliers
from trevite.common.compute.jit import kernel
from trevite.common.compute.threads import ThreadPool
from trevite.common.progress import Count
from trevite.common.types import Integers
from trevite.envs.engine.chance import scramble
from trevite.envs.engine.layout import MAX_PLAYERS

MAX_BYTES = 500 << 20  # of a graph. Storing it, or working out its values, takes three times as much.
POSITIONS_A_PART = 1 << 18  # of the work that one thread takes at a time
PARTS_AT_ONCE = 8  # whose results are held in memory together

MULTIPLIERS = multipliers(MAX_PLAYERS + 1)
ROUNDED_BITS = np.uint64(5)  # probabilities that differ in these alone were only added up in another order


def reachable_subgames(
    new_builder: Callable[[], SubgameBuilder], subgame_positions: float, numbers: Index
) -> Iterator[tuple[PublicStates, SubgameBatch]]:
    """Each subgame once, with its root, in an order that does not depend on the number of threads.

    :param new_builder: is called once for each thread
    :param subgame_positions: about how many each has
    :param numbers: an empty index. By the time a batch is yielded, it has numbered all of that batch's exits
    """
    builders: defaultdict[int, SubgameBuilder] = defaultdict(new_builder)  # by thread
    roots_a_part = math.ceil(POSITIONS_A_PART / subgame_positions)
    waiting = deque([builders[0].initial_states()])
    numbers.add(waiting[0].keys)
    parts: list[PublicStates] = []

    def build_part(part: int, thread: int) -> list[SubgameBatch]:
        return list(builders[thread].build(parts[part]))

    with ThreadPool() as pool:
        while waiting:
            parts.clear()
            while waiting and len(parts) < PARTS_AT_ONCE:
                parts.append(_take_first(waiting, roots_a_part))
            for roots, batches in zip(parts, pool.run(build_part, len(parts)), strict=True):
                first = 0
                for batch in batches:
                    is_new = numbers.add(batch.exits.keys).is_new
                    if is_new.any():
                        waiting.append(batch.exits.take(is_new))
                    yield roots.take(slice(first, first + batch.subgames)), batch
                    first += batch.subgames


def _take_first(waiting: deque[PublicStates], count: int) -> PublicStates:
    """Remove up to `count` public states from the front of the queue."""
    taken = []
    while waiting and count:
        states = waiting.popleft()
        if len(states.keys) > count:
            waiting.appendleft(states.take(slice(count, None)))
        taken.append(states.take(slice(count)))
        count -= len(taken[-1].keys)
    return PublicStates.join(taken)


def build_graph(
    new_builder: Callable[[], SubgameBuilder], subgame_positions: float, count: Count
) -> SubgameGraph:
    """The graph of a whole table. `count` is told of each number of subgames built."""
    subgame_numbers = Index()
    assembler = _Assembler()
    for roots, batch in reachable_subgames(new_builder, subgame_positions, subgame_numbers):
        assembler.add(roots, batch, subgame_numbers.find(batch.exits.keys))
        count(batch.subgames)
        if assembler.bytes > MAX_BYTES:
            spec = new_builder().spec
            raise TooLarge(f"{spec} is too large: its trees take over {MAX_BYTES >> 20} MB")
    return assembler.graph()


class _Assembler:
    """Collects the pieces of the graph's arrays, and keeps each shape and each observation only once."""

    def __init__(self) -> None:
        self.bytes = 0
        self._pieces: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        self._shapes = Index()
        self._rows = Index()
        self._feature_values = Index()

    def add(self, roots: PublicStates, batch: SubgameBatch, next_subgames: NDArray[np.int32]) -> None:
        self._keep("players_left", roots.players_left())
        self._keep("exit_counts", batch.totals.exits.astype(np.uint32))
        self._keep("infoset_counts", batch.totals.infosets.astype(np.uint32))
        self._keep("next_subgames", next_subgames.view(np.uint32))
        self._keep("next_players", batch.next_players.copy())
        self._add_rows(batch.infosets)
        self._add_shapes(batch.totals, batch.infosets.parents, batch.leaves)

    def _add_rows(self, infosets: Infosets) -> None:
        rows, is_new_row = self._rows.add(infosets.keys)
        self._keep("rows", rows.view(np.uint32))
        self._keep("masks", infosets.masks[is_new_row])

        observations = infosets.observations[is_new_row]
        features = observations.ravel()
        codes, is_new_value = self._feature_values.add(scramble(features.view(np.uint32).astype(np.uint64)))
        code_type = np.min_scalar_type(len(self._feature_values))
        self._keep("feature_codes", codes.astype(code_type).reshape(observations.shape))
        self._keep("feature_values", features[is_new_value])

    def _add_shapes(self, totals: Totals, parents: Indices, leaves: Leaves) -> None:
        keys = np.empty(len(totals.leaves), np.uint64)
        probability_bits = leaves.probabilities.view(np.uint64)
        _hash_shapes(totals.infosets, totals.leaves, parents, leaves, probability_bits, keys)
        shapes, is_new = self._shapes.add(keys)
        self._keep("shapes", shapes.view(np.uint32))
        self._keep("parent_counts", totals.infosets[is_new].astype(np.uint32))
        self._keep("leaf_counts", totals.leaves[is_new].astype(np.uint32))
        self._keep("parents", parents[is_new.repeat(totals.infosets)])
        is_new_leaf = is_new.repeat(totals.leaves)
        self._keep("leaf_probabilities", leaves.probabilities[is_new_leaf])
        self._keep("leaf_exits", leaves.exits[is_new_leaf])
        self._keep("leaf_sequences", leaves.sequences[is_new_leaf])

    def _keep(self, name: str, piece: NDArray[Any]) -> None:
        self._pieces[name].append(piece)
        self.bytes += piece.nbytes

    def _joined(self, name: str) -> Any:
        return np.concatenate(self._pieces.pop(name))

    def _offsets(self, name: str) -> Indices:
        return np.asarray(np.append(0, self._joined(name)).cumsum(dtype=np.uint32))

    def graph(self) -> SubgameGraph:
        """Call it once: the pieces are freed as they are joined."""
        first_exit = self._offsets("exit_counts")
        next_subgames = self._joined("next_subgames")
        next_players = self._joined("next_players")
        ordering = backward_order(first_exit, next_subgames, initial_subgames=next_players.shape[1])
        return SubgameGraph(
            shapes=self._joined("shapes"),
            players_left=self._joined("players_left"),
            first_exit=first_exit,
            first_infoset=self._offsets("infoset_counts"),
            order=ordering.order,
            first_of_component=ordering.first_of_component,
            next_subgames=next_subgames,
            next_players=next_players,
            rows=self._joined("rows"),
            first_parent=self._offsets("parent_counts"),
            first_leaf=self._offsets("leaf_counts"),
            parents=self._joined("parents"),
            leaf_probabilities=self._joined("leaf_probabilities"),
            leaf_exits=self._joined("leaf_exits"),
            leaf_sequences=self._joined("leaf_sequences"),
            keys=self._rows.keys.copy(),
            masks=self._joined("masks"),
            feature_codes=self._joined("feature_codes"),
            feature_values=self._joined("feature_values"),
        )


@kernel
def _hash_shapes(
    infoset_counts: Integers,
    leaf_counts: Integers,
    parents: Indices,
    leaves: Leaves,
    probability_bits: Keys,
    keys: Keys,
) -> None:
    """Write into `keys` a hash of each subgame's parents and leaves."""
    one = np.uint64(1)
    first_infoset = 0
    first_leaf = 0
    for subgame in range(len(keys)):
        key = np.uint64(infoset_counts[subgame])
        for infoset in range(first_infoset, first_infoset + infoset_counts[subgame]):
            key = scramble(key + np.uint64(parents[infoset]) + one)
        for leaf in range(first_leaf, first_leaf + leaf_counts[subgame]):
            word = ((probability_bits[leaf] >> (ROUNDED_BITS - one)) + one) >> one  # to the nearest
            for player in range(leaves.sequences.shape[1]):
                word += np.uint64(leaves.sequences[leaf, player]) * MULTIPLIERS[player]
            key = scramble(key + word + np.uint64(leaves.exits[leaf]) * MULTIPLIERS[-1])
        keys[subgame] = key
        first_infoset += infoset_counts[subgame]
        first_leaf += leaf_counts[subgame]

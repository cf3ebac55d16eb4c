"""A game that moves by turns, as a tree of histories with a node for each draw, built as it is visited."""

import functools
import json
import random
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Self, cast

import numpy as np

from trevite.common.types import Floats, Json, Records
from trevite.envs.chance.scripted import BEGIN, ChanceNode, Stepper
from trevite.envs.engine.cards import NAMES
from trevite.envs.engine.sampling import SEAT_BITS
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.envs.views import write_view

NODES_KEPT = 1 << 17  # of all trees, so that a sweep over a small one runs the rules only once
TRIAL_GAMES, TRIAL_STEPS = 4096, 200
SWEEPS = 8
SAME_THROUGHOUT = {"game", "version", "rules", "seat"}  # keys of a view
SUIT = re.compile(r"(?<=\d)[DCSB]\b")


def suits_matter(spec: Spec) -> bool:
    """Whether any of some thousands of random games goes otherwise, or looks otherwise, in other suits."""
    twins, rng = [Tables([spec], TRIAL_GAMES, 0, shown=True) for _ in range(2)], np.random.default_rng(0)
    codes = np.tile(np.arange(64, dtype=np.uint8).reshape(16, 4), (TRIAL_GAMES, 1, 1))
    for tables, faces in zip(twins, (codes, rng.permuted(codes, axis=2)), strict=True):
        for game, face in enumerate(faces.reshape(TRIAL_GAMES, -1)):
            records = tables.records[game : game + 1]
            spec.kernels.prepare(records, np.uint64(0), game)
            records["deck"] = face[records["deck"]]
            spec.kernels.begin(records)
    for _ in range(TRIAL_STEPS):
        seen = [
            (*spec.gather(each.records, _movers(each)), each.records["over"], each.rewards) for each in twins
        ]
        if not all(map(np.array_equal, *seen, [True] * 4)):
            return True
        actions = rng.integers(len(spec.moves), size=(TRIAL_GAMES, 1))
        for tables in twins:
            tables.advance(actions, restart=False)
    return False


def _movers(tables: Tables) -> Any:
    return np.arange(tables.count) << SEAT_BITS | tables.records["turn"]


class Tree:
    """Where suits make no difference, a draw gives a rank. That makes Le Her's tree 60 times smaller."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.stepper = spec, Stepper(spec, journal=True)
        self.by_rank = not suits_matter(spec)
        self._blank = spec.blank(journal=True)
        self._kept_bytes = cast(Any, self._blank.dtype.fields)["noted"][1]  # all but the journal and the news
        self.root = _node(self, None, BEGIN, ())

    def packed(self, records: Records) -> bytes:
        return records.view(np.uint8)[: self._kept_bytes].tobytes()

    def unpacked(self, packed: bytes) -> Records:
        return np.frombuffer(bytearray(packed.ljust(self._blank.itemsize, b"\0")), self._blank.dtype)

    def text(self, told: Json) -> str:
        """With no suit where a draw gives a rank, since the suit that stands in would tell of other draws."""
        text = json.dumps(told, separators=(",", ":"))
        return SUIT.sub("", text) if self.by_rank else text


@functools.lru_cache(maxsize=32)
def tree_of(spec: Spec) -> Tree:
    return Tree(spec)


class Node:
    """The `action` played after the step `before`, and the `outcomes` so far. A node never changes.

    Once those see the step through, it has a `table`. Until then it has `chances`.
    """

    table: bytes

    def __init__(self, tree: Tree, before: "Node | None", action: int, outcomes: tuple[int, ...]) -> None:
        self.tree, self.before, self.action, self.outcomes = tree, before, action, outcomes
        self.chances: dict[int, float] = {}
        self._draws: dict[int, int] = {}  # the stepper's outcome for each of ours
        self._told: dict[int, str] = {}
        if before is None:
            result = tree.stepper.begin(outcomes)
        else:
            result = tree.stepper.play(tree.unpacked(before.table), action, outcomes)
        if isinstance(result, ChanceNode):
            ranked = result.of_cards and tree.by_rank
            for drawn, chance in zip(result.outcomes, result.probabilities, strict=True):
                outcome = drawn // 4 if ranked else drawn
                self.chances[outcome] = self.chances.get(outcome, 0) + chance
                self._draws.setdefault(outcome, drawn)
            self.of_cards = result.of_cards
            return
        records, record = result.records, result.records[0]
        self.table, self.turn, self.over = tree.packed(records), int(record["turn"]), bool(record["over"])
        self._entries = record["journal"][: record["noted"]].tobytes()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.tree.spec, [(step.action, step.outcomes) for step in self.steps()])

    def child(self, move: int) -> "Node":
        """After a legal action, or one of `chances`."""
        if self.chances:
            return _node(self.tree, self.before, self.action, (*self.outcomes, self._draws[move]))
        return _node(self.tree, self, move, ())

    def name(self, outcome: int) -> str:
        return NAMES[outcome] if self.of_cards and not self.tree.by_rank else str(outcome)

    def steps(self) -> list["Node"]:
        """From the first deal to this node."""
        steps = [self]
        while before := steps[-1].before:
            steps.append(before)
        return steps[::-1]

    @property
    def shown(self) -> "Node | None":
        """The last position: no player learns anything in the middle of a step."""
        return self.before if self.chances else self

    @functools.cached_property
    def legal(self) -> list[int]:
        legal: list[int] = self._look(self.turn)[1].nonzero()[0].tolist()
        return legal

    def observation(self, seat: int) -> Floats:
        return self._look(seat)[0]

    def _look(self, seat: int) -> tuple[Floats, Any]:
        spec = self.tree.spec
        observation, mask = np.empty(spec.size, np.float32), np.empty(len(spec.moves), np.int8)
        spec.observe_one(self.tree.unpacked(self.table), seat, observation, mask)
        return observation, mask

    def view(self, seat: int) -> Json:
        return write_view(self.tree.spec, self.tree.unpacked(self.table), seat, self._look(seat)[1])

    def events(self, seat: int | None) -> list[Json]:
        """Those of this step that the seat saw."""
        seen = self.tree.spec.game.events.as_seen_by(seat)
        return [*filter(None, map(seen, memoryview(self._entries).cast("q")))]

    def told(self, seat: int) -> str:
        """What the seat did and saw in this step, and what changed in its view."""
        if seat not in self._told:
            own: Json = {"played": self.action} if self.before and self.before.turn == seat else {}
            if not self.chances:
                old = self.before.view(seat) if self.before else {}
                own |= {key: value for key, value in self.view(seat).items() if old.get(key) != value}
                own |= {"events": [[*event.values()] for event in self.events(seat)]}
            self._told[seat] = self.tree.text({key: own[key] for key in own if key not in SAME_THROUGHOUT})
        return self._told[seat]

    @functools.cached_property
    def payoffs(self) -> list[float]:
        """At the end. They are those of `settle`, in double precision so that they sum to 0."""
        spec, playing = self.tree.spec, self.tree.unpacked(self.table)["playing"][0]
        forfeit, left = (1 if spec.game.last_wins else -1) / (spec.players - 1), int(playing.sum())
        return [
            forfeit * (spec.players - left) / left if plays else -forfeit for plays in playing[: spec.players]
        ]


_node = functools.lru_cache(maxsize=NODES_KEPT)(Node)


def _rebuilt(spec: Spec, steps: list[tuple[int, tuple[int, ...]]]) -> Node:
    node = None
    for action, outcomes in steps:
        node = _node(tree_of(spec), node, action, outcomes)
    assert node
    return node


def resampled(tree: Tree, history: Sequence[int], seat: int, rng: random.Random) -> list[int]:
    """A history that looks the same to `seat`, with the draws since the last shuffle made afresh.

    It offers another outcome at each draw in turn, by Metropolis's method. All actions stay as they were.
    """
    moves, path = list(history), list(accumulate(history, Node.child, initial=tree.root))
    settled = (node for node in path[::-1] if not node.chances)
    shuffled = (node for node in settled if any(event["type"] == "shuffle" for event in node.events(None)))
    last = next(shuffled, tree.root)
    first = next(place for place, node in enumerate(path) if node.before is last.before)
    for place in SWEEPS * [place for place in range(first, len(moves)) if path[place].chances]:
        (outcome,) = rng.choices([*path[place].chances], [*path[place].chances.values()])
        others, odds = [path[place].child(outcome)], 1.0
        for was, move in zip(path[place + 1 :], [*moves[place + 1 :], None], strict=True):
            node = others[-1]
            if bool(node.chances) != bool(was.chances) or node.told(seat) != was.told(seat):
                break
            if move is None and rng.random() < odds:
                moves[place], path[place + 1 :] = outcome, others
            if move is None or move not in (node.chances or node.legal):
                break
            odds *= node.chances[move] / was.chances[move] if node.chances else 1
            others = [*others, node.child(move)]
    return moves

"""A game that moves by turns, as a tree of histories with a node for each draw, built as it is visited."""

import functools
import json
import random
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, cast

import numpy as np

from trevite.common.types import Floats, Json, Masks, Records
from trevite.envs.chance.script import CODES
from trevite.envs.chance.scripted import BEGIN, ChanceNode, Stepper, scripted_rules
from trevite.envs.engine.cards import NAMES, SUITS
from trevite.envs.engine.sampling import SEAT_BITS
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.envs.views import write_view

NODES_KEPT = 1 << 17  # of all trees, so that a sweep over a small one runs the rules only once
TRIAL_GAMES = 4096  # that are played twice, to see whether suits matter
TRIAL_STEPS = 200
TRIAL_LINES = 8  # from which a tree's size is guessed
CONSTANT_KEYS = {"game", "version", "rules", "seat"}  # of a view
SUIT_OF_A_CARD = re.compile(rf"(?<=\d)[{SUITS}]\b")


def suits_matter(spec: Spec) -> bool:
    """Whether a rule calls `suit`, or any of some thousands of random games differs in other suits."""
    if "suit" in scripted_rules(spec.game).names:
        return True
    rng = np.random.default_rng(0)
    by_rank = np.tile(np.arange(CODES, dtype=np.uint8).reshape(-1, len(SUITS)), (TRIAL_GAMES, 1, 1))
    plain = _dealt_with(spec, by_rank.reshape(TRIAL_GAMES, CODES))
    permuted = _dealt_with(spec, rng.permuted(by_rank, axis=2).reshape(TRIAL_GAMES, CODES))
    for _ in range(TRIAL_STEPS):
        for first, second in zip(_what_shows(plain), _what_shows(permuted), strict=True):
            if not np.array_equal(first, second, equal_nan=True):
                return True
        actions = rng.integers(len(spec.moves), size=(TRIAL_GAMES, 1))
        plain.advance(actions, restart=False)
        permuted.advance(actions, restart=False)
    return False


def _dealt_with(spec: Spec, relabelled: Any) -> Tables:
    """The games of seed 0, in which each card is replaced as `relabelled` (games, CODES) says."""
    tables = Tables([spec], len(relabelled), 0)
    for game, cards in enumerate(relabelled):
        records = tables.records[game : game + 1]
        spec.kernels.prepare(records, np.uint64(0), game)
        records["deck"] = cards[records["deck"]]
        spec.kernels.begin(records)
    return tables


def _what_shows(tables: Tables) -> list[Any]:
    movers = np.arange(tables.count) << SEAT_BITS | tables.records["turn"]
    return [*tables.spec.gather(tables.records, movers), tables.records["over"], tables.rewards]


class HistoryTree:
    """Where suits make no difference, a draw gives a rank. That makes Le Her's tree 60 times smaller."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.stepper = Stepper(spec, journal=True)
        self.by_rank = not suits_matter(spec)
        self._blank = spec.blank(journal=True)
        self._packed_size = cast(Any, self._blank.dtype.fields)["noted"][1]  # the journal and news follow it
        self.root = _shared_node(self, None, BEGIN, ())

    def pack(self, records: Records) -> bytes:
        """One table, without its journal."""
        return records.view(np.uint8)[: self._packed_size].tobytes()

    def unpack(self, packed: bytes) -> Records:
        return np.frombuffer(bytearray(packed.ljust(self._blank.itemsize, b"\0")), self._blank.dtype)

    def as_text(self, knowledge: Json) -> str:
        """With no suit where a draw gives a rank, since the suit that stands in would tell of other draws."""
        text = json.dumps(knowledge, separators=(",", ":"))
        return SUIT_OF_A_CARD.sub("", text) if self.by_rank else text

    @functools.cached_property
    def max_moves(self) -> int | None:
        """The most actions or draws in any game, whichever is more. None if the tree is too large."""
        if not self._seems_small():
            return None
        longest = 0
        waiting = [(self.root, 0, 0)]
        for _ in range(NODES_KEPT):
            if not waiting:
                return longest
            node, actions, draws = waiting.pop()
            longest = max(longest, actions, draws)
            is_draw = bool(node.chances)
            waiting += [(node.child(move), actions + (not is_draw), draws + is_draw) for move in node.moves]
        return None

    def _seems_small(self) -> bool:
        """By the product of the branching along a few random lines of play."""
        rng = random.Random(0)
        for _ in range(TRIAL_LINES):
            node = self.root
            histories = 1
            while node.moves:
                histories *= len(node.moves)
                if histories > NODES_KEPT:
                    return False
                node = node.child(rng.choice(node.moves))
        return True


@functools.lru_cache(maxsize=32)
def tree_of(spec: Spec) -> HistoryTree:
    return HistoryTree(spec)


class Draw(NamedTuple):
    """A chance node that was passed, and the card or number that the rules got there."""

    node: "Node"
    drawn: int


class Node:
    """A history: the `action` played after the step `before`, and the `outcomes` of chance so far.

    Once those see the step through, the node has a `table`. Until then it has `chances`. It never changes.
    """

    table: bytes

    def __init__(
        self, tree: HistoryTree, before: "Node | None", action: int, outcomes: tuple[int, ...]
    ) -> None:
        self.tree = tree
        self.before = before
        self.action = action
        self.outcomes = outcomes
        self.chances: dict[int, float] = {}  # by outcome, its probability
        self.draws_a_card = False
        self._steppers_outcomes: dict[int, int] = {}  # by outcome: a card that stands for that rank
        self._information: dict[int, str] = {}  # by seat
        if before is None:
            result = tree.stepper.begin(outcomes)
        else:
            result = tree.stepper.play(tree.unpack(before.table), action, outcomes)
        if isinstance(result, ChanceNode):
            self.draws_a_card = result.of_cards
            for drawn, probability in zip(result.outcomes, result.probabilities, strict=True):
                outcome = self.outcome_for(drawn)
                self.chances[outcome] = self.chances.get(outcome, 0) + probability
                self._steppers_outcomes.setdefault(outcome, drawn)
        else:
            record = result.records[0]
            self.table = tree.pack(result.records)
            self.gathered = result.gathered  # the deck at each of this step's shuffles
            self.turn = int(record["turn"])
            self.over = bool(record["over"])
            self._journal = record["journal"][: record["noted"]].tobytes()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.tree.spec, [(step.action, step.outcomes) for step in self.steps()])

    def outcome_for(self, drawn: int) -> int:
        """The outcome of this chance node when the rules get the card, or the number, `drawn`."""
        return drawn // len(SUITS) if self.draws_a_card and self.tree.by_rank else drawn

    def outcome_name(self, outcome: int) -> str:
        return NAMES[outcome] if self.draws_a_card and not self.tree.by_rank else str(outcome)

    @functools.cached_property
    def moves(self) -> list[int]:
        """The outcomes of a chance node, or else the legal actions."""
        if self.chances:
            return list(self.chances)
        legal: list[int] = self._observe(self.turn)[1].nonzero()[0].tolist()
        return legal

    def child(self, move: int) -> "Node":
        """After one of `moves`."""
        if self.chances:
            outcomes = (*self.outcomes, self._steppers_outcomes[move])
            return _shared_node(self.tree, self.before, self.action, outcomes)
        return _shared_node(self.tree, self, move, ())

    def steps(self) -> list["Node"]:
        """From the first deal to this node."""
        steps = [self]
        while before := steps[-1].before:
            steps.append(before)
        return steps[::-1]

    def draws(self) -> Iterator[Draw]:
        """Those of this step, so far."""
        for count, drawn in enumerate(self.outcomes):
            yield Draw(_shared_node(self.tree, self.before, self.action, self.outcomes[:count]), drawn)

    def history(self) -> list[int]:
        """The moves that lead from the root to this node."""
        moves = []
        for step in self.steps():
            if step.before:
                moves.append(step.action)
            moves += [draw.node.outcome_for(draw.drawn) for draw in step.draws()]
        return moves

    @property
    def last_position(self) -> "Node | None":
        """The last node with a table. No player learns anything in the middle of a step."""
        return self.before if self.chances else self

    def observation(self, seat: int) -> Floats:
        return self._observe(seat)[0]

    def _observe(self, seat: int) -> tuple[Floats, Masks]:
        spec = self.tree.spec
        observation = np.empty(spec.size, np.float32)
        mask = np.empty(len(spec.moves), np.int8)
        spec.observe_one(self.tree.unpack(self.table), seat, observation, mask)
        return observation, mask

    def view(self, seat: int) -> Json:
        return write_view(self.tree.spec, self.tree.unpack(self.table), seat, self._observe(seat)[1])

    def events(self, seat: int | None) -> list[Json]:
        """Those of this step that the seat saw."""
        as_seen = self.tree.spec.game.events.as_seen_by(seat)
        return [event for entry in memoryview(self._journal).cast("q") if (event := as_seen(entry))]

    def information(self, seat: int) -> str:
        """What the seat did and saw in this step, and what changed in its view."""
        if seat not in self._information:
            news: Json = {"played": self.action} if self.before and self.before.turn == seat else {}
            if not self.chances:
                old_view = _recent_view(self.before, seat) if self.before else {}
                for key, value in _recent_view(self, seat).items():
                    if key not in CONSTANT_KEYS and old_view.get(key) != value:
                        news[key] = value
                news["events"] = [list(event.values()) for event in self.events(seat)]
            self._information[seat] = self.tree.as_text(news)
        return self._information[seat]

    def _playing(self) -> list[bool]:
        playing = self.tree.unpack(self.table)["playing"][0, : self.tree.spec.players]
        return cast(list[bool], (playing > 0).tolist())

    @functools.cached_property
    def payoffs(self) -> list[float]:
        """At the end. They are those of `settle`, in double precision so that they sum to 0."""
        spec = self.tree.spec
        finalists = self._playing()
        if not any(finalists) and self.before:  # the last players left together
            finalists = self.before._playing()
        elif not any(finalists):  # in the first deal
            finalists = [True] * spec.players
        forfeit = (1 if spec.game.last_wins else -1) / (spec.players - 1)
        share = forfeit * (spec.players - sum(finalists)) / sum(finalists)
        return [share if is_finalist else -forfeit for is_finalist in finalists]


_shared_node = functools.lru_cache(maxsize=NODES_KEPT)(Node)
_recent_view = functools.lru_cache(maxsize=2)(Node.view)  # one step's new view is the next one's old view


def _rebuilt(spec: Spec, steps: list[tuple[int, tuple[int, ...]]]) -> Node:
    node = None
    for action, outcomes in steps:
        node = _shared_node(tree_of(spec), node, action, outcomes)
    assert node
    return node

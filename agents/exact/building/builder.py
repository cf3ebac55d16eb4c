"""Builds the subgames of one table, a batch at a time, with the buffers that the traversal needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trevite.agents.exact.building.batches import (
    WHOLE,
    Decomposition,
    Infosets,
    Leaves,
    PublicStates,
    SubgameBatch,
    Totals,
)
from trevite.agents.exact.building.traversal import (
    MAX_DEPTH,
    MEMO_SIZE,
    TOO_DEEP,
    Numbering,
    PositionScratch,
    Settings,
    Stack,
    traversal_for,
)
from trevite.agents.exact.refusals import NotExact, too_deep_or_wide
from trevite.agents.lookup import Keys, empty_hash_table, multipliers
from trevite.common.compute.cache import fingerprint
from trevite.common.types import Integers, Records
from trevite.envs.chance import script
from trevite.envs.chance.scripted import BEGIN, blank_scripted, scripted_rules, unscripted_chance
from trevite.envs.spec import Spec

MIN_CAPACITY = 1 << 14  # entries in a batch, for each of information sets, exits and leaves
MAX_CAPACITY = 1 << 22

# Two ways to sort cards into classes. Each gives, by card, the lowest card of its class.
EVERY_CARD = np.arange(script.CODES)
BY_RANK = EVERY_CARD & ~3


def rules_hash(spec: Spec) -> str:
    """Changes with anything that the subgames of this table depend on."""
    blank = _blank_table(spec)
    return fingerprint(traversal_for(spec.game), (blank.dtype, blank.tobytes(), spec.size, len(spec.moves)))


def _blank_table(spec: Spec) -> Records:
    blank = spec.blank()
    if "max_steps" not in scripted_rules(spec.game).names:
        blank["max_steps"] = np.iinfo(np.uint32).max  # so that one graph serves every limit
    return blank


class SubgameBuilder:
    """One thread's builder.

    :param dealt_as: by card, the one that is dealt for it. Isomorphic cards are then a single outcome
    :param seen_as: by card, what a player remembers of it from an event. By default that is what observations
        usually show: the rank of a player's own cards, and nothing of a card that is shown face up
    """

    def __init__(
        self,
        spec: Spec,
        decomposition: Decomposition,
        dealt_as: ArrayLike = EVERY_CARD,
        seen_as: ArrayLike | None = None,
    ) -> None:
        self.spec = spec
        self.decomposition = decomposition
        self._traverse = traversal_for(spec.game)
        self._capacity = MIN_CAPACITY
        self._blank = _blank_table(spec)
        self._record_mask = self._bits_that_matter()
        self._multipliers = multipliers(len(spec.moves) + spec.size + self._blank.itemsize)
        self._outcomes_kept = 0 if decomposition.stop_at == script.NEVER else script.MAX_NODES

        prepared = self._blank.copy()
        spec.kernels.prepare(prepared, np.uint64(0), 0)
        self.deck = np.sort(prepared["deck"][0, : prepared["cards"][0]])

        self._tables = blank_scripted(self._blank.dtype).repeat(MAX_DEPTH + 1)
        scripts = self._tables["script"]
        scripts["stop_at"] = decomposition.stop_at
        scripts["resume_at"] = -1
        scripts["fixed_deck"][:, : len(self.deck)] = self.deck[multipliers(len(self.deck)).argsort()]
        scripts["representatives"] = dealt_as
        scripts["card_labels"][:, script.PRIVATE] = BY_RANK if seen_as is None else seen_as
        scripts["card_labels"][:, script.FACE_UP] = 0 if seen_as is None else seen_as
        self._stack = self._empty_stack()
        self._scratch = self._empty_scratch()

    def initial_states(self) -> PublicStates:
        """The start of a game with each dealer. Players are numbered from the seat after the dealer."""
        seats = np.arange(self.spec.players)
        words = np.tile(self._blank.view(np.uint64), (len(seats), 1))
        words.view(self._blank.dtype)["dealer"][:, 0] = seats
        return PublicStates(
            keys=multipliers(len(seats)),
            observation_keys=multipliers(len(seats)),
            words=words,
            actions=np.full(len(seats), BEGIN, np.int32),
            outcome_counts=np.full(len(seats), -1, np.int32),
            outcomes=np.zeros((len(seats), self._outcomes_kept), np.int32),
            players=((seats - seats[:, None] - 1) % len(seats)).astype(np.uint8),
        )

    def build(
        self,
        roots: PublicStates,
        extent: int = WHOLE,
        seeds: Integers | None = None,
        relabelled: Integers = EVERY_CARD,
    ) -> Iterator[SubgameBatch]:
        """The subgames of `roots`, in their order.

        :param extent: WHOLE, ONE_DEAL or ONE_LINE
        :param seeds: by root, what decides the part that is sampled
        :param relabelled: by card, the one that the rules get in its place
        """
        scripts = self._tables["script"]
        scripts["sampling"] = extent != WHOLE
        scripts["overflowed"] = False
        scripts["relabelled"] = relabelled
        settings = Settings(
            extent,
            self.decomposition.after_every_step,
            self.decomposition.by_record,
            self._multipliers,
            self._record_mask,
        )
        keys = np.zeros(len(roots.keys), np.uint64) if seeds is None else seeds.astype(np.uint64)
        while len(keys):
            batch = self._next_batch(roots, keys[: self._capacity], settings)
            yield batch
            roots = roots.take(slice(batch.subgames, None))
            keys = keys[batch.subgames :]

    def _next_batch(self, roots: PublicStates, seeds: Keys, settings: Settings) -> SubgameBatch:
        """At least the first of the subgames. The batches grow until one holds it."""
        while True:
            batch = self._empty_batch(len(seeds))
            numbering = self._empty_numbering()
            finished = self._traverse(
                self._tables, self._stack, self._scratch, settings, roots, seeds, numbering, batch
            )
            if self._tables["script"]["unscripted"].any():
                raise NotExact(str(unscripted_chance(self.spec.game)))
            if finished > 0:
                return batch.first(finished)
            if finished == TOO_DEEP or self._capacity == MAX_CAPACITY:
                raise too_deep_or_wide(self.spec)
            self._capacity *= 4

    def _bits_that_matter(self) -> Keys:
        """A mask over a record's words. It leaves out the generator, and what no rule of the game names."""
        mask = np.full(self._blank.itemsize, 255, np.uint8).view(self._blank.dtype)
        mask["rng"] = 0
        for field in {"steps", "deck"} - scripted_rules(self.spec.game).names:
            mask[field] = 0
        return mask.view(np.uint64)

    def _empty_stack(self) -> Stack:
        depths = len(self._tables)
        return Stack(
            words=self._tables.view(np.uint64).reshape(depths, -1),
            actions=np.zeros(depths, np.int64),
            sequences=np.zeros((depths, self.spec.players), np.uint32),
            infosets=np.zeros(depths, np.int64),
            masks=np.zeros((depths, len(self.spec.moves)), np.int8),
            probabilities=np.ones(depths),
            multiplicities=np.ones(depths),
            checksums=np.zeros(depths, np.uint64),
            knowledge=np.zeros((depths, self.spec.players), np.uint64),
        )

    def _empty_scratch(self) -> PositionScratch:
        observation = np.zeros(self.spec.size, np.float32)
        return PositionScratch(
            observation=observation,
            observation_bits=observation.view(np.uint32),
            observation_keys=np.zeros(self.spec.players, np.uint64),
            rewards=np.zeros(self.spec.players, np.float32),
            terminated=np.zeros(self.spec.players, np.bool_),
        )

    def _empty_numbering(self) -> Numbering:
        return Numbering(
            infosets=empty_hash_table(self._capacity),
            exits=empty_hash_table(self._capacity),
            leaves=empty_hash_table(self._capacity),
            exit_checksums=np.empty(self._capacity, np.uint64),
            memo_records=np.zeros(MEMO_SIZE, np.uint64),
            memo_exits=np.zeros(MEMO_SIZE, np.int64),
        )

    def _empty_batch(self, subgames: int) -> SubgameBatch:
        """Uninitialised buffers for the traversal of so many subgames, at the present capacity."""
        players = self.spec.players

        def buffer(dtype: type, *shape: int) -> Any:
            return np.empty((self._capacity, *shape), dtype)

        return SubgameBatch(
            Totals(
                infosets=np.empty(subgames, np.int64),
                exits=np.empty(subgames, np.int64),
                leaves=np.empty(subgames, np.int64),
                checksums=np.empty(subgames),
                positions=np.empty(subgames),
            ),
            Infosets(
                keys=buffer(np.uint64),
                observations=buffer(np.float32, self.spec.size),
                masks=buffer(np.int8, len(self.spec.moves)),
                parents=buffer(np.uint32),
            ),
            PublicStates(
                keys=buffer(np.uint64),
                observation_keys=buffer(np.uint64),
                words=buffer(np.uint64, len(self._record_mask)),
                actions=buffer(np.int32),
                outcome_counts=buffer(np.int32),
                outcomes=buffer(np.int32, self._outcomes_kept),
                players=buffer(np.uint8, players),
            ),
            buffer(np.uint8, players),
            Leaves(
                probabilities=buffer(np.float64),
                exits=buffer(np.uint32),
                sequences=buffer(np.uint32, players),
            ),
        )

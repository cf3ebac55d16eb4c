"""The sampler of hidden cards: whole tables that one seat cannot tell from the position that it is in.

To *grade* a move that was made, a chain starts at the true deal. That is itself a fair draw, so every later
one is too, however short the walk. To *choose* a move, or to value a view, a chain starts at a deal that the
game made up from the view alone, and its burn-in must forget that deal.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trevite.common.errors import FieldError, InputError
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.chance import hidden
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.chance.dice import MAX_DICE
from trevite.envs.chance.lasting import lasting_secret
from trevite.envs.chance.rounds import (
    MAX_MOVES,
    PlayedGame,
    Words,
    as_tables,
    as_words,
    blank_tables,
    compared_words,
    deals_by_shipped_code,
    rounds_of_games,
    take,
    traced,
    with_rounds,
)
from trevite.envs.chance.walk import prepare_chains, walk
from trevite.envs.engine.chance import keyed
from trevite.envs.engine.game import only_the_deck
from trevite.envs.engine.sampling import SEAT_BITS
from trevite.envs.spec import Spec
from trevite.envs.views import Position, refuse_if_views_forget

Keys = NDArray[np.uint64]  # each decides all the chance of one chain, or of one deal

SWEEPS = 24  # of burn-in
TRIAL_DEALS = 32  # to see what a view hides
MAX_FIRST_DEALS = 32  # of one chain, until the round of one is found
FIRST_DEAL, WALK, FRESH_DEALS = range(3)  # the streams of a chain's key
GRADING = np.uint64(0x6A09E667F3BCC909)  # sets the sampler's chance apart from that of the game itself


def derived(keys: Keys, numbers: Any) -> Keys:
    """New keys, each of which depends on its old key and its number alone. The two are broadcast."""
    return np.asarray(keyed(keys, np.atleast_1d(numbers)))


@dataclass(frozen=True)
class Positions:
    """Decisions at one table, each as its seat knows it."""

    spec: Spec
    from_views: bool
    tables: Records  # from views, `blank_tables` with no hidden card. Otherwise the true ones, `with_round`
    seats: Integers
    observations: Floats  # (positions, size)
    masks: Masks  # (positions, actions)
    keys: Keys

    @classmethod
    def of_views(cls, spec: Spec, views: Sequence[Position], seed: int) -> "Positions":
        """Each key depends on the seed and the view alone."""
        refuse_if_views_forget(spec)
        tables = blank_tables(spec, len(views))
        observations = np.zeros((len(views), spec.size), np.float32)
        masks = np.zeros((len(views), len(spec.moves)), np.int8)
        keys = np.zeros(len(views), np.uint64)
        for row, view in enumerate(views):
            as_words(tables)[row] = as_words(view.records)[0]
            observations[row], masks[row] = view.observe()
            digest = hashlib.blake2b(view.records.tobytes(), digest_size=8, key=seed.to_bytes(8, "little"))
            keys[row] = int.from_bytes(digest.digest(), "little")
        seats = np.array([view.view.seat for view in views], np.int64)
        return cls(spec, True, tables, seats, observations, masks, derived(keys, seats))

    @classmethod
    def of_games(cls, spec: Spec, games: Sequence[PlayedGame], seed: int) -> "Positions":
        """The wanted decisions, game after game. Each key depends on the seed, the deal and the step."""
        rounds = rounds_of_games(spec, games)
        seats = rounds["turn"].astype(np.int64)
        tables = as_tables(spec, rounds["words"])
        observations, masks = spec.gather(tables, np.arange(len(tables)) << SEAT_BITS | seats)
        deal_keys = np.array([game.start["rng"][0] for game in games], np.uint64)
        game_keys = derived(deal_keys ^ GRADING, np.uint64(seed))
        keys = derived(game_keys.repeat([len(game.steps) for game in games]), rounds["steps"])
        return cls(spec, False, rounds, seats, observations, masks, keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: slice | Integers | Flags) -> Self:
        return replace(
            self,
            tables=take(self.tables, chosen),
            seats=self.seats[chosen],
            observations=self.observations[chosen],
            masks=self.masks[chosen],
            keys=self.keys[chosen],
        )

    def afresh(self, stream: int | Integers) -> Self:
        """The same positions, whose deals are independent of those of any other `stream`."""
        return replace(self, keys=derived(self.keys, stream))

    def chains(self, sweeps: int = SWEEPS, must_weigh: bool = True) -> "Chains":
        """A chain for each, with so many sweeps of burn-in to come.

        :param must_weigh: refuse a view whose hidden hands cannot be weighed by the others' play
        """
        if not self.from_views:
            return Chains.of_true_rounds(self.spec, self.tables, self.keys, sweeps)
        records = self._made_up_rounds(sweeps, must_weigh)
        return Chains(self.spec, records, self.keys, from_views=True).with_keys(self.keys)

    def _made_up_rounds(self, sweeps: int, must_weigh: bool) -> Records:
        """A deal and its round for each view. Where nobody has a hand, the view itself with no round."""
        has_hands = self._hides_hands()
        records = self._first_deals(sweeps) if has_hands else with_rounds(self.spec, self.tables, self.seats)
        if has_hands and must_weigh:
            for row in np.flatnonzero((records["round"]["moves"] == 0) & ~records["over"]):
                as_words(records)[row] = as_words(self[row : row + 1]._with_a_round(sweeps))[0]
        without_round = records["round"]["moves"] == 0
        records["round"]["position"][without_round] = as_words(self.tables)[without_round]
        return records

    def _first_deals(self, sweeps: int) -> Records:
        records = with_rounds(self.spec, self.tables, self.seats)
        _deal(traced(self.spec.game).recording, records, self.seats, derived(self.keys, FIRST_DEAL))
        if not deals_by_shipped_code(self.spec.game):
            records["round"]["told"] = self._told_by_the_views()
        prepare_chains(self.spec, records, sweeps, made_up=True)
        return records

    def _told_by_the_views(self) -> Words:
        """A mask of the bytes that `restore` wrote and that no deal changes, such as the seat's own card."""
        known = as_words(self.tables).view(np.uint8)
        is_told = known != 0
        for generator in hidden.numbered_generators(0, TRIAL_DEALS):
            tables = take(self.tables, np.arange(len(self)))
            _deal(self.spec.game, tables, self.seats, generator.repeat(len(self)))
            is_told &= as_words(tables).view(np.uint8) == known
        mask = np.where(is_told, 255, 0).astype(np.uint8).view(np.uint64)
        return mask & compared_words(self.tables.dtype)

    def _with_a_round(self, sweeps: int) -> Records:
        """For one position whose first deal had none. Hill climbing may well find that of another deal."""
        for attempt in range(1, MAX_FIRST_DEALS):
            records = self.afresh(FIRST_DEAL).afresh(attempt)._first_deals(sweeps)
            if records["round"]["moves"][0]:
                return records
        raise InputError(
            "the hidden cards of this view cannot be weighed by how the others played, since no list of "
            "moves was found that leads to it from `begin`. That happens if lives have moved since the "
            f"shuffle. Let `deal_hidden` of {self.spec.game.title} undo the round, stack the deck, and play "
            "it again by the game's `begin` and `step`"
        )

    def _hides_hands(self) -> bool:
        """Whether others may know something that the seat does not. If not, their moves tell it nothing."""
        rows = np.flatnonzero(~self.tables["over"])[:1].repeat(TRIAL_DEALS)
        if any(kind.private for kind in self.spec.game.events.kinds) or not len(rows):
            return bool(len(rows))
        tables = take(self.tables, rows)
        _deal(self.spec.game, tables, self.seats[rows], hidden.numbered_generators(0, len(rows)))
        compared = as_words(tables) & compared_words(tables.dtype)
        return bool((compared != compared[0]).any())


@dataclass(frozen=True)
class Chains:
    """Independent sources of deals, each for one decision. What one gives depends on its key alone."""

    spec: Spec
    records: Records  # `with_round`
    keys: Keys
    from_views: bool

    @staticmethod
    def of_true_rounds(spec: Spec, rounds: Records, keys: Keys, sweeps: int) -> "Chains":
        """Chains that start at the deals that were really played, with so many sweeps of burn-in to come."""
        records = take(rounds, np.arange(len(rounds)))
        prepare_chains(spec, records, sweeps, made_up=False)
        hides_cards = spec.game.deal_hidden.__code__ is not only_the_deck.__code__
        if hides_cards and (records["round"]["moves"] == 0).any():
            raise InputError(
                f"the hidden cards of {spec} cannot be dealt again: that takes a call of `shuffle` at least "
                f"once in {MAX_MOVES} steps and in {MAX_DICE} dice, and rules that leave the deck to `draw`"
            )
        follows_a_shuffle = records["round"]["actions"][:, 0] >= 0
        if follows_a_shuffle.any() and (field := lasting_secret(spec)):
            raise InputError(
                f"the hidden cards of {spec} cannot be dealt again, since `table.{field}` is hidden and "
                "outlasts a shuffle: values would be those of a player who can see it"
            )
        return Chains(spec, records, keys, from_views=False).with_keys(keys)

    @staticmethod
    def joined(parts: Sequence["Chains"]) -> "Chains":
        words = np.concatenate([as_words(part.records) for part in parts])
        keys = np.concatenate([part.keys for part in parts])
        return replace(parts[0], records=words.view(parts[0].records.dtype)[:, 0], keys=keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: Any) -> Self:
        """Some of the chains. A slice shares their state, and an array of indices copies it."""
        records = self.records[chosen] if isinstance(chosen, slice) else take(self.records, chosen)
        return replace(self, records=records, keys=self.keys[chosen])

    def with_keys(self, keys: Keys) -> Self:
        """The same chains, which from now on go other ways."""
        self.records["round"]["rng"] = derived(keys, WALK)
        return replace(self, keys=keys)

    @property
    def seats(self) -> Integers:
        return np.array(self.records["round"]["seat"])

    @property
    def slips(self) -> Integers:
        """On each chain's current deal, how many of the others' moves the policy never makes."""
        return np.array(self.records["round"]["slips"])

    def draw(self, policy: MemorylessPolicy | None, count: int, thinning: int = 1) -> Words:
        """The next `count` deals of each chain, as the words of `blank_tables`: (chains, count, words).

        The first call also does the burn-in.

        :param policy: of the other seats, or None for rounds that are set to `ignores_play`
        :param thinning: proposals from one deal to the next
        """
        rounds = self.records["round"]
        has_round = rounds["moves"] > 0
        if has_round.all():
            return walk(self.spec, self.records, policy, count, thinning)
        deals: Words = rounds["position"][:, None].repeat(count, axis=1)
        if has_round.any():
            walking = take(self.records, has_round)
            deals[has_round] = walk(self.spec, walking, policy, count, thinning)
            as_words(self.records)[has_round] = as_words(walking)
        if self.from_views:
            deals[~has_round] = self._dealt_afresh(deals[~has_round], ~has_round)
        return deals

    def _dealt_afresh(self, known: Words, chosen: Any) -> Words:
        """Where no move tells of the hidden cards, the game's own deals are independent draws."""
        rounds = self.records["round"]
        count = known.shape[1]
        numbers = rounds["proposals"][chosen, None] + np.arange(count)
        rounds["proposals"][chosen] += count
        generators = derived(derived(self.keys[chosen, None], FRESH_DEALS), numbers)
        tables = as_tables(self.spec, known.reshape(-1, known.shape[2]))
        _deal(self.spec.game, tables, rounds["seat"][chosen].repeat(count), generators.ravel())
        return known


def _deal(game: Any, tables: Records, seats: Integers, generators: Keys) -> None:
    if hidden.deal_hidden(game, tables, seats, generators) != hidden.ALL_DEALT:
        raise FieldError((), f"no deal gives this view under the rules of {game.title}")

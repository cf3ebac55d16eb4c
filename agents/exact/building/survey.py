"""Sizes a table up by sampled play, before anything large is built.

It finds where the game can be split into subgames, which cards are isomorphic, and how many positions there
are. All its samples are seeded, so the same table always gets the same answer.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from trevite.agents.exact.building.assembly import reachable_subgames
from trevite.agents.exact.building.batches import (
    GAME_OVER,
    ONE_DEAL,
    ONE_LINE,
    WHOLE,
    Decomposition,
    PublicStates,
)
from trevite.agents.exact.building.builder import BY_RANK, EVERY_CARD, SubgameBuilder
from trevite.agents.exact.refusals import NotExact, TooLarge, imperfect_recall
from trevite.agents.lookup import MISSING, Index
from trevite.common.types import Doubles, Flags, Integers
from trevite.envs.chance.script import AT_CHANCE, AT_SHUFFLE, NEVER
from trevite.envs.chance.scripted import scripted_rules
from trevite.envs.registry import part
from trevite.envs.spec import Spec

MAX_POSITIONS = 2_000_000_000  # a few minutes' work
MAX_SUBGAMES = 100_000
MAX_ONE_MOVE_SUBGAMES = 2_000_000  # in a game of perfect information
FEW_POSITIONS = 5_000_000  # up to which every card is dealt, isomorphic or not

# The search for public states.
BEAM_WIDTH = 512
GENERATIONS = 160
MAX_SEARCH_LEAVES = 1_500_000
LINES = 4096  # from which the size of a subgame is estimated

# The test of merged public states.
MIN_SAMPLED_POSITIONS = 2_000_000
SAMPLED_SHARE = 0.03  # of the table's positions, if that is more
EXHAUSTIVE_POSITIONS = 40_000_000  # up to which every record that a game can reach is compared
EXHAUSTIVE_SUBGAMES = 400_000

# The test of isomorphic cards.
PERMUTATIONS = 8  # of the suits, which must pass in a row
PERMUTATION_DEALS = 20_000
SWAP_DEALS = 2_000

PERFECT_INFORMATION = Decomposition(NEVER, after_every_step=True)
ONE_TREE = Decomposition(NEVER)
# The first that holds is taken, since the later ones give more subgames or larger ones.
DECOMPOSITIONS = (
    PERFECT_INFORMATION,
    Decomposition(AT_SHUFFLE),
    Decomposition(AT_SHUFFLE, by_record=True),
    Decomposition(AT_CHANCE),
    Decomposition(AT_CHANCE, by_record=True),
    ONE_TREE,
)


@dataclass(frozen=True)
class Survey:
    """How to build a table's graph, and how large it will be."""

    decomposition: Decomposition
    card_classes: list[int]  # by card, the lowest that the rules cannot tell from it
    dealt_as: list[int]  # those, or at a small table each card as itself
    subgames: float  # both as estimated
    positions: float


class _OverLimit(TooLarge):
    """An estimate is, so the message has a figure."""


def survey(spec: Spec, decompositions: tuple[Decomposition, ...] = DECOMPOSITIONS) -> Survey:
    """Try the `decompositions` in turn. Raises `NotExact` if none holds, or `TooLarge` if none fits."""
    skipped = set()
    if not scripted_rules(spec.game).shuffles:
        skipped |= {option for option in decompositions if option.stop_at == AT_SHUFFLE}
    if any(kind.private for kind in spec.game.events.kinds):
        skipped.add(PERFECT_INFORMATION)
    refusals: list[TooLarge] = []
    cause = ""
    for decomposition in decompositions:
        if decomposition in skipped:
            continue
        try:
            if result := _Surveyor(spec, decomposition).survey():
                return result
            cause = " (equal observations hide differences that matter, so few positions merge)"
        except TooLarge as refusal:
            refusals.append(type(refusal)(f"{refusal}{cause}"))
            skipped.add(decomposition._replace(by_record=True))  # which merges fewer
    if not refusals:
        raise imperfect_recall(spec)
    with_a_figure = [refusal for refusal in refusals if isinstance(refusal, _OverLimit)]
    raise TooLarge(str((with_a_figure or refusals)[0]))


class _Surveyor:
    """Tries one decomposition."""

    def __init__(self, spec: Spec, decomposition: Decomposition) -> None:
        self._spec = spec
        self._decomposition = decomposition
        self._names_in_rules = scripted_rules(spec.game).names
        self._rng = np.random.default_rng(0)
        self._every_card = SubgameBuilder(spec, decomposition)

    def survey(self) -> Survey | None:
        """None if public states that it would merge are not the same. Raises `TooLarge`."""
        subgames, samples = self._count_subgames()
        card_classes = EVERY_CARD if "deck" in self._names_in_rules else self._isomorphic_cards(samples)
        is_small = subgames * self._mean_positions(EVERY_CARD, samples) < FEW_POSITIONS
        dealt_as = EVERY_CARD if is_small else card_classes
        positions = self._mean_positions(dealt_as, samples)
        self._check_size(subgames, positions)
        if not self._sampled_merges_hold(dealt_as, samples, subgames, positions):
            return None
        if not self._all_merges_hold(card_classes, samples, subgames):
            return None
        return Survey(
            self._decomposition, card_classes.tolist(), dealt_as.tolist(), subgames, subgames * positions
        )

    # How large the table is.

    def _count_subgames(self) -> tuple[float, PublicStates]:
        """Their estimated number, and a sample of their roots. Each stage costs more, and can refuse."""
        met, samples = self._search(ONE_LINE, BEAM_WIDTH // 2, GENERATIONS // 8)
        self._check_size(len(met), self._mean_positions(BY_RANK, samples))

        subgames, samples = self._capture_recapture(min(BEAM_WIDTH, 64 + 2 * len(met)))
        positions = self._mean_positions(BY_RANK, samples)
        self._check_size(subgames, positions)

        if subgames > MAX_SUBGAMES:
            # Searches miss the rare states, and a wider one misses fewer: allow for as much again.
            wider_estimate, _ = self._capture_recapture(8 * BEAM_WIDTH)
            subgames = wider_estimate**2 / subgames
            self._check_size(subgames, positions)
        return subgames, samples

    def _check_size(self, subgames: float, mean_positions: float) -> None:
        max_subgames = MAX_ONE_MOVE_SUBGAMES if self._decomposition.after_every_step else MAX_SUBGAMES
        for count, unit, limit in [
            (subgames * mean_positions, "positions", MAX_POSITIONS),
            (subgames, "public states", max_subgames),
        ]:
            if count > limit:
                size = f"{float(f'{count:.2g}'):,.0f}" if count < 1e15 else f"{count:.0e}"
                raise _OverLimit(
                    f"{self._spec} is too large: it has some {size} {unit}, and the limit is {limit:,}"
                )

    def _capture_recapture(self, width: int) -> tuple[float, PublicStates]:
        """The Lincoln-Petersen estimate of the number of public states, from what two searches share."""
        first_met, first_samples = self._search(ONE_DEAL, width, GENERATIONS)
        second_met, second_samples = self._search(ONE_DEAL, width, GENERATIONS)
        shared = int(np.count_nonzero(first_met.find(second_met.keys) != MISSING))
        return len(first_met) * len(second_met) / shared, PublicStates.join([first_samples, second_samples])

    def _search(self, extent: int, width: int, generations: int) -> tuple[Index, PublicStates]:
        """A stochastic beam search, steered to new public states and to full tables, hence to long games.

        Returns the keys of the states met, and the states that it went on from.
        """
        starts = self._every_card.initial_states()
        beam = starts.take(np.arange(width) % len(starts.keys))
        met = Index()
        beams: list[PublicStates] = []
        leaves = 0
        while len(beams) < generations and leaves < MAX_SEARCH_LEAVES:
            beams.append(beam)
            met.add(beam.keys)
            batches = list(self._every_card.build(beam, extent, self._seeds(width)))
            leaves += sum(len(batch.leaves.exits) for batch in batches)
            exits = PublicStates.join([batch.exits for batch in batches])
            going_on = np.flatnonzero(exits.actions != GAME_OVER)
            if not len(going_on):
                break
            players_left = exits.players_left()[going_on]
            is_new = met.add(exits.keys[going_on]).is_new
            weights = 3.0**players_left / np.bincount(players_left)[players_left] * (0.02 + is_new)
            by_weighted_lot = going_on[np.argsort(self._rng.exponential(1 / weights))]
            beam = exits.take(np.resize(by_weighted_lot, width))
        return met, PublicStates.join(beams)

    def _mean_positions(self, dealt_as: Integers, samples: PublicStates) -> float:
        """Of a subgame, by Knuth's (1975) estimate from the branching along single lines."""
        builder = SubgameBuilder(self._spec, self._decomposition, dealt_as)
        batches = builder.build(samples.take(self._pick(samples, LINES)), ONE_LINE, self._seeds(LINES))
        return float(np.concatenate([batch.totals.positions for batch in batches]).mean())

    def _leaves_of_one_deal(self, samples: PublicStates) -> float:
        """About how many a traversal of ONE_DEAL has."""
        batch = next(self._every_card.build(samples.take(self._pick(samples, 64)), ONE_DEAL, self._seeds(64)))
        return len(batch.leaves.exits) / batch.subgames

    def _seeds(self, count: int) -> Integers:
        return self._rng.integers(1 << 63, size=count)

    def _pick(self, samples: PublicStates, count: int) -> Integers:
        """Indices into `samples`, with every public state as likely however often it was met."""
        numbers = Index().add(samples.keys).numbers
        weights = 1 / np.bincount(numbers)[numbers]
        return self._rng.choice(len(weights), count, p=weights / weights.sum())

    # Which cards are isomorphic.

    def _isomorphic_cards(self, samples: PublicStates) -> Integers:
        """By card, the lowest of its class. Cards of a rank share one, unless a swap changes a deal."""
        builder = self._every_card
        deck = np.unique(builder.deck).tolist()
        deals = max(16, int(PERMUTATION_DEALS * min(1, 16 / self._leaves_of_one_deal(samples))))
        card_classes = BY_RANK
        distinct_pairs: set[tuple[int, int]] = set()
        passed_in_a_row = 0
        while passed_in_a_row < PERMUTATIONS:
            classes = [
                [card for card in deck if card_classes[card] == lowest]
                for lowest in np.unique(card_classes[deck])
            ]
            permutation = EVERY_CARD.copy()
            for cards in classes:
                permutation[cards] = self._rng.permutation(cards)
            roots = samples.take(self._pick(samples, deals))
            seeds = self._seeds(deals)
            checksums = _checksums(builder, roots, ONE_DEAL, seeds)
            changed = _differ(checksums, _checksums(builder, roots, ONE_DEAL, seeds, permutation))
            if not changed.any():
                passed_in_a_row += 1
                continue

            passed_in_a_row = 0
            telling = np.flatnonzero(changed)[:SWAP_DEALS]
            pairs = self._distinct_pairs(classes, roots.take(telling), seeds[telling], checksums[telling])
            if not pairs:  # no single swap shows it
                return EVERY_CARD
            distinct_pairs |= pairs
            card_classes = _classes_without(distinct_pairs, deck)
        return card_classes

    def _distinct_pairs(
        self, classes: list[list[int]], roots: PublicStates, seeds: Integers, checksums: Doubles
    ) -> set[tuple[int, int]]:
        """The pairs of cards of one class whose swap changes any of these deals."""
        pairs = set()
        for cards in classes:
            for low, high in itertools.combinations(cards, 2):
                swap = EVERY_CARD.copy()
                swap[[low, high]] = [high, low]
                if _differ(checksums, _checksums(self._every_card, roots, ONE_DEAL, seeds, swap)).any():
                    pairs.add((low, high))
        return pairs

    # Whether merged public states are the same.

    def _sampled_merges_hold(
        self, dealt_as: Integers, samples: PublicStates, subgames: float, mean_positions: float
    ) -> bool:
        """Whether play goes on alike from sampled states with one key, on every deal or on the same one."""
        numbers, is_first = Index().add(samples.keys)
        if is_first.all():
            return True
        budget = max(MIN_SAMPLED_POSITIONS, SAMPLED_SHARE * subgames * mean_positions)
        if self._decomposition.after_every_step:
            builder = SubgameBuilder(self._spec, self._decomposition, dealt_as)
            extent = WHOLE
            pairs = min(len(numbers), budget / mean_positions)
        else:
            builder = self._every_card
            extent = ONE_DEAL
            pairs = min(budget / (2 * self._leaves_of_one_deal(samples)), EXHAUSTIVE_SUBGAMES)
        repeats = np.flatnonzero(~is_first)
        indices = repeats[self._pick(samples.take(repeats), max(16, int(pairs)))]
        first_indices = np.flatnonzero(is_first)[numbers[indices]]
        seeds = self._seeds(len(indices))
        checksums = _checksums(builder, samples.take(indices), extent, seeds)
        return not _differ(checksums, _checksums(builder, samples.take(first_indices), extent, seeds)).any()

    def _all_merges_hold(self, card_classes: Integers, samples: PublicStates, subgames: float) -> bool:
        """The same for every record that a game can reach and for every deal, if there are few enough.

        That finds a rule which reads a seat's number or a hidden counter, however rarely it acts. Rules that
        read `steps` must pass it, since no sample shows what they do later on.
        """
        reads_steps = "steps" in self._names_in_rules
        mean_positions = self._mean_positions(card_classes, samples)
        max_subgames = min(EXHAUSTIVE_POSITIONS / mean_positions, EXHAUSTIVE_SUBGAMES)
        if self._decomposition == ONE_TREE:
            return True
        # A game with a solver of its own is compared with that solver in its tests.
        is_needless = self._decomposition.by_record or part(self._spec.game, "solver") is not None
        is_too_large = subgames * self._spec.players > max_subgames  # a record for each rotation at least
        if not reads_steps and (is_needless or is_too_large):
            return True

        by_record = self._decomposition._replace(by_record=True)
        new_builder = functools.partial(SubgameBuilder, self._spec, by_record, card_classes)
        records = Index()
        keys = []
        checksums = []
        for roots, batch in reachable_subgames(new_builder, mean_positions, records):
            keys.append(roots.observation_keys)
            checksums.append(batch.totals.checksums)
            if len(records) > max_subgames and reads_steps:
                raise NotExact(f"the rules of {self._spec} read `table.steps`, so its positions never repeat")
            if len(records) > max_subgames:
                break
        numbers, is_first = Index().add(np.concatenate(keys))
        all_checksums = np.concatenate(checksums)
        return (
            self._decomposition.by_record
            or not _differ(all_checksums, all_checksums[is_first][numbers]).any()
        )


def _classes_without(distinct_pairs: set[tuple[int, int]], deck: list[int]) -> Integers:
    """Put each card into the first class of its rank that holds no card which it is distinct from."""
    card_classes = BY_RANK.copy()
    for card in deck:
        lower_cards = [other for other in deck if BY_RANK[other] == BY_RANK[card] and other < card]
        classes = {card_classes[other] for other in lower_cards}
        barred = {card_classes[other] for other in lower_cards if (other, card) in distinct_pairs}
        card_classes[card] = min(classes - barred, default=card)
    return card_classes


def _checksums(
    builder: SubgameBuilder,
    roots: PublicStates,
    extent: int,
    seeds: Integers,
    relabelled: Integers = EVERY_CARD,
) -> Doubles:
    batches = builder.build(roots, extent, seeds, relabelled)
    return np.concatenate([batch.totals.checksums for batch in batches])


def _differ(checksums: Doubles, others: Doubles) -> Flags:
    """A checksum is a sum over the leaves, so the order of its terms shows in its last digits."""
    return ~np.isclose(checksums, others, rtol=1e-11, atol=0)

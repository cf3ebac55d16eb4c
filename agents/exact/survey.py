"""Sizing a table up by sampled play: where to cut it, which cards are alike, and whether it is too large."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trevite.agents.exact.grower import Grower
from trevite.agents.exact.trees import ACTION, ENDED, ONE_DEAL, ONE_LINE, WHOLE, Cuts, Roots, TooLarge
from trevite.agents.lookup import MISSING, Index
from trevite.common.types import Doubles, Flags
from trevite.envs.chance.script import AT_CHANCE, AT_SHUFFLE, CODES, NEVER
from trevite.envs.chance.scripted import scripted
from trevite.envs.spec import Spec

MAX_POSITIONS = 2_000_000_000  # a few minutes' work
MANY_TREES, MAX_TREES = 100_000, 2_000_000  # that may hold hidden cards, and that fit in memory
WIDTH, GENERATIONS, SCOUTING_ROWS = 512, 160, 1_500_000  # of a search: cuts at a time, how often, and in all
PAIRS, PAIR_POSITIONS = 40_000, 3_000_000  # of merged cuts, to compare
SHUFFLES, SHUFFLE_DEALS, SWAP_DEALS = 8, 20_000, 2_000  # to see whether the rules read suits
FEW_POSITIONS = 5_000_000  # so few that dealing every card is quicker than finding which are alike
RANKS = np.arange(CODES) & ~3

EVERYWHERE, NOWHERE = Cuts(NEVER, everywhere=True), Cuts(NEVER)
# The first that holds is taken: those before it give fewer or smaller trees.
CHOICES = (
    EVERYWHERE,
    *(Cuts(at, False, by) for at in (AT_SHUFFLE, AT_CHANCE) for by in (False, True)),
    NOWHERE,
)


@dataclass(frozen=True)
class Plan:
    """How to grow a table's forest, or why not."""

    refusal: str | None = None
    cuts: Cuts = NOWHERE
    alike: list[int] = field(default_factory=list)
    trees: float = np.inf  # both as estimated
    positions: float = np.inf
    may_forget: bool = False  # an observation may stand for more than one history


def forgets(spec: Spec) -> str:
    return f"the observation of {spec} leaves out something that a player knows and that matters"


def _too_large(spec: Spec, count: float, what: str, limit: int) -> str:
    size = f"{float(f'{count:.2g}'):,.0f}" if count < 1e15 else f"{count:.0e}"
    return f"{spec} is too large: it has some {size} {what}, and the limit is {limit:,}"


def survey(spec: Spec, choices: tuple[Cuts, ...] = CHOICES) -> Plan:
    """The same table always gets the same plan."""
    useless = set() if scripted(spec.game).shuffles else {Cuts(AT_SHUFFLE), Cuts(AT_SHUFFLE, by_record=True)}
    if any(kind.private for kind in spec.game.events.kinds):
        useless.add(EVERYWHERE)
    large, cause = [], ""
    for cuts in (cuts for cuts in choices if cuts not in useless):
        try:
            plan = _Survey(spec, cuts).plan()
        except TooLarge:
            plan = Plan(f"{spec} is too large: its trees are too deep or too wide to hold", cuts)
        if plan is None:
            cause = " (equal observations hide differences that matter, so few positions merge)"
        elif plan.refusal:
            large.append(replace(plan, refusal=plan.refusal + cause))
            useless.add(cuts._replace(by_record=True))
        else:
            return plan
    return min(large, key=lambda plan: plan.positions == np.inf, default=Plan(forgets(spec)))


class _Survey:
    def __init__(self, spec: Spec, cuts: Cuts) -> None:
        self.spec, self.cuts, self.rng = spec, cuts, np.random.default_rng(0)
        self.plain, self.by_rank = Grower(spec, cuts), Grower(spec, cuts, RANKS)

    def plan(self) -> Plan | None:
        """None if cuts that would be merged differ."""
        met, samples = self._search(ONE_LINE, WIDTH // 2, GENERATIONS // 8)
        trees, size = float(len(met)), self._tree_size(self.by_rank, samples)
        if not self._refusal(trees, size):
            trees, samples = self._count_cuts(min(WIDTH, 64 + 2 * len(met)))
            size = self._tree_size(self.by_rank, samples)
        if not self._refusal(trees, size) and trees > MANY_TREES:
            # Searches miss the rare cuts, and a wider one misses fewer: allow for as much again.
            trees = self._count_cuts(8 * WIDTH)[0] ** 2 / trees
        if not self._refusal(trees, size):
            every_card = trees * self._tree_size(self.plain, samples) < FEW_POSITIONS
            alike = (
                np.arange(CODES)
                if every_card or scripted(self.spec.game).reads_deck
                else self._alike(samples)
            )
            grower = Grower(self.spec, self.cuts, alike)
            size = self._tree_size(grower, samples)
        if refusal := self._refusal(trees, size):
            return Plan(refusal, self.cuts, [], trees, trees * size)
        if not self._merges_rightly(grower, samples, size):
            return None
        may_forget = not self.cuts.everywhere and self._may_forget(grower, samples)
        return Plan(None, self.cuts, alike.tolist(), trees, trees * size, may_forget)

    def _refusal(self, trees: float, size: float) -> str | None:
        most_trees = MAX_TREES if self.cuts.everywhere else MANY_TREES
        if trees * size > MAX_POSITIONS:
            return _too_large(self.spec, trees * size, "positions", MAX_POSITIONS)
        return _too_large(self.spec, trees, "public positions", most_trees) if trees > most_trees else None

    def _count_cuts(self, width: int) -> tuple[float, Roots]:
        """Lincoln and Petersen's estimate, from what two searches both meet."""
        (first, samples), (second, more) = (self._search(ONE_DEAL, width, GENERATIONS) for _ in range(2))
        both = int(np.count_nonzero(first.find(second.keys) != MISSING))
        return len(first) * len(second) / both, Roots.join([samples, more])

    def _seeds(self, count: int) -> Any:
        return self.rng.integers(1 << 63, size=count)

    def _search(self, extent: int, width: int, generations: int) -> tuple[Index, Roots]:
        """The cuts met, and those gone on from. It favours new ones, and full tables."""
        roots, met, rows = self.plain.beginnings(), Index(), 0
        roots = roots.take(np.arange(width) % len(roots.keys))
        samples: list[Roots] = []
        while len(samples) < generations and rows < SCOUTING_ROWS:
            samples.append(roots)
            met.add(roots.keys)
            grown = list(self.plain.grow(roots, extent, self._seeds(width)))
            rows += sum(len(trees.endings.exits) for trees in grown)
            roots = Roots.join([trees.exits for trees in grown])
            going = np.flatnonzero(roots.scripts[:, ACTION] != ENDED)
            if not len(going):
                break
            staying = (roots.places[going] < self.spec.players).sum(axis=1)
            weights = 3.0**staying / np.bincount(staying)[staying] * (0.02 + met.add(roots.keys[going])[1])
            roots = roots.take(np.resize(going[np.argsort(self.rng.exponential(1 / weights))], width))
        return met, Roots.join(samples)

    def _pick(self, samples: Roots, count: int) -> Any:
        """Rows of `samples`, with every cut as likely."""
        numbers = Index().add(samples.keys)[0]
        weights = 1 / np.bincount(numbers)[numbers]
        return self.rng.choice(len(weights), count, p=weights / weights.sum())

    def _tree_size(self, grower: Grower, samples: Roots) -> float:
        """Knuth's estimate, from the ways to branch along single lines."""
        roots = samples.take(self._pick(samples, 4096))
        grown = grower.grow(roots, ONE_LINE, self._seeds(len(roots.keys)))
        return float(np.concatenate([trees.sizes for trees in grown]).mean())

    def _affordable(self, samples: Roots, most: int) -> int:
        """How many trees of ONE_DEAL take no more work than `most` small ones."""
        trees = next(self.plain.grow(samples.take(self._pick(samples, 64)), ONE_DEAL, self._seeds(64)))
        return max(16, int(most * min(1, 16 * len(trees.ends) / len(trees.endings.exits))))

    def _alike(self, samples: Roots) -> Any:
        """Cards of one rank are alike unless some deal goes otherwise when they change places."""
        alike, deck = RANKS.copy(), np.unique(self.plain.deck).tolist()
        apart: set[tuple[int, int]] = set()
        count, passed = self._affordable(samples, SHUFFLE_DEALS), 0
        while passed < SHUFFLES:
            kinds = [[card for card in deck if alike[card] == kind] for kind in np.unique(alike[deck])]
            faces = np.arange(CODES)
            for cards in kinds:
                faces[cards] = self.rng.permutation(cards)
            roots, seeds = samples.take(self._pick(samples, count)), self._seeds(count)
            marks = _marks(self.plain, roots, ONE_DEAL, seeds)
            told = np.flatnonzero(_differ(marks, _marks(self.plain, roots, ONE_DEAL, seeds, faces)))[
                :SWAP_DEALS
            ]
            passed = 0 if len(told) else passed + 1
            if not len(told):
                continue
            known = len(apart)
            for pair in (pair for cards in kinds for pair in itertools.combinations(cards, 2)):
                swapped = np.arange(CODES)
                swapped[list(pair)] = pair[::-1]
                if _differ(
                    marks[told], _marks(self.plain, roots.take(told), ONE_DEAL, seeds[told], swapped)
                ).any():
                    apart.add(pair)
            if len(apart) == known:  # no one swap shows it
                return np.arange(CODES)
            for card in deck:
                lower = [other for other in deck if RANKS[other] == RANKS[card] and other < card]
                barred = {alike[other] for other in lower if (other, card) in apart}
                alike[card] = min({alike[other] for other in lower} - barred, default=card)
        return alike

    def _merges_rightly(self, grower: Grower, samples: Roots, size: float) -> bool:
        """Whether play goes on alike from cuts with one key: in every way, or else with the same luck."""
        numbers, is_first = Index().add(samples.keys)
        if is_first.all():
            return True
        extent, count = ONE_DEAL, self._affordable(samples, min(PAIRS, len(numbers) // 2))
        if self.cuts.everywhere:
            extent, count = WHOLE, max(16, min(PAIRS, int(PAIR_POSITIONS / size)))
        later = np.flatnonzero(~is_first)
        rows = later[self._pick(samples.take(later), count)]
        pairs, seeds = (rows, np.flatnonzero(is_first)[numbers[rows]]), self._seeds(count)
        chosen = grower if self.cuts.everywhere else self.plain
        return not _differ(*(_marks(chosen, samples.take(each), extent, seeds) for each in pairs)).any()

    def _may_forget(self, grower: Grower, samples: Roots) -> bool:
        if self.cuts.by_record or self.cuts == NOWHERE:
            return True
        keys = next(grower.grow(samples.take(self._pick(samples, 1)))).decisions.keys
        # One deal from each cut shows whether an observation comes after two of them.
        cuts = samples.take(Index().add(samples.keys)[1])
        across = [trees.decisions.keys for trees in grower.grow(cuts, ONE_DEAL)]
        return any(len(Index(each)) < len(each) for each in (keys, np.concatenate(across)))


def _marks(grower: Grower, roots: Roots, extent: int, seeds: Any, faces: Any = None) -> Doubles:
    return np.concatenate([trees.marks for trees in grower.grow(roots, extent, seeds, faces)])


def _differ(marks: Doubles, others: Doubles) -> Flags:
    return ~np.isclose(marks, others, rtol=1e-11, atol=0)

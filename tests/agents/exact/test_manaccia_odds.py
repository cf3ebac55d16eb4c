import math
from fractions import Fraction

import numpy as np
import pytest
from exact_tables import within_chance

from trevite import envs

COUNTS = np.arange(80) % 10 + 1


def chance_of_no_match(ranks):
    """By inclusion and exclusion. `ways[k]` counts the ways to force k matches."""
    ways = np.array([1], object)
    for rank in range(1, 11):
        cards, places = int((ranks == rank).sum()), int((rank == COUNTS).sum())
        forced = [math.comb(places, k) * math.perm(cards, k) for k in range(places + 1)]
        ways = np.convolve(ways, np.array(forced, object))
    return float(sum(Fraction((-1) ** k * each, math.perm(len(ranks), k)) for k, each in enumerate(ways)))


def test_two_packs_pass_without_a_match_at_the_known_rate():
    tables, deals, clean = 10_000, 40, 0
    batch = envs.Batch("manaccia", tables=tables, players=4)
    for seed in range(deals):
        batch.reset(seed)
        ranks = batch._core.records["deck"][:, :80] // 4
        clean += (ranks != COUNTS).all(axis=1).sum()
    exact = chance_of_no_match(ranks[0])
    assert exact == pytest.approx(0.000230968, abs=1e-9)
    assert within_chance(clean / (tables * deals), exact, tables * deals)

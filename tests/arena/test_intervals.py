import numpy as np
import pytest
from scipy import stats

from trevite.arena.evaluation import MAX_GAMES
from trevite.arena.stats.intervals import Tally, win_rate_from_regrets


@pytest.mark.parametrize(("wins", "games"), [(0, 1), (1, 1), (1, 2), (3, 10), (0, 200), (25_100, 100_000)])
def test_for_wins_and_losses_the_interval_is_clopper_and_pearsons(wins, games):
    low, high = stats.binomtest(wins, games).proportion_ci()
    found = Tally(np.arange(games) < wins).interval(0, 1)
    assert found == pytest.approx((low, high), abs=(high - low) / 200)


@pytest.mark.parametrize("values", [[0.3], [0] * 48 + [0.02, 0.6], [0, 0.1, 0.5, 1.7], np.linspace(0, 1, 30)])
def test_the_ends_are_quantiles_of_a_randomly_weighted_mean(values):
    weights = np.random.default_rng(0).dirichlet(np.ones(len(values) + 1), 100_000)
    low, high = Tally(values).interval(0, 1)
    assert np.mean(weights @ [*values, 0] < low) == pytest.approx(0.025, abs=0.003)
    assert np.mean(weights @ [*values, max(1, *values)] > high) == pytest.approx(0.025, abs=0.003)


def test_many_values_give_the_normal_interval_in_any_order_and_in_any_pieces():
    values = np.random.default_rng(0).beta(2, 5, 200_000)
    reach = 1.96 * values.std() / len(values) ** 0.5
    whole, pieces = Tally(values), Tally()
    for piece in np.array_split(np.sort(values), 3):
        pieces.add(piece)
    assert whole.interval(0, 1) == pytest.approx(values.mean() + np.array([-reach, reach]), abs=reach / 50)
    assert pieces.interval(0, 1) == pytest.approx(whole.interval(0, 1), abs=1e-9)
    assert whole.variance == pytest.approx(values.var(), rel=1e-4)


@pytest.mark.parametrize("chance", [0.005, 0.02, 0.5])
def test_rare_large_regrets_are_covered_though_they_have_no_bound(chance):
    rng = np.random.default_rng(0)
    samples = (rng.random((200, 200)) < chance) * rng.exponential(0.6, (200, 200))
    low, high = np.array([win_rate_from_regrets(0.6, sample)[1] for sample in samples]).T
    assert np.mean((low <= 0.6 - 0.6 * chance) & (0.6 - 0.6 * chance <= high)) >= 0.93


def test_a_win_rate_from_regrets_stays_between_zero_and_the_best_responses():
    assert win_rate_from_regrets(0.4, [0] * 200) == (0.4, (pytest.approx(0.4 - 0.0183, abs=1e-4), 0.4))
    rate, (low, high) = win_rate_from_regrets(0.4, [1.5])
    assert (rate, low) == (0, 0) and 0.3 < high < 0.4


def test_the_interval_keeps_its_precision_over_the_most_games():
    tally = Tally([0, 1])
    tally._bin_counts *= 5e11
    tally.count, tally._sum = MAX_GAMES, MAX_GAMES / 2
    assert np.ptp(tally.interval(0, 1)) == pytest.approx(1.96e-6, rel=0.01)

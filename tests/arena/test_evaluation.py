import gc
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from players import Rule, untrained
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from trevite import agents, arena, envs
from trevite.arena.evaluation import default_games
from trevite.arena.matches import play_games
from trevite.arena.stats.intervals import wilson_interval
from trevite.envs.spec import Spec


@pytest.mark.parametrize("paired", [False, True])
def test_the_result_depends_on_the_seed_and_not_on_tables_or_threads(paired):
    def result(**options):
        return arena.evaluate(untrained("stop", 3), "random", games=700, paired=paired, **options)

    assert result() == result(tables=33) == result(tables=256, threads=2)
    assert result().win_rate != result(seed=1).win_rate


def test_the_agent_takes_every_seat_in_turn():
    blind_seat = {"noise": [0, 0, 100], "decks": 1, "ticks": 2}
    result = arena.evaluate("expert", game="manaccia", players=3, rules=blind_seat, games=30)
    assert (result.win_rate, result.fair_share) == pytest.approx((2 / 3, 2 / 3))


@pytest.mark.parametrize("game", ["stop", "manaccia"])
def test_those_still_in_share_a_truncated_game(game):
    result = arena.evaluate("random", game=game, players=3, rules={"max_steps": 1}, games=50)
    assert (result.truncated, result.verdict, result.games_needed) == (50, "not distinguishable", None)
    assert result.win_rate == pytest.approx(result.fair_share)
    assert "max_steps" in str(result)


@pytest.mark.parametrize(("wins", "games"), [(0, 1), (1, 1), (3, 10), (0, 500), (251_000, 1_000_000)])
def test_the_interval_is_wilsons(wins, games):
    expected = stats.binomtest(wins, games).proportion_ci(method="wilson")
    assert wilson_interval(wins / games, games) == pytest.approx(expected, abs=1e-12)


@pytest.mark.slow
def test_intervals_cover_the_fair_share_95_times_in_100_where_nothing_is_decided():
    table = {"game": "salta_cavallo", "players": 3, "rules": {"lives": 1}, "games": 300}
    verdicts = [arena.evaluate("expert", "random", seed=seed, **table).verdict for seed in range(400)]
    assert verdicts.count("not distinguishable") / 400 == pytest.approx(0.95, abs=0.03)


@pytest.mark.slow
def test_paired_intervals_are_narrower_and_still_cover_the_true_rate():
    table = {"game": "stop", "players": 2, "rules": {"lives": 1}}
    truth = arena.evaluate("expert", "casual", games=1_000_000, seed=1000, **table).win_rate
    runs = [arena.evaluate("expert", "casual", games=1000, seed=k, paired=True, **table) for k in range(150)]
    low, high = np.array([run.ci95 for run in runs]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert (high - low).max() < np.ptp(wilson_interval(truth, 1000))


def test_the_verdict_follows_the_interval_and_says_how_many_games_would_settle_it():
    close = arena.Evaluation("a", "b", Spec.of("stop"), seed=0, games=10_000, win_rate=0.255, truncated=0)
    assert (close.verdict, close.games_needed) == ("not distinguishable", 59_000)
    assert "about 59,000 games" in str(close)
    better, worse = replace(close, games=59_000), replace(close, win_rate=0.24)
    assert (better.verdict, worse.verdict, better.games_needed) == ("better", "worse", None)


def test_the_opponent_supplies_the_table_when_the_agent_has_none():
    assert (
        str(arena.evaluate("expert", untrained("stop", 3, lives=1), games=5).spec)
        == "Stop, 3 players, lives=1"
    )


@pytest.fixture
def no_garbage_collection():
    gc.disable()
    yield
    gc.enable()


def fill_the_free_lists():
    """Python keeps 2,000 freed tuples of each small length, and `tracemalloc` counts those as in use.

    A full garbage collection drops them, so otherwise a peak depends on when the last one was.
    """
    tuples = [(0,) * length for length in range(1, 21) for _ in range(2000)]
    tuples.clear()


@pytest.mark.usefixtures("no_garbage_collection")
def test_ten_times_the_games_take_no_more_memory():
    def peak(games):
        fill_the_free_lists()
        tracemalloc.start()
        arena.evaluate("expert", game="stop", players=2, games=games, tables=1024)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(50_000) < 1.1 * peak(5000)


def test_agents_get_one_blas_thread_and_the_caller_gets_its_own_back():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during = set()

    def keep(observations, masks):
        during.update(blas_threads())
        return np.zeros(len(masks))

    with threadpool_limits(2):
        before = blas_threads()
        arena.evaluate(Rule(keep), game="stop", players=2, games=2)
        assert (during, blas_threads()) == ({1}, before)


@pytest.mark.slow
def test_heuristics_are_evaluated_without_the_heavy_libraries():
    script = (
        "import sys; from trevite import arena; arena.evaluate('expert', game='stop', games=5);"
        "print(sorted({'torch', 'scipy.stats', 'scipy.optimize', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(("players", "games", "cards"), [(2, 40_000, 20.148532), (10, 4000, 276.8)])
def test_salta_cavallo_takes_the_known_number_of_cards(players, games, cards):
    batch, turned = envs.Batch("salta_cavallo", 2000, players, games=games), 0
    batch.reset()
    while not batch.finished:
        turned += np.count_nonzero(batch.seats >= 0)
        batch.step(np.zeros(2000, int))
    assert turned / games == pytest.approx(cards, rel=0.02)


def test_the_first_called_in_salta_cavallo_wins_as_often_as_the_exact_odds_say():
    games, wins = 100_000, 0.0
    batch = envs.Batch("salta_cavallo", games, 2)
    batch.reset()
    seated = [agents.load("random", "salta_cavallo", 2)]
    played = play_games(Spec.of("salta_cavallo", 2), seated, lambda each: np.zeros((len(each), 2)), games, 0)
    for indices, shares, _ in played:
        wins += shares[np.arange(len(indices)), batch.seats[indices, 0]].sum()
    assert wins / games == pytest.approx(0.4748691275, abs=0.005)


def test_by_default_an_agent_that_searches_plays_fewer_games_also_within_a_mixture():
    spec = Spec.of("stop", 5)
    searching = agents.Mixture(["search@4", "expert"]).for_table(spec)
    assert default_games(spec, [searching]) == 2000
    assert default_games(spec, [agents.load("expert", "stop", 5)]) == 100_000

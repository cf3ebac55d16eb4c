"""The libraries' own conformance tests, on every game at small, middling and full tables."""

import contextlib
import functools
import io
import warnings

import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from trevite import envs
from trevite.envs.registry import find

GAMES = ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"]
TABLES = [(game, players) for game in GAMES for players in (2, 7, 30, find(game).most_players)]
STEPS = 600  # the tests count cycles, in which every agent moves
every_table = pytest.mark.parametrize(("game", "players"), [*TABLES, ("stop", 10)])


@contextlib.contextmanager
def no_warnings(*, masks_ignored=False):
    """`masks_ignored` is for the tests that play masked actions, of which we rightly warn."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if masks_ignored:
            warnings.filterwarnings("ignore", r"action \d+ is not legal")
        yield


@pytest.mark.slow
@every_table
def test_api_test_and_seed_test_pass_without_warnings(game, players):
    make = functools.partial(envs.env, game, players)
    with no_warnings():
        # Salta cavallo has one action, and PettingZoo remarks on any mask of length 1.
        if not find(game).has_decisions:
            warnings.filterwarnings("ignore", "Action mask is a single number")
        zoo.api_test(make(), STEPS // players)
        zoo.seed_test(make, STEPS // players)


@pytest.mark.slow
@every_table
def test_the_parallel_tests_and_state_test_pass(game, players):
    make = functools.partial(envs.parallel_env, game, players)
    with no_warnings():
        zoo.parallel_api_test(make(), STEPS // players)
    with no_warnings(masks_ignored=True):
        zoo.parallel_seed_test(make, 5)
        zoo.state_test(envs.env(game, players), make(), 3)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("max_steps", [9, 1_000_000])
def test_the_api_tests_pass_over_whole_games_whether_finished_or_cut_short(game, max_steps):
    rules = {"max_steps": max_steps} | ({"decks": 1, "ticks": 1} if game == "manaccia" else {})
    with no_warnings():
        warnings.filterwarnings("ignore", "Action mask is a single number")
        zoo.api_test(envs.env(game, 3, **rules), 1000)
        zoo.parallel_api_test(envs.parallel_env(game, 3, **rules), 1000)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "players"), TABLES)
def test_render_test_passes(game, players):
    with no_warnings(), contextlib.redirect_stdout(io.StringIO()) as printed:
        zoo.render_test(functools.partial(envs.env, game, players))
    assert find(game).title in printed.getvalue()


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_gymnasiums_and_sb3s_check_env_pass(game, players):
    with no_warnings(masks_ignored=True):
        check_env(envs.gym_env(game, players), skip_render_check=players > 2)
        check_sb3_env(envs.gym_env(game, players))

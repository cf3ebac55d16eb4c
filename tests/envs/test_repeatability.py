"""A game depends on its seed, its number and its moves, and on nothing else."""

import copy
import os
import pickle
import random
import subprocess
import sys

import fingerprint
import numpy as np
import pytest
from tables import every_game, everything_told, random_turns, started

from trevite import envs

COPIES = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))], ids=["deepcopy", "pickle"]
)


@COPIES
@every_game
def test_a_copy_taken_at_any_step_goes_on_identically_and_independently(game, duplicate):
    players, rules = 3, {"max_steps": 30}
    env, twin = started(game, players, rules), started(game, players, rules)
    for action in random_turns(env):
        original, twin, state = twin, duplicate(twin), twin.state().tolist()
        assert twin.agent_selection == env.agent_selection
        assert twin.last(observe=False) == env.last(observe=False)
        twin.step(action)
        assert original.state().tolist() == state
    assert everything_told(twin, "player_0") == everything_told(env, "player_0")
    env.reset(), twin.reset()
    assert everything_told(twin, "player_0") == everything_told(env, "player_0")


@COPIES
@every_game
def test_copies_of_the_parallel_interface_and_of_a_batch_go_on_identically(game, duplicate):
    env, batch = started(game, 3, face=envs.parallel_env), envs.Batch(game, 4, 3)
    batch.reset()
    env.step(dict.fromkeys(env.agents, 0))
    batch.step(np.zeros_like(batch.seats))
    env_twin, batch_twin = duplicate(env), duplicate(batch)
    for each in env, env_twin:
        each.step(dict.fromkeys(each.agents, 0))
    for each in [batch] * 50 + [batch_twin] * 50:
        each.step(np.zeros_like(each.seats))
    assert env.state().tolist() == env_twin.state().tolist()
    assert batch.observations.tolist() == batch_twin.observations.tolist()


@every_game
def test_the_global_generators_are_neither_read_nor_changed(game):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]

    before = states()
    env = started(game, 3, {"max_steps": 20}, seed=None)
    list(random_turns(envs.from_view(env.view(env.agent_selection))))
    envs.Batch(game, 2, 3, seed=None).reset()
    assert states() == before


@every_game
def test_other_seeds_and_later_games_differ(game):
    env, states = envs.env(game, 4), set()
    for seed in 0, None, None, 1, None, 2**64 - 1:
        env.reset(seed=seed)
        env.step(0)
        states.add(env.state().tobytes())
    assert len(states) == 6


@pytest.mark.slow
@pytest.mark.parametrize("variable", [{"PYTHONHASHSEED": "123"}, {"NUMBA_DISABLE_JIT": "1"}], ids=str)
def test_another_process_plays_the_same_games(variable):
    expected = fingerprint.of_all_games()
    command = [sys.executable, "-W", "error", fingerprint.__file__]
    done = subprocess.run(command, env=os.environ | variable, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines() == expected, done.stderr


@every_game
def test_game_k_is_the_same_at_any_batch_size_and_exactly_k_games_are_played(game):
    alone, *others = (fingerprint.of_batch(game, tables, games=11) for tables in (1, 4, 11, 16))
    assert sorted(alone) == list(range(11))
    assert others == [alone] * 3


@pytest.mark.parametrize("game", ["stop", "manaccia"])
def test_game_k_is_the_same_on_any_number_of_threads(game):
    one, *more = (fingerprint.of_batch(game, 7, games=20, threads=threads) for threads in (1, 2, 5))
    assert more == [one] * 2


@pytest.mark.parametrize("tables", [255, 256, 1001])
def test_threads_that_help_each_other_step_every_table_exactly_once(tables):
    one, two = batches = [envs.Batch("stop", tables, 7, threads=threads) for threads in (1, 2)]
    for batch in batches:
        batch.reset()
        for step in range(300):
            batch.step((batch.seats + step) % 2)
    np.testing.assert_array_equal(two.game_index, one.game_index)
    np.testing.assert_array_equal(two.observations, one.observations)


def test_tables_with_no_game_left_have_no_mover_and_ignore_their_actions():
    batch = envs.Batch("stop", 3, 2, games=2, max_steps=1)
    batch.reset()
    assert batch.game_index.tolist() == [0, 1, -1]
    batch.step([[0], [0], [99]])
    assert (batch.done.tolist(), batch.finished) == ([True, True, False], True)
    batch.step([[7], [7], [7]])
    assert batch.seats.tolist() == [[-1]] * 3
    assert not any(each.any() for each in (batch.done, batch.rewards, batch.masks, batch.observations))


def test_a_reset_starts_a_batch_again_from_game_0():
    batch = envs.Batch("stop", 8, seed=3)
    batch.reset()
    first = batch.observations.tolist()
    for _ in range(60):
        batch.step(np.ones(8, int))
    assert batch.game_index.min() >= 8
    batch.reset()
    assert (batch.game_index.tolist(), batch.observations.tolist()) == (list(range(8)), first)

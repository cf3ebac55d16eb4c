"""Actions outside the space, masked actions, and steps out of turn."""

import copy
import warnings

import numpy as np
import pytest
from tables import every_game, everything_told, of_type, play, random_turns, short_games, started

from trevite import envs

SHORT_STAKES = {"dealer": 2, "lives": [3, 2, 1]}


@every_game
def test_an_action_outside_the_space_raises_and_changes_nothing(game):
    env, twin = started(game, 3), started(game, 3)
    for action in -1, env.action_space("player_0").n, 2**70, 0.0, "0", None, [0], np.float32(0):
        with pytest.raises(envs.InputError, match="actions run from 0 to"):
            env.step(action)
    play(env, 0, 0, 0), play(twin, 0, 0, 0)
    assert everything_told(env, "player_0") == everything_told(twin, "player_0")


@every_game
def test_one_bad_action_in_a_joint_step_raises_and_changes_nothing(game):
    env = started(game, 3, face=envs.parallel_env)
    before, fine = env.state().tolist(), dict.fromkeys(env.agents, 0)
    for actions, message in [
        (fine | {"player_2": 99}, "actions run from 0"),
        (fine | {"player_3": 0}, "there is no agent 'player_3'"),
        ({}, "is to move, and has no action"),
        ([0, 0, 0], "a dict"),
    ]:
        with pytest.raises(envs.InputError, match=message):
            env.step(actions)
    assert env.state().tolist() == before


@every_game
def test_one_bad_action_in_a_batch_raises_and_changes_nothing(game):
    batch = envs.Batch(game, 5, 3)
    batch.reset()
    before, fine = batch._core.records.tobytes(), np.zeros_like(batch.seats)
    for last in -1, batch.masks.shape[2], 2**62:
        with pytest.raises(envs.InputError, match="actions run from 0"):
            batch.step(np.r_[fine[1:], fine[:1] + last])
    for actions in fine[1:], fine.astype(float), 0, None, [[0], [0, 0]]:
        with pytest.raises(envs.InputError, match="must be integers of shape"):
            batch.step(actions)
    assert batch._core.records.tobytes() == before


@short_games
def test_the_mask_equals_the_moves_accepted(game, players, rules):
    env = started(game, players, rules | {"strict": True})
    for turn, action in enumerate(random_turns(env)):
        if action is None or turn > 15:
            continue
        for each, legal in enumerate(env.last()[0]["action_mask"]):
            if legal:
                copy.deepcopy(env).step(each)
            else:
                with pytest.raises(envs.InputError, match=f"action {each} is not legal"):
                    env.step(each)
    assert env.view("player_0")["over"]


def test_a_stake_too_high_falls_to_the_highest_on_the_same_side_with_one_warning():
    env = started("giardino_fiorito", 3, deck=["2D", "2C", "2S", "2B", "3D", "4D"], **SHORT_STAKES)
    with pytest.warns(UserWarning, match="action 5 is not legal") as caught:
        play(env, 5, 2)
    assert len(caught) == 1
    assert of_type(env.events("player_0"), "bet") == [(0, 1, 2), (1, 0, 1)]
    assert env.infos["player_0"] == {"illegal_action": 5, "replaced_by": 4}
    assert env.infos["player_1"] == {"illegal_action": 2, "replaced_by": 0}


def test_the_mark_in_infos_goes_with_the_next_legal_move():
    env = started("manaccia", 3, dealer=2, deck=["1D"])
    with pytest.warns(UserWarning, match="action 1 is not legal"):
        play(env, 1, 0, 0, 1, 0, 0)
    assert env.infos["player_0"] == {"illegal_action": 1, "replaced_by": 0}
    assert play(env, 0).infos["player_0"] == {}


def test_a_waiting_player_in_parallel_may_only_give_0():
    actions = {"player_0": 0, "player_1": 1}
    with pytest.warns(UserWarning, match="action 1 is not legal for player_1"):
        infos = started("stop", 3, face=envs.parallel_env, dealer=2).step(actions)[4]
    assert infos == {"player_0": {}, "player_1": {"illegal_action": 1, "replaced_by": 0}, "player_2": {}}
    with pytest.raises(envs.InputError, match="not legal for player_1"):
        started("stop", 3, {"strict": True}, face=envs.parallel_env, dealer=2).step(actions)


def test_a_waiting_players_mask_is_zeros_in_aec():
    env = started("stop", 3, dealer=2)
    assert [env.observe(agent)["action_mask"].tolist() for agent in env.agents] == [[1, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("game", "rules"), [("giardino_fiorito", {"lives": 2}), ("manaccia", {"spoken_count": True, "ticks": 2})]
)
def test_a_batch_replaces_masked_actions_as_one_table_does_and_warns_once(game, rules):
    batch, env = envs.Batch(game, 1, 8, **rules), started(game, 8, rules, face=envs.parallel_env)
    batch.reset()
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(6):
            actions = rng.integers(batch.masks.shape[2], size=batch.seats.shape)
            env.step({f"player_{seat}": each for seat, each in zip(batch.seats[0], actions[0], strict=True)})
            batch.step(actions)
            assert batch.view(0, 0) == env.view("player_0")
    assert len(caught) == 2


def test_a_strict_batch_refuses_a_masked_action():
    batch = envs.Batch("giardino_fiorito", 2, lives=1, strict=True)
    batch.reset()
    with pytest.raises(envs.InputError, match="1 of these actions are not legal"):
        batch.step([[0], [2]])


def test_a_step_before_the_reset_or_after_the_end_says_to_reset():
    finished = started("stop", 2)
    list(random_turns(finished))
    for step in [
        lambda: envs.env("stop").step(0),
        lambda: envs.env("stop").observe("player_0"),
        lambda: envs.env("stop").last(),
        lambda: envs.parallel_env("stop").step({}),
        lambda: envs.Batch("stop", 1).step([[0]]),
        lambda: finished.step(0),
    ]:
        with pytest.raises(envs.InputError, match=r"call reset\(\)"):
            step()


def test_events_since_a_number_are_the_rest_of_the_list_however_long_the_game():
    often, once, gathered = started("stop", 25), started("stop", 25), []
    for action in random_turns(often):
        gathered += often.events("player_3", since=len(gathered))
        once.step(action)
    assert len(gathered) > 1024  # more than the compiled journal holds at once
    assert gathered == once.events("player_3")

import copy
import pickle

import numpy as np
import pytest
from bots import random_network

from trevite import agents, envs
from trevite.agents.loading import opponents_at
from trevite.agents.play.seating import CALLER, Seating, around
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

GAMES = ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"]
QUICK = {"manaccia": {"decks": 1, "ticks": 2}}


class FirstLegal(agents.Agent):
    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1], dtype=np.float32)[masks.argmax(axis=1)]


class LastLegal(agents.Agent):
    def probabilities(self, observations, masks):
        return FirstLegal().probabilities(observations, masks[:, ::-1])[:, ::-1]


class Alternates(agents.Agent):
    """It swaps at every other move of its seat."""

    seat_memory = 1

    def probabilities(self, observations, masks, memory):
        memory += 1
        return np.where(memory % 2 == 0, [1e-9, 1], [1, 1e-9])


def finish(env):
    """The rest of the episode, playing the last legal action."""
    steps = []
    while not steps or not any(steps[-1][2:]):
        observation, *outcome, _ = env.step(np.flatnonzero(env.action_masks())[-1])
        assert observation in env.observation_space
        steps.append((observation.tolist(), *outcome))
    return steps


def payoffs_of_last_legal(env, seed):
    env.reset(seed=seed)
    payoffs = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        payoffs[agent] += reward
        env.step(None if terminated or truncated else np.flatnonzero(seen["action_mask"])[-1])
    return list(payoffs.values())


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("max_steps", [2, 150])
def test_each_seats_rewards_sum_to_its_payoff_at_the_whole_table(game, max_steps):
    rules = QUICK.get(game, {"lives": 1}) | {"max_steps": max_steps}
    seats = [envs.gym_env(game, 4, opponents=LastLegal(), seat=seat, **rules) for seat in range(4)]
    for seed in range(5):
        returns = []
        for env in seats:
            env.reset(seed=seed)
            returns.append(sum(step[1] for step in finish(env)))
        assert returns == payoffs_of_last_legal(envs.env(game, 4, **rules), seed)


def test_a_seat_that_is_out_before_it_acts_is_paid_by_one_forced_step():
    env = envs.gym_env("giardino_fiorito", 3, opponents=FirstLegal(), seat=1, lives=1)
    deck = ["5D", "5C", "5S", "5B", "6D", "2C"]  # seat 0 rightly bets low, and takes seat 1's only life
    _, info = env.reset(seed=0, options={"dealer": 2, "deck": deck})
    assert info["action_mask"].tolist() == env.action_masks().tolist() == [1, 0, 0, 0, 0, 0]
    assert env.step(0)[1:4] == (-0.5, True, False)
    assert {"type": "out", "seat": 1} in env.events()
    with pytest.raises(envs.InputError, match="call reset"):
        env.step(0)


def test_a_game_at_max_steps_truncates_and_pays_a_share():
    env = envs.gym_env("giardino_fiorito", 3, opponents=FirstLegal(), seat=2, max_steps=1)
    env.reset(seed=0, options={"dealer": 2, "lives": [1, 3, 3], "deck": ["5D", "5C", "5S", "5B", "6D", "1B"]})
    assert env.step(0)[1:4] == (0.25, False, True)


def test_without_a_seat_each_episode_draws_one_among_the_living():
    env = envs.gym_env("stop", 4, opponents="random")
    env.reset(seed=0)
    seats = [env.reset(options={"lives": [3, 0, 3, 3]})[1]["seat"] for _ in range(150)]
    assert set(seats) == {0, 2, 3}
    assert min(map(seats.count, (0, 2, 3))) > 30
    assert env.view()["seat"] == env.seat == seats[-1]


def test_a_copy_shares_what_never_changes_and_still_deals_the_next_game():
    env = envs.env("stop", 4)
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    assert twin._live.spec is env._live.spec
    assert "_blank" not in vars(twin._live)
    env.reset()
    twin.reset()
    assert twin.state().tolist() == env.state().tolist()


def test_a_copy_goes_on_identically_and_a_refused_call_changes_nothing():
    env = envs.gym_env("stop", 4, opponents="random", seat=1)
    env.reset(seed=3)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    with pytest.raises(envs.InputError, match="leaves seat 1 out"):
        env.reset(seed=4, options={"lives": [1, 0, 1, 1]})
    with pytest.raises(envs.InputError, match="actions run from 0 to 1"):
        env.step(2)
    assert [finish(twin) for twin in copies] == [finish(env)] * 2


def test_a_masked_action_is_replaced_and_marked_or_under_strict_refused():
    lenient, strict = (envs.gym_env("giardino_fiorito", seat=0, lives=1, strict=on) for on in (False, True))
    for env in lenient, strict:
        env.reset(seed=0, options={"dealer": 3})
    with pytest.warns(UserWarning, match="not legal"):
        info = lenient.step(5)[4]
    assert (info["illegal_action"], info["replaced_by"]) == (5, 3)
    with pytest.raises(envs.InputError, match="not legal"):
        strict.step(5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seat": 4}, "seat"),
        ({"opponents": "expret"}, "expert"),
        ({"opponents": "py:os:getcwd"}, "allow_code"),
    ],
)
def test_a_bad_seat_or_opponent_is_refused_at_once(options, cause):
    with pytest.raises(envs.InputError, match=cause):
        envs.gym_env("stop", 4, **options)


class InPython(agents.Agent):
    """The same play as a named agent's, without its compiled policy."""

    def __init__(self, name, game, players):
        self.agent = agents.load(name, game, players)

    def probabilities(self, observations, masks):
        return self.agent.probabilities(observations, masks)


@pytest.mark.parametrize(
    ("game", "players", "opponents"),
    [
        ("stop", 39, lambda *_: "expert"),
        ("giardino_fiorito", 3, lambda *_: "expert"),
        ("stop", 3, lambda *_: "pretrained"),
        ("stop", 39, lambda *table: InPython("random", *table)),
        ("stop", 4, lambda *table: ["threshold", Alternates(), InPython("pretrained", *table)]),
    ],
)
def test_the_opponents_make_the_moves_of_the_python_play_loop(game, players, opponents):
    opponents = opponents(game, players)
    env = envs.gym_env(game, players, opponents=opponents)
    spec = Spec.of(game, players)
    seated = opponents_at(opponents, spec)
    line_ups = around(players, len(seated)) + CALLER
    for seed in range(10):
        env.reset(seed=seed)
        finish(env)
        live = LiveTable(spec).reset(seed)
        seating = Seating(live, seated, lambda *_: [line_ups[env.seat]])
        while not (live.over or live.terminated[env.seat]):
            if live.turn == env.seat:
                seating.actions[0, 0] = np.flatnonzero(live.observe(env.seat)[1])[-1]
            seating.step()
        assert env._live.history == live.history
        assert env.events() == live.events(env.seat)


def test_in_a_line_up_only_the_agents_that_see_forced_moves_are_asked_about_them():
    class Counts(agents.Agent):
        calls = 0

        def probabilities(self, observations, masks):
            self.calls += 1
            return masks

    spared, asked = Counts(), Counts()
    asked.sees_forced_moves = True
    env = envs.gym_env("salta_cavallo", 3, opponents=[spared, asked])
    env.reset(seed=0)
    finish(env)
    assert spared.calls == 0 < asked.calls


def test_an_opponents_error_leaves_the_history_of_the_moves_before_it():
    class Fails(agents.Agent):
        def probabilities(self, observations, masks):
            raise KeyError

    env = envs.gym_env("giardino_fiorito", 4, opponents=[FirstLegal(), FirstLegal(), Fails()], seat=0)
    env.reset(seed=0, options={"dealer": 3})
    with pytest.raises(KeyError):
        env.step(0)
    assert len(env._live.history) == env._live.table.steps == 3


def test_a_network_that_gives_no_numbers_is_named():
    network = random_network(Spec.of("stop", 3))
    network.layers[0][0][:] = network.layers[-1][1][:] = np.nan
    with pytest.raises(envs.InputError, match=r"network: the agent gave the probabilities \[nan, nan\]"):
        envs.gym_env("stop", 3, opponents=network, seat=2).reset(seed=0, options={"dealer": 2})

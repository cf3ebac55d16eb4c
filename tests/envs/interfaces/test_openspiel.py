"""The games as OpenSpiel's, judged by OpenSpiel's own tests and algorithms."""

import pickle
import random
import runpy
import subprocess
import sys
from collections import Counter

import hidden_hands
import numpy as np
import pyspiel
import pytest
from cli import trevite
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts
from registered import EXAMPLES, own_registry  # noqa: F401
from scipy import stats

from trevite import agents, envs
from trevite.agents import exact
from trevite.envs.histories import suits_matter
from trevite.envs.spec import Spec

LE_HER = {"lives": 1, "ranks": 13, "ties": "first_loses"}
KEEP, SWAP = 0, 1


def after(game, *moves):
    state = game.new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


@pytest.mark.parametrize("game", ["stop", "giardino_fiorito", "salta_cavallo"])
@pytest.mark.parametrize("rules", [{"lives": 1}, {"max_steps": 5}], ids=str)
def test_openspiels_own_conformance_test_passes(game, rules):
    pyspiel.random_sim_test(envs.openspiel_game(game, 3, **rules), num_sims=2, serialize=True, verbose=False)


@pytest.mark.slow
def test_cfr_trains_at_le_her_and_openspiels_exploitability_of_its_policy_is_ours(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["openspiel_cfr.py", "3"])
    names = runpy.run_path(str(EXAMPLES / "openspiel_cfr.py"), run_name="__main__")
    rows = names["Trained"]().probabilities(names["observations"], None).tolist()
    policy = {
        each.information_state_string(): [*enumerate(row)]
        for each, row in zip(names["states"], rows, strict=True)
    }
    assert pyspiel.exploitability(names["game"], policy) == pytest.approx(2 * names["gain"], abs=1e-6)
    assert 0 < names["gain"] < exact.exploit(agents.load("random", "stop", 2, LE_HER)).gain / 4
    table = "--game=stop", "--players=2", *(f"--rule={key}={value}" for key, value in LE_HER.items())
    told = trevite("exploit", f"py:{EXAMPLES / 'openspiel_cfr.py'}:Trained", *table, "--json").json
    assert told["gain"] == pytest.approx(names["gain"])


def test_an_information_state_has_all_that_its_player_saw_and_nothing_else():
    game = envs.openspiel_game("stop", 3)

    def told(*moves):
        state = after(game, 2, *moves)
        return [(state.information_state_string(seat), state.observation_tensor(seat)) for seat in range(3)]

    def differ(first, second):
        return [one != two for one, two in zip(told(*first), told(*second), strict=True)]

    assert differ([5, 7, 7, 1, KEEP], [7, 7, 7, 2, KEEP]) == [True, False, False]
    assert differ([5, 7, 3, 1, SWAP], [6, 7, 3, 1, SWAP]) == [True, True, False]
    next_round = [KEEP, KEEP, KEEP, 4, 4, 4, 4]
    old, other = (told(first, 7, 3, 1, *next_round)[2] for first in (5, 6))
    assert (old[0] != other[0], old[1] == other[1]) == (True, True)


def test_a_state_has_the_engines_own_observation_view_and_payoffs():
    state, env = after(envs.openspiel_game("giardino_fiorito", 3), 2), envs.env("giardino_fiorito", 3)
    env.reset(seed=0, options={"dealer": 2})
    while not state.is_terminal():
        agent, seat = env.agent_selection, state.current_player()
        assert state.observation_tensor() == env.observe(agent)["observation"].tolist()
        assert state.view(seat) == env.view(agent)
        env.step(action := state.legal_actions()[-1])
        state.apply_action(action)
        card = [event["card"] for event in env.events(agent) if event["type"] == "card"][-1]
        state.apply_action(state.string_to_action(card))
    paid = [env.rewards[agent] for agent in env.possible_agents]
    assert state.returns() == pytest.approx(paid)


@pytest.mark.usefixtures("own_registry")
def test_a_draw_gives_a_rank_unless_a_rule_reads_suits(monkeypatch):
    assert after(envs.openspiel_game("stop", 2), 0, 5).chance_outcomes() == [
        (rank, pytest.approx((3 if rank == 5 else 4) / 39)) for rank in range(1, 11)
    ]
    assert len(after(envs.openspiel_game("giardino_fiorito", 2), 0, 0).chance_outcomes()) == 40
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    monkeypatch.setattr("trevite.envs.histories.TRIAL_GAMES", 50)
    envs.variant("stop", "dear_denari", penalty=lambda table, seat: 1 + (table.card[seat] == 4))
    with np.errstate(over="ignore"):
        assert suits_matter(Spec.of("dear_denari", 2))


def posterior(state, seat, indices):
    """By the outcomes at those indices of the history, their probability given the seat's information."""
    history = state.history()
    reached = {(): (after(state.get_game(), *history[: indices[0]]), 1.0)}
    for index in range(indices[0], len(history)):
        reached = {
            outcomes + (move,) * (index in indices): (other.child(move), chance * odds)
            for outcomes, (other, chance) in reached.items()
            for move, odds in (other.chance_outcomes() if other.is_chance_node() else [(history[index], 1)])
            if index in indices or move == history[index]
        }
    known = state.information_state_string(seat)
    chances = {
        key: chance
        for key, (other, chance) in reached.items()
        if other.information_state_string(seat) == known
    }
    return {outcomes: chance / sum(chances.values()) for outcomes, chance in chances.items()}


def assert_resampled_from_the_posterior(state, seat, indices, samples=1000):
    """`indices` are those of all the hidden outcomes. The first two are compared, to have enough of each."""
    rng = random.Random(0)
    others = [state.resample_from_infostate(seat, rng.random) for _ in range(samples)]
    assert {other.information_state_string(seat) for other in others} == {
        state.information_state_string(seat)
    }
    counts = Counter(tuple(other.history()[index] for index in indices[:2]) for other in others)
    expected = Counter()
    for outcomes, chance in posterior(state, seat, indices).items():
        expected[outcomes[:2]] += chance
    assert len(expected) > 1
    assert counts.keys() <= expected.keys()
    observed = [counts[outcomes] for outcomes in expected]
    assert stats.chisquare(observed, samples * np.array([*expected.values()])).pvalue > 1e-3


@pytest.mark.parametrize(
    ("rules", "moves", "seat", "hidden"),
    [
        ({}, [2, 5, 7, 3, 1, SWAP], 2, [1, 2, 4]),
        ({}, [2, 5, 7, 3, 1, KEEP, KEEP, KEEP, 4, 5, 6, 7, SWAP], 0, [8, 9, 11]),
        ({"max_steps": 2}, [2, 5, 7, 3, 1, KEEP, SWAP], 0, [2, 3, 4]),
    ],
    ids=["first round", "second round", "game over"],
)
def test_a_resampled_state_looks_the_same_and_has_each_deal_as_often_as_it_may(rules, moves, seat, hidden):
    state = after(envs.openspiel_game("stop", 3, **rules), *moves)
    assert_resampled_from_the_posterior(state, seat, hidden)


@pytest.mark.slow
@pytest.mark.usefixtures("own_registry")
def test_an_outside_games_hidden_dice_are_resampled_with_its_cards():
    """The second deal is made in a step that first sets a card aside and turns another."""
    hidden_hands.register()
    game = envs.openspiel_game("doubles", 2, lives=hidden_hands.WITH_DICE)
    first_round = [1, 0, 9, 1, 30, 0]  # the dealer, a die and a card for each seat, and a call
    assert_resampled_from_the_posterior(after(game, *first_round), 1, [1, 2])
    second_round = [0, 17, 2, 21, 0, 12]  # the last call, the turned card, and the same for each seat
    assert_resampled_from_the_posterior(after(game, *first_round, *second_round), 1, [8, 9])


def test_a_game_that_hides_only_the_deck_keeps_its_history():
    state = after(envs.openspiel_game("giardino_fiorito", 2), 1, 0, 9, 0, 30)
    assert state.resample_from_infostate(0, random.Random(0).random).history() == state.history()


@pytest.mark.slow
@pytest.mark.parametrize("players", [38, 39])
def test_resampling_deals_the_other_seats_new_ranks_at_a_full_table(players):
    rng = random.Random(0)
    ranks = [*rng.sample(4 * [*range(1, 10)], 36), 10, 10, 10, 10][: players + 1]  # no King stops a swap
    state = after(envs.openspiel_game("stop", players), players - 1, *ranks, KEEP, *[SWAP] * 20)
    seat = state.current_player()
    others = [state.resample_from_infostate(seat, rng.random) for _ in range(20)]
    assert {other.information_state_string(seat) for other in others} == {
        state.information_state_string(seat)
    }
    unchanged = np.array([other.history()[1 : players + 2] for other in others]) == ranks
    unchanged = np.delete(unchanged, [1, seat], axis=1)  # the two cards that it has held
    assert unchanged.mean() < 0.15  # a fresh deal repeats about one rank in nine


def test_a_state_in_the_middle_of_a_deal_has_its_cards_drawn_again():
    state, rng = after(envs.openspiel_game("stop", 3), 2, 5, 5), random.Random(0)
    pairs = [state.resample_from_infostate(0, rng.random).history()[1:] for _ in range(300)]
    assert stats.binomtest(sum(first == second for first, second in pairs), 300, 3 / 39).pvalue > 1e-3
    assert len({first for first, _ in pairs}) == 10


def test_information_set_search_swaps_an_asso_and_keeps_a_king():
    game, rng = envs.openspiel_game("stop", 2, **LE_HER), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 1.0, 80, random_state=rng)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random_sample))
    assert [bot.step(after(game, 1, rank, 6, 6)) for rank in (1, 13)] == [SWAP, KEEP]


def test_the_environment_of_openspiels_learners_plays_a_game():
    env = rl_environment.Environment(envs.openspiel_game("stop", 3, lives=1))
    step = env.reset()
    while not step.last():
        step = env.step([KEEP])
    assert sorted(step.rewards) == [-0.5, -0.5, 1]


def test_a_game_is_loaded_by_its_name_and_pickled():
    game = envs.openspiel_game("stop", 5, ranks=13)
    assert pyspiel.load_game(str(game)).spec == pickle.loads(pickle.dumps(game)).spec == game.spec


@pytest.mark.slow
def test_a_pickled_state_opens_in_a_new_process():
    state = after(envs.openspiel_game("stop", 2, **LE_HER), 1, 5, 7, 13, SWAP)
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).information_state_string(1), end='')"
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(state))
    assert printed.decode() == state.information_state_string(1)


def test_openspiels_playthrough_runs_to_the_end():
    playthrough = generate_playthrough.playthrough(
        str(envs.openspiel_game("stop", 2, **LE_HER)), None, seed=3
    )
    assert "IsTerminal() = True" in playthrough


def test_a_small_games_length_is_that_of_its_longest_history():
    assert envs.openspiel_game("stop", 2, **LE_HER).max_game_length() == 4  # the dealer, and three cards


def test_no_tensor_is_offered_as_an_information_state():
    game = envs.openspiel_game("stop", 2, **LE_HER)
    assert not game.get_type().provides_information_state_tensor
    with pytest.raises(envs.InputError, match="observation_tensor"):
        after(game, 1, 5, 7, 13).information_state_tensor()


def test_what_the_bridge_cannot_do_is_refused():
    with pytest.raises(envs.InputError, match="Manaccia does not move by turns"):
        envs.openspiel_game("manaccia")
    with pytest.raises(envs.InputError, match="action 11 is not among the legal ones"):
        after(envs.openspiel_game("stop"), 0, 11)

"""The games as OpenSpiel's, judged by OpenSpiel's own tests and algorithms."""

import pickle
import random
import runpy
import subprocess
import sys
from collections import Counter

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


def test_a_resampled_state_looks_the_same_and_has_each_hidden_card_as_often_as_it_may():
    state, rng = after(envs.openspiel_game("stop", 3), 2, 5, 7, 3, 1, SWAP), random.Random(0)
    others = [state.resample_from_infostate(2, rng.random) for _ in range(300)]
    assert {each.information_state_string(2) for each in others} == {state.information_state_string(2)}
    taken = Counter(each.history()[2] for each in others)
    expected = [300 * (3 if rank == 3 else 4) / 35 for rank in range(1, 10)]
    assert stats.chisquare([taken[rank] for rank in range(1, 10)], expected).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("players", [38, 39])
def test_resampling_deals_the_other_seats_new_ranks_at_a_full_table(players):
    rng = random.Random(0)
    ranks = rng.sample(4 * [*range(1, 11)], players + 1)
    state = after(envs.openspiel_game("stop", players), players - 1, *ranks, KEEP, SWAP)
    seat = state.current_player()
    others = [state.resample_from_infostate(seat, rng.random) for _ in range(20)]
    assert {other.information_state_string(seat) for other in others} == {
        state.information_state_string(seat)
    }
    unchanged = np.array([other.history()[5 : players + 2] for other in others]) == ranks[4:]
    assert unchanged.mean() < 0.15  # a fresh deal repeats one rank in ten


def test_draws_that_the_sampler_does_not_give_are_changed_one_by_one():
    """In the middle of a deal there is no view to give it."""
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

"""House rules that do what no shipped game does are played rightly, or refused."""

import dataclasses
import warnings

import numba
import numpy as np
import pytest
from registered import own_registry  # noqa: F401

from trevite import arena, envs
from trevite.agents import search
from trevite.envs import registry
from trevite.envs.drawing.artists import stage_for
from trevite.envs.engine import ASSO, leave, lives, rank, rule
from trevite.envs.engine.trials import random_games
from trevite.envs.manaccia import rules as manaccia
from trevite.envs.manaccia.recollection import misprediction
from trevite.envs.replay import read_replay
from trevite.envs.salta_cavallo import rules as salta
from trevite.envs.spec import Spec
from trevite.envs.stop import rules as stop

# Values of `max_steps` that switch on further rules of the one variant, so that it is compiled once.
LOW_CARDS_GO_OUT = 1001
TIES_ALTERNATE = 1002
COSTS = np.ones(14, np.int64)
players = 2  # a script's own variable, which no rule reads


def odd_deal(table):
    stop.deal(table)
    if table.max_steps == TIES_ALTERNATE:
        table.first_loses = not table.first_loses
    if table.max_steps == LOW_CARDS_GO_OUT and table.steps == 0:
        for seat in range(table.players):
            if rank(table.card[seat]) <= 5 and (seat != table.dealer or table.remaining == 1):
                leave(table, seat)
        table.turn = table.after[table.dealer]


def everyone_pays_for_an_asso(table, seat):
    salta.turn_card(table, seat)
    if rank(table.deck[table.drawn - 1]) == ASSO:
        for other in range(table.players):
            lives.pay_pot(table, other, table.lives[other])


@rule
def cost_by_rank(table, seat):
    return COSTS[rank(table.card[seat])] + 0 * table.players


def ties_always_cost(table):
    return True


def swap_only_on_even_steps(table, seat):
    return stop.swap_with_neighbour(table, seat) if table.steps % 2 == 0 else seat


def take_with_ends_exchanged(table, taker, reason):
    if table.pile > 12:  # which random play seldom reaches
        second = table.under[table.pile_first]
        table.deck[table.pile_first], table.deck[second] = table.deck[second], table.deck[table.pile_first]
    manaccia.take_pile(table, taker, reason)


@pytest.fixture(scope="module")
def odd_stop(own_registry):  # noqa: F811
    rules = {"anyone_would_survive": ties_always_cost, "swap_with_neighbour": swap_only_on_even_steps}
    envs.variant("stop-v0", "stop_odd", deal=odd_deal, **rules)
    return "stop_odd"


def test_the_last_players_share_the_win_when_they_go_out_together(odd_stop):
    env, endings = envs.env(odd_stop, players=3, lives=1), set()
    for seed in range(200):
        env.reset(seed=seed)
        payoffs = dict.fromkeys(env.agents, 0.0)
        for agent in env.agent_iter(100):
            _, reward, terminated, _, _ = env.last(observe=False)
            payoffs[agent] += reward
            env.step(None if terminated else 0)
        endings.add(tuple(sorted(payoffs.values())))
    assert endings - {(0, 0, 0)} == {(-0.5, -0.5, 1), (-0.5, 0.25, 0.25)}

    env = envs.env(odd_stop, players=2, lives=1)
    env.reset(seed=0, options={"dealer": 1, "deck": ["5D", "5C"]})
    env.step(0)
    env.step(0)
    assert list(env.rewards.values()) == [0, 0]
    assert (all(env.terminations.values()), any(env.truncations.values())) == (True, False)
    assert env.events("player_0")[-1] == {"type": "end", "last": None, "truncated": False}
    assert np.isfinite(env.observe("player_0")["observation"]).all()
    assert "share the result" in stage_for(env._live.spec.game)(env._live, 0).finale().text


@pytest.mark.slow
def test_an_agent_among_its_own_copies_wins_its_share_when_games_end_level(odd_stop):
    result = arena.evaluate("random", "random", game=odd_stop, players=2, rules={"lives": 1}, games=20_000)
    assert result.truncated == 0
    assert result.win_rate == pytest.approx(0.5, abs=0.012)  # a tenth of the games end level


def test_text_and_openspiel_also_share_the_win_of_a_game_that_ends_level(odd_stop):
    env = envs.text_env(odd_stop, players=2, lives=1, regret=False)
    endings = set()
    for seed in range(60):
        env.reset(seed=seed)
        while not env.step("[keep]")[0]:
            pass
        endings.add(tuple(env.close()[0].values()))
    assert endings == {(1, -1), (-1, 1), (0, 0)}

    pytest.importorskip("pyspiel")
    state = envs.openspiel_game(odd_stop, players=3, lives=1).new_initial_state()
    for move in (2, 1, 5, 5, 9, 0, 0, 0, 5, 5, 9, 0, 0):  # seat 0 loses the first round, and the others tie
        state.apply_action(move)
    assert state.is_terminal()
    assert state.returns() == [-0.5, 0.25, 0.25]


@pytest.mark.parametrize(
    ("deck", "payoffs"),
    [
        (["2D", "9C", "7S"], [-0.5, 1, -0.5]),  # the first deal puts one player out
        (["2D", "3C", "7S"], [-0.5, -0.5, 1]),  # it ends the game
        (["2D", "3C", "4S"], [0, 0, 0]),  # it puts everyone out
    ],
)
def test_players_whom_the_first_deal_puts_out_are_paid(odd_stop, deck, payoffs):
    env = envs.env(odd_stop, players=3, lives=1, max_steps=LOW_CARDS_GO_OUT)
    env.reset(seed=0, options={"dealer": 2, "deck": deck})
    paid = {}
    for agent in env.agent_iter(100):
        _, paid[agent], terminated, _, _ = env.last()
        env.step(None if terminated else 0)
    assert [paid[agent] for agent in env.possible_agents] == payoffs


def test_an_evaluation_counts_the_games_that_the_first_deal_ends(odd_stop):
    rules = {"lives": 1, "max_steps": LOW_CARDS_GO_OUT}
    result = arena.evaluate("random", "random", game=odd_stop, players=2, rules=rules, games=20_000)
    assert (result.truncated, result.win_rate) == (0, pytest.approx(0.5, abs=0.012))


@pytest.mark.usefixtures("own_registry")
def test_salta_cavallo_ends_level_when_a_rule_takes_everyones_last_life():
    envs.variant("salta_cavallo-v0", "salta_harsh", turn_card=everyone_pays_for_an_asso)
    env = envs.parallel_env("salta_harsh", players=3)
    env.reset(seed=0, options={"deck": ["1D"]})
    _, rewards, terminations, _, _ = env.step(dict.fromkeys(env.agents, 0))
    assert (list(rewards.values()), all(terminations.values())) == ([0, 0, 0], True)


def test_no_position_is_made_from_a_view_that_lacks_a_rules_memory(odd_stop):
    env = envs.env(odd_stop, players=3, max_steps=TIES_ALTERNATE)
    env.reset(seed=0)
    view = env.view(env.agent_selection)
    for use in envs.from_view, search.estimate, lambda view: envs.Batch.from_views([view]):
        with pytest.raises(envs.InputError, match=r"does not tell `table\.first_loses`"):
            use(view)
    with pytest.raises(envs.InputError, match="the next game would inherit it"):
        envs.Batch(odd_stop, 1, players=3, max_steps=TIES_ALTERNATE)


@pytest.mark.usefixtures("own_registry")
def test_games_that_a_seed_does_not_repeat_are_neither_reviewed_nor_replayed():
    envs.variant("stop-v0", "stop_numpy", penalty=lambda table, seat: np.random.randint(1, 3))
    with pytest.raises(envs.InputError, match="takes chance from NumPy"):
        arena.review("casual", game="stop_numpy", players=2)
    with pytest.raises(envs.InputError, match="cannot be played again"):
        read_replay({"format": 2, "game": "stop_numpy", "version": 0, "players": 2, "seed": 0, "actions": ""})


@pytest.mark.usefixtures("own_registry")
def test_a_change_to_what_a_rule_reads_is_never_ignored_in_silence(monkeypatch):
    monkeypatch.setitem(globals(), "COSTS", COSTS.copy())
    envs.variant("stop-v0", "stop_costs", penalty=cost_by_rank)
    envs.register(dataclasses.replace(registry.find("stop-v0"), name="own_costs", allowed=cost_by_rank))
    with warnings.catch_warnings(action="error"):
        for count in 2, 3:
            monkeypatch.setitem(globals(), "players", count)
            Spec.of("stop_costs", count)
            Spec.of("own_costs", count)

    COSTS[:4] = 3
    with pytest.warns(UserWarning, match="COSTS has changed.*call `variant` again"):
        Spec.of("stop_costs")
    with pytest.raises(envs.InputError, match="COSTS has changed since own_costs-v0 was first used"):
        Spec.of("own_costs")


@pytest.mark.usefixtures("own_registry")
def test_a_helper_with_a_signature_is_compiled_again_with_the_arrays_of_the_day():
    stakes = np.ones(1, np.int64)
    helper = numba.njit("int64(int64)")(lambda index: stakes[index])
    stakes[0] = 2
    envs.variant("stop-v0", "stop_helped", allowed=lambda table, seat, action: helper(0))
    assert registry.find("stop_helped").allowed(None, 0, 0) == 2


@pytest.mark.slow
def test_a_position_made_from_a_view_keeps_the_steps_that_a_rule_reads(odd_stop):
    env = envs.env(odd_stop, players=3)
    env.reset(seed=0, options={"dealer": 2, "deck": ["2D", "5C", "7S", "3S", "4S"]})
    for _ in range(3):
        env.step(0)
    for step in (3, 4):  # a swap at step 3 does nothing, and one at step 4 goes through
        view = env.view(env.agent_selection)
        assert view["steps"] == step
        resumed = envs.from_view(view, seed=1)
        mover = resumed.agent_selection
        assert resumed.view(mover) == view
        env.step(1)
        resumed.step(1)
        assert len(resumed.view(mover)["held"]) == len(env.view(mover)["held"]) == step - 2

    del view["steps"]
    with pytest.raises(envs.InputError, match="steps: is required"):
        envs.from_view(view)


def test_a_view_that_gives_its_steps_is_truncated_on_time():
    env = envs.env("stop", players=4, max_steps=3)
    env.reset(seed=0)
    env.step(0)
    assert "steps" not in env.view(env.agent_selection)
    resumed = envs.from_view(env.view(env.agent_selection) | {"steps": 2})
    resumed.step(0)
    assert all(resumed.truncations.values())


@pytest.mark.usefixtures("own_registry")
def test_recall_is_refused_under_a_rule_that_reorders_a_pile():
    envs.variant("manaccia-v0", "manaccia_mixed", take_pile=take_with_ends_exchanged)
    with pytest.raises(envs.InputError, match="do not come back in the order"):
        envs.env("manaccia_mixed", players=3, observation="recall").reset(seed=0)
    with pytest.raises(envs.InputError, match="do not come back in the order"):
        arena.evaluate("planner", "expert", game="manaccia_mixed", players=3, games=1)


@pytest.mark.parametrize("options", [{}, {"stay_in": True, "ranks": 3}, {"spoken_count": True}])
@pytest.mark.parametrize("players", [2, 9])
def test_recall_mispredicts_nothing_under_the_standard_rules(players, options):
    spec = Spec.of("manaccia", players, options)
    for table, events in random_games(spec.game, len(spec.moves), spec.blank(journal=True)):
        assert misprediction(table, events) is None
    assert any(event["type"] == "take" for event in events)
    other_matches = [event | {"match": not event["match"]} if "match" in event else event for event in events]
    assert misprediction(table, other_matches) == "other cards match the count"

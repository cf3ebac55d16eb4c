"""House rules that do what no shipped game does are played rightly, or refused."""

import numpy as np
import pytest
from registered import own_registry  # noqa: F401

from trevite import arena, envs
from trevite.envs.drawing.artists import stage_for
from trevite.envs.engine.trials import random_games
from trevite.envs.manaccia import rules as manaccia
from trevite.envs.manaccia.recollection import misprediction
from trevite.envs.spec import Spec
from trevite.envs.stop import rules as stop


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
    envs.variant("stop-v0", "stop_odd", **rules)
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


def test_an_agent_among_its_own_copies_wins_its_share_when_games_end_level(odd_stop):
    result = arena.evaluate("random", "random", game=odd_stop, players=2, rules={"lives": 1}, games=20_000)
    assert result.truncated == 0
    assert result.win_rate == pytest.approx(0.5, abs=0.012)  # a tenth of the games end level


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

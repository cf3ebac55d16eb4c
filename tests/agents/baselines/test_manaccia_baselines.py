import importlib.util
from pathlib import Path

import numpy as np
import pytest

from trevite import agents, arena, envs


@pytest.fixture(scope="module")
def tuner():
    found = importlib.util.spec_from_file_location(
        "tune_manaccia", Path(__file__).parents[3] / "benchmarks" / "tune_manaccia.py"
    )
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def move(name, glimpses, players=4, **rules):
    table = {"stacks": [5] * players, "pile": 1, "count": 1, "glimpses": glimpses, "rules": rules}
    return agents.load(name).move({"game": "manaccia", "seat": 0, **table})["move"]


def test_the_expert_sums_glimpses_where_casual_sees_only_the_last():
    assert (move("expert", [0.9, 0.9]), move("casual", [0.9, 0.9])) == ("slap", "wait")
    assert (move("expert", [-2.0, 1.7]), move("casual", [-2.0, 1.7])) == ("wait", "slap")


def test_the_expert_waits_for_more_evidence_at_a_larger_table():
    assert [move("expert", [1.6], players) for players in (2, 4, 10, 30)] == ["slap", "slap", "wait", "wait"]


@pytest.mark.parametrize("name", ["casual", "expert"])
def test_a_seat_with_perfect_sight_slaps_matches_at_once_and_nothing_else(name):
    assert [move(name, [seen], noise=[0, 3, 3, 3]) for seen in (1.0, -1.0)] == ["slap", "wait"]
    assert move(name, [1.0], noise=[3, 0, 0, 0]) == "wait"


def test_the_expert_slaps_at_once_where_a_false_slap_is_free():
    assert move("expert", [-3.0], false_slap_penalty=False) == "slap"


def test_the_expert_needs_less_evidence_where_fewer_ranks_make_a_match_likelier():
    assert [move("expert", [0.9], ranks=ranks) for ranks in (10, 3)] == ["wait", "slap"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "ranks"), [("casual", 10), ("expert", 10), ("expert", 3)])
def test_a_speaker_always_says_the_right_number(name, ranks):
    rules = {"spoken_count": True, "noise": 0, "ticks": 1, "ranks": ranks, "decks": 20 // ranks}
    env, agent = envs.parallel_env("manaccia", 2, **rules), agents.load(name, "manaccia", 2, rules)
    observations, _ = env.reset(seed=0)
    for _ in range(150):
        observations, *_ = env.step({player: agent.act(observations[player]) for player in env.agents})
    events = env.unwrapped.events("player_0")
    assert {event["number"] for event in events if "number" in event} == set(range(1, ranks + 1))
    assert {event["reason"] for event in events if "reason" in event} == {"slowest"}


@pytest.mark.parametrize(("stronger", "weaker"), [("casual", "random"), ("expert", "casual")])
def test_each_baseline_beats_the_one_below(stronger, weaker):
    assert arena.evaluate(stronger, weaker, game="manaccia", games=60).verdict == "better"


@pytest.mark.parametrize(("players", "games", "steps"), [(4, 600, 2700), (30, 100, 14_000)])
def test_a_game_lasts_as_many_steps_as_an_independent_simulation_found(tuner, players, games, steps):
    assert tuner.play(np.full(players, 1.4), games, seed=0)[1].mean() == pytest.approx(steps, rel=0.15)


@pytest.mark.parametrize(("players", "x", "games"), [(2, 1.3, 1000), (4, 1.4, 800), (10, 1.7, 400)])
def test_the_best_threshold_among_its_copies_is_near_the_independent_figure(tuner, players, x, games):
    assert tuner.losses_of_the_slower(x - 0.4, players, games, seed=1) < 0.5
    assert tuner.losses_of_the_slower(x + 0.4, players, games, seed=2) > 0.5
    assert agents.load("expert", "manaccia", players).threshold == pytest.approx(x, abs=0.11)

"""The test against real play, which every exact figure passes before it is used."""

import dataclasses

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from trevite.agents.exact import checking, exploit, methods
from trevite.agents.exact.building import tables
from trevite.agents.exact.building.ordering import backward_order
from trevite.agents.exact.checking import check_against_play
from trevite.agents.exact.graph import uniform_policy
from trevite.agents.exact.refusals import NotExact
from trevite.envs.spec import Spec

SPEC = Spec.of("stop", 2)


def response_to_random(spec):
    return methods.registered_solver(spec).action_values(lambda _, masks: uniform_policy(masks), spec)


def test_a_position_that_is_missing_is_noticed():
    right = response_to_random(SPEC)
    check_against_play(SPEC, right)
    with pytest.raises(NotExact, match="do not foresee"):
        check_against_play(SPEC, right._replace(keys=right.keys[1:], action_values=right.action_values[1:]))


def test_the_check_keeps_blas_to_one_thread(monkeypatch):
    threads = set()
    play = checking._play

    def watched_play(*arguments):
        threads.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return play(*arguments)

    monkeypatch.setattr(checking, "_play", watched_play)
    with threadpool_limits(2):
        check_against_play(SPEC, response_to_random(SPEC))
    assert threads == {1}


def test_a_win_rate_that_is_three_points_off_is_noticed():
    right = response_to_random(SPEC)
    with pytest.raises(NotExact, match="do not go as"):
        check_against_play(SPEC, right._replace(win_by_position=right.win_by_position + 0.03))


def test_wrong_values_are_noticed_where_the_win_rate_is_right():
    """With the two actions' values exchanged, random play has the same regrets on average."""
    right = response_to_random(SPEC)
    with pytest.raises(NotExact, match="do not go as"):
        check_against_play(SPEC, right._replace(action_values=right.action_values[:, ::-1]))


@pytest.mark.slow
def test_a_graph_that_fails_the_test_is_not_stored(tmp_path, monkeypatch):
    def disagree(*_, **__):
        raise NotExact("disagrees")

    monkeypatch.setenv("TREVITE_CACHE", str(tmp_path))
    monkeypatch.setattr(tables, "check_against_play", disagree)
    with pytest.raises(NotExact, match="disagrees"):
        tables.graph_of(Spec.of("stop", 2, {"lives": 1, "max_steps": 10_001}))
    assert [folder.name for folder in tmp_path.iterdir()] == ["surveys"]


@pytest.mark.slow
def test_an_own_solver_that_was_written_for_other_rules_gives_way_to_the_general_method(
    tmp_path, monkeypatch
):
    spec, other_rules = (Spec.of("stop", 2, {"max_steps": 10_002, "ranks": ranks}) for ranks in (10, 13))
    solver = methods.registered_solver(spec)
    stale = dataclasses.replace(
        solver, action_values=lambda policy, _: solver.action_values(policy, other_rules)
    )
    monkeypatch.setenv("TREVITE_CACHE", str(tmp_path))
    monkeypatch.setattr(methods, "part", lambda *_: stale)
    assert exploit("random", spec).best_response_win_rate == pytest.approx(0.7909471221, abs=1e-10)


def test_each_subgame_comes_after_those_that_it_leads_to_unless_they_lead_back():
    leads_to = [[1, 4], [2, 2], [3, 5], [1], [4, 5], []]
    first_exit = np.cumsum([0, *map(len, leads_to)], dtype=np.uint32)
    ordering = backward_order(first_exit, np.array(sum(leads_to, []), np.uint32), initial_subgames=1)  # noqa: RUF017
    components = np.split(ordering.order, ordering.first_of_component[1:-1])
    assert [component.tolist() for component in components] == [[5], [3, 2, 1], [4], [0]]

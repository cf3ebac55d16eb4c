import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from exact_tables import LE_HER

from trevite.agents.exact import cache, exploit, methods, solutions, solve
from trevite.agents.exact.building import tables
from trevite.agents.exact.building.builder import rules_hash
from trevite.agents.exact.cache import CacheFile, OncePerTable
from trevite.envs.spec import Spec

FIXTURE = Path(__file__).parents[2] / "fixtures" / "cache"


def forget():
    """All but the survey, which is the slowest part, and the check of Stop's own solver."""
    solutions._general_solution.forget()
    tables.graph_of.forget()


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Where Le Her's solution goes, in a cache that starts empty."""
    tables.survey_of(LE_HER)
    methods.own_solver(LE_HER)
    monkeypatch.setenv("TREVITE_CACHE", str(tmp_path / "cache"))
    forget()
    return CacheFile("solution", LE_HER, rules_hash(LE_HER)).path


@pytest.mark.slow
def test_nothing_that_is_stored_is_worked_out_again(stored, monkeypatch):
    def in_a_new_process():
        forget()
        tables.survey_of.forget()
        methods._check_solver.forget()
        solution = solve(LE_HER)
        rows = len(tables.graph_of(LE_HER).graph.keys)
        return solution.win_by_position, solution.gain, rows, exploit("casual", LE_HER).gain

    first = in_a_new_process()
    assert list(stored.parent.iterdir()) == [stored]
    for module, work in [
        (tables, "survey"),
        (tables, "build_graph"),
        (solutions, "equilibrium"),
        (methods, "check_against_play"),
    ]:
        monkeypatch.setattr(module, work, pytest.fail)
    assert in_a_new_process() == first


def test_a_thread_waits_for_another_that_works_on_its_table_and_for_no_other():
    started, may_finish, calls = threading.Event(), threading.Event(), []

    def work(spec):
        calls.append(spec)
        if spec == LE_HER:
            started.set()
            assert may_finish.wait(30)
        return spec.players

    once = OncePerTable(work, size=4)
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(once, LE_HER) for _ in range(2)]
        assert started.wait(30)
        assert once(Spec.of("stop", 3)) == 3
        may_finish.set()
        assert [answer.result() for answer in answers] == [2, 2]
    assert calls.count(LE_HER) == 1


def test_a_stored_solution_of_a_games_own_solver_still_holds_what_it_finds(monkeypatch):
    monkeypatch.setenv("TREVITE_CACHE", str(FIXTURE))
    read, fresh = CacheFile("solution", LE_HER, None).read().tensors, methods.own_solver(LE_HER).solve(LE_HER)
    np.testing.assert_allclose(read["strategy"], fresh.strategy, atol=1e-9)
    np.testing.assert_allclose(read["win_by_position"], fresh.win_by_position, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:-99] + bytes(range(99)),
        lambda data: b"text" * 99,
    ],
    ids=["empty", "truncated", "overwritten", "foreign"],
)
def test_a_damaged_file_is_worked_out_again_and_replaced(stored, damage):
    solve(LE_HER)
    whole = {path: path.read_bytes() for path in stored.parents[1].rglob("*.safetensors")}
    for path, content in whole.items():
        path.write_bytes(damage(content))
    forget()
    assert solve(LE_HER).win_by_position[0] == pytest.approx(11327 / 22100)
    assert len(whole) == 2
    assert {path: path.read_bytes() for path in whole} == whole


def test_the_file_of_another_table_is_not_trusted(stored):
    solve(LE_HER)
    other = Spec.of("stop", 2, {"lives": 1, "ranks": 13})
    assert rules_hash(other) != rules_hash(LE_HER)
    others_file = CacheFile("solution", other, rules_hash(other))
    shutil.copy(stored, others_file.path)
    assert others_file.read() is None


def test_solving_works_where_the_cache_cannot_be_written(stored):
    stored.parents[1].write_text("a file in the folder's place")
    assert solve(LE_HER).win_by_position[0] == pytest.approx(11327 / 22100)


def test_without_trevite_cache_the_users_cache_folder_is_used(tmp_path, monkeypatch):
    monkeypatch.delenv("TREVITE_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.cache_folder() == tmp_path / "trevite"

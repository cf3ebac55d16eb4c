from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from exact_tables import LE_HER

from trevite.agents.exact import cache, solutions, solve, stop
from trevite.envs.spec import Spec

FIXTURE = Path(__file__).parents[2] / "fixtures" / "cache"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Where Le Her's solution goes, in a cache that starts empty."""
    monkeypatch.setenv("TREVITE_CACHE", str(tmp_path / "cache"))
    solutions._outcome.cache_clear()
    return tmp_path / "cache" / "solutions" / cache.file_name(LE_HER)


def test_a_stored_solution_is_not_solved_again(stored, monkeypatch):
    first = solve(LE_HER)
    assert list(stored.parent.iterdir()) == [stored]
    solutions._outcome.cache_clear()
    monkeypatch.setattr(stop, "METHOD", replace(stop.METHOD, solve=pytest.fail))
    again = solve(LE_HER)
    assert (again.win_by_position, again.gain) == (first.win_by_position, first.gain)


def test_a_stored_file_of_each_format_still_holds_what_the_solver_finds(monkeypatch):
    monkeypatch.setenv("TREVITE_CACHE", str(FIXTURE))
    read, fresh = cache.read_solution(LE_HER), stop.METHOD.solve(LE_HER)
    np.testing.assert_allclose(read.strategy, fresh.strategy, atol=1e-9)
    np.testing.assert_allclose(read.win_by_position, fresh.win_by_position, atol=1e-12)
    first = safetensors.numpy.load_file(next(FIXTURE.glob("solutions/*.format1.safetensors")))
    np.testing.assert_allclose(first["strategy"], fresh.strategy, atol=1e-9)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:-99] + bytes(99),
        lambda data: b"text" * 99,
    ],
    ids=["empty", "cut", "zeroed", "foreign"],
)
def test_a_damaged_file_is_solved_again_and_replaced(stored, damage):
    solve(LE_HER)
    whole = stored.read_bytes()
    stored.write_bytes(damage(whole))
    solutions._outcome.cache_clear()
    assert solve(LE_HER).win_by_position[0] == pytest.approx(11327 / 22100)
    assert stored.read_bytes() == whole


def test_the_file_of_another_table_is_not_trusted(stored):
    solve(LE_HER)
    other = Spec.of("stop", 2, {"lives": 1, "ranks": 13})
    stored.rename(stored.with_name(cache.file_name(other)))
    assert cache.read_solution(other) is None


def test_solving_works_where_the_cache_cannot_be_written(stored):
    stored.parents[1].write_text("a file in the folder's place")
    assert solve(LE_HER).win_by_position[0] == pytest.approx(11327 / 22100)


def test_without_trevite_cache_the_users_cache_folder_is_used(tmp_path, monkeypatch):
    monkeypatch.delenv("TREVITE_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.cache_folder() == tmp_path / "trevite"

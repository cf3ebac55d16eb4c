import itertools

import pytest
from cli import trevite

from trevite.arena import bench
from trevite.envs.registry import find

BRIEFLY = "--seconds", 0.001, "--repeats", 1, "--json"


def test_trials_take_turns_and_the_warm_up_is_left_out_of_the_medians():
    readings = iter([1000, 1000, 5, 20, 1, 40, 3, 30])
    figures = bench.side_by_side([lambda _: next(readings)] * 2, seconds=1, repeats=3)
    assert figures == [bench.Figure(3, 1, 5), bench.Figure(30, 20, 40)]


def test_a_job_grows_until_it_fills_the_time():
    sizes = []
    trial = bench.sized_to_time(lambda size: sizes.append(size) or 100.0, min_size=4)
    assert (trial(2), sizes[-1]) == (100, 200)


def test_only_moves_with_a_choice_are_counted(monkeypatch):
    monkeypatch.setattr(bench.time, "perf_counter", itertools.count().__next__)  # each step takes a second
    assert bench.batch_trial(find("stop"), 4)(30) == bench.TABLES
    assert bench.parallel_trial(find("stop"), 4)(0) == 1
    # Those who have slapped can only wait.
    assert bench.TABLES < bench.batch_trial(find("manaccia"), 4)(30) < 4 * bench.TABLES


def test_bench_times_the_interfaces_of_every_game_at_4_and_30_players():
    rows = trevite("bench", "batch", "aec", "parallel", *BRIEFLY).json["results"]
    games = "stop", "giardino_fiorito", "salta_cavallo", "manaccia"
    timed = {(row["game"], row["players"], row["part"]) for row in rows if row["median"] > 0}
    assert timed >= set(itertools.product(games, (4, 30), ("batch", "aec", "parallel")))
    assert {row["unit"] for row in rows if row["game"] == "salta_cavallo"} == {"cards"}


@pytest.mark.slow
def test_bench_times_evaluation_and_trains_only_where_there_are_decisions():
    tables = "--game", "stop", "--game", "salta_cavallo", "--players", 4
    outcome = trevite("bench", "eval", "train", *tables, *BRIEFLY)
    rows = outcome.json["results"]
    assert "warning" not in outcome.err
    assert [(row["game"], row["part"], row["unit"]) for row in rows if row["median"] > 0] == [
        ("stop", "eval", "games"),
        ("stop", "train", "decisions"),
        ("salta_cavallo", "eval", "games"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bach"], "did you mean 'batch'"),
        (["--game", "stpo"], "did you mean 'stop'"),
        (["--players", 40], "2 to 39 players"),
        (["--seconds", "nan"], "seconds"),
        (["--repeats", 0], "repeats"),
        (["train", "--game", "salta_cavallo"], "no decisions"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_timed(arguments, cause):
    outcome = trevite("bench", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err

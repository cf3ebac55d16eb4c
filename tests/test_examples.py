"""Each script in examples/ runs, and does what it says."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from cli import trevite

from trevite import agents
from trevite.agents import exact

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_pettingzoo_loop_plays_to_one_winner():
    assert sorted(run("pettingzoo_loop.py")["payoffs"].values()) == pytest.approx([-1 / 3] * 3 + [1])


def test_stock_maskable_ppo_beats_random_play_after_learning_on_the_gymnasium_interface():
    names = run("maskable_ppo.py")
    assert names["payoff"] > 2 * names["margin"]


def test_the_custom_agent_beats_random_play_and_the_command_agrees(monkeypatch):
    result = run("custom_agent.py")["result"]
    assert result.ci95[0] > result.fair_share
    monkeypatch.chdir(EXAMPLES)
    table = "--game", "stop", "--players", 4, "--against", "random", "--games", result.games
    assert (
        trevite("eval", "py:custom_agent:SwapLowCards", *table, "--json").json["win_rate"] == result.win_rate
    )


def test_rollout_search_beats_the_casual_that_it_rolls_out_with():
    result = run("rollout_search.py")["result"]
    assert result.ci95[0] > result.fair_share


@pytest.mark.parametrize(("name", "decisions"), [("attention", 300_000), ("dqn", 400_000), ("nfsp", 900_000)])
def test_a_learners_stored_agent_comes_within_a_point_of_unexploitable(
    name, decisions, monkeypatch, tmp_path
):
    """An exact best response gains over 3 percentage points on `casual`, and over 29 on `random`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, str(decisions)])
    assert exact.exploit(agents.load(run(f"{name}.py")["run"].folder)).gain < 0.01


def test_nfsps_reservoir_keeps_a_uniform_sample_of_all_that_it_was_offered():
    reservoir = runpy.run_path(str(EXAMPLES / "nfsp.py"))["Buffer"](1000)
    np.random.seed(0)
    for first in range(0, 20_000, 400):
        reservoir.add_to_reservoir({"actions": first + np.arange(400)}, min_replacement=0)
    by_quarter = np.bincount(reservoir.columns["actions"] // 5000)
    assert by_quarter == pytest.approx([250] * 4, abs=50)


def test_psro_lowers_the_exact_exploitability_of_its_mixture():
    gains = run("psro.py")["gains"]
    assert gains[-1] < 0.001 < 0.1 < gains[0]

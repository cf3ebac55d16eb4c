"""Each script in examples/ runs, and does what it says."""

import runpy
import sys
from pathlib import Path

import pytest
from cli import trevite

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


def test_the_attention_network_learns_and_its_stored_agent_is_exploited(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["attention.py", "120000"])
    assert run("attention.py")["gain"] < 0.03
    assert len((EXAMPLES / "attention.py").read_text().splitlines()) < 40


def test_dqn_lowers_its_exact_exploitability(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["dqn.py", "40"])
    gains = run("dqn.py")["gains"]
    assert gains[-1] < 0.04 < 0.1 < gains[0]


def test_psro_lowers_the_exact_exploitability_of_its_mixture():
    gains = run("psro.py")["gains"]
    assert gains[-1] < 0.001 < 0.1 < gains[0]

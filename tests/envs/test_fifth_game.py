"""The example game, which the product knows nothing of, has every interface and command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from trevite import envs

ROOT = Path(__file__).parents[2]
TOUR = ROOT / "tests" / "support" / "fifth_game_tour.py"


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    """The tour fails unless the toy also passes PettingZoo's and Gymnasium's own checks."""
    folder = tmp_path_factory.mktemp("fifth")
    done = subprocess.run([sys.executable, TOUR], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "tour.json").read_text())


@pytest.mark.slow
def test_a_fifth_game_has_views_rewards_and_bots(tour):
    assert tour["view"].items() <= tour["rebuilt"].items()
    assert sorted(tour["payoffs"]) == [-0.5, -0.5, 1]
    assert tour["move"] == "higher"


def test_a_fifth_game_is_listed_drawn_and_replayed(tour):
    assert "alto_basso" in tour["games"]
    assert "4C" in tour["text"]
    assert tour["picture"][2] == 3
    assert tour["replay"].strip().endswith("wins.")


def test_a_fifth_game_is_evaluated_and_learned(tour):
    assert tour["eval"]["ci95"][0] > tour["eval"]["fair_share"]
    assert tour["trained"]["ci95"][0] > tour["trained"]["fair_share"]


def test_the_product_knows_nothing_of_the_toy(tour):
    with pytest.raises(envs.InputError, match="unknown game"):
        envs.env("alto_basso")
    parts = ["app", "serve", "train", "arena", "agents", "envs"]
    sources = [path for part in parts for path in (ROOT / part).rglob("*.py")]
    assert sources
    assert not [path for path in sources if "alto_basso" in path.read_text(encoding="utf-8")]

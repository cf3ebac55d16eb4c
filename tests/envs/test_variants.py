"""House rules: a game made from another by replacing a rule."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from browser_table import updates_of
from cli import trevite
from registered import own_registry  # noqa: F401
from tables import every_game

from trevite import agents, envs
from trevite.arena.charts import chart_text
from trevite.envs import registry
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.giardino_fiorito import rules as giardino
from trevite.envs.spec import Spec
from trevite.envs.stop import observation
from trevite.serve.table.menu import Menu

EXAMPLE = Path(__file__).parents[2] / "examples" / "house_rule.py"


def rank(card):
    """Named like a rule of the engine."""
    return 1


pytestmark = pytest.mark.usefixtures("own_registry")


@pytest.fixture(scope="module", autouse=True)
def example(own_registry):  # noqa: F811
    return runpy.run_path(str(EXAMPLE), run_name="__main__")


def after_a_round_of_keeps(game, lives, deck):
    env = envs.env(game, len(lives), render_mode="ansi")
    env.reset(seed=0, options={"dealer": len(lives) - 1, "lives": lives, "deck": deck})
    for _ in lives:
        env.step(0)
    return env


def test_the_example_evaluates_stops_own_expert_under_its_house_rule(example):
    assert example["result"].spec.game.id == "stop_asso-v0"
    assert example["result"].ci95[0] > example["result"].fair_share


@pytest.mark.parametrize(
    ("lives", "deck", "with_the_rule", "without"),
    [
        ([3, 3, 3], ["1D", "5C", "7S"], [1, 3, 3], [2, 3, 3]),
        ([3, 3, 3], ["2D", "5C", "7S"], [2, 3, 3], [2, 3, 3]),
        ([1, 3, 3], ["1D", "5C", "1S"], [0, 3, 1], [0, 3, 2]),
        ([2, 2], ["1D", "1C"], [2, 2], [1, 1]),
        ([1, 2, 1], ["1D", "1C", "1B"], [1, 2, 1], [0, 1, 0]),
        ([3, 2], ["1D", "1C"], [1, 0], [2, 1]),
    ],
    ids=["an Asso", "a 2", "a last life", "all out", "all out, unevenly", "all tie and one survives"],
)
def test_an_asso_costs_two_lives_in_the_variant_and_one_in_stop(lives, deck, with_the_rule, without):
    for game, left in ("stop_asso", with_the_rule), ("stop", without):
        view = after_a_round_of_keeps(game, lives, deck).view("player_0")
        assert (view["game"], view["lives"], sum(left) + view["pot"]) == (game, left, 3 * len(lives))


def test_a_variant_keeps_the_drawing_the_chart_and_the_browser_table():
    text = after_a_round_of_keeps("stop_asso", [3, 3, 3], ["1D", "5C", "7S"]).render()
    assert "Last showdown: 0=1D!" in text
    assert "In the last round, seat 0 lost 2 lives." in text
    assert "The chance to swap" in chart_text(agents.load("expert"), Spec.of("stop_asso", 3))
    menu = Menu(game="stop_asso", players=3, seed=0)
    assert "stop_asso" in [game["name"] for game in menu.describe()["games"]]
    match = menu.deal(menu.first)
    assert "House rule: Stop, where losing with an Asso costs two lives." in rules_of(match.live.spec)
    updates = list(updates_of(match))
    assert [
        choice.label for choice in next(update.prompt for update in updates if update.prompt).choices
    ] == [
        "Keep",
        "Swap",
    ]


def test_a_variant_tells_of_its_rules_by_its_summary_or_their_docstrings_or_their_names():
    def cheap(table, seat):
        """Losing is
        free.

        Not for players."""

    def nine_stops(table, seat): ...

    envs.variant("stop_asso", "told", penalty=cheap, swap_with_neighbour=nine_stops, deal=lambda table: None)
    game = registry.find("told")
    assert game.replaced == {"penalty", "swap_with_neighbour", "deal"}
    assert game.house_rules == (
        "Stop, where losing with an Asso costs two lives.",
        "Losing is free.",
        'The rule "swap with neighbour" is replaced by "nine stops".',
        'The rule "deal" is changed.',
    )


def test_a_variant_inherits_no_solver_weights_or_control_variate():
    assert registry.part(registry.find("stop"), "solver")
    assert not registry.part(registry.find("stop_asso"), "solver")
    assert "no pretrained agent" in trevite("eval", "pretrained", "--game=stop_asso").err
    envs.variant("giardino_fiorito", "timid", highest_stake=lambda table, seat: 1)
    assert registry.find("giardino_fiorito").add_luck
    assert not registry.find("timid").add_luck


def test_a_replacement_may_call_the_rule_that_it_replaces_and_be_replaced_in_turn():
    def one_less(table, seat):
        return max(1, giardino.highest_stake(table, seat) - 1)

    envs.variant("giardino_fiorito", "careful", highest_stake=one_less)
    envs.variant("careful", "bold", highest_stake=lambda table, seat: 3)
    for game, played in ("careful", 4), ("bold", 5):
        spec = Spec.of(game)
        records = spec.blank()
        records["lives"] = 3 if game == "careful" else 1
        assert spec.kernels.allowed(records, 0, 5) == played


def test_a_replaced_observation_is_also_the_start_of_the_raw_one():
    def blind(table, seat, out):
        observation.observe(table, seat, out)
        out[observation.CARD : observation.GAVE] = 0

    envs.variant("stop", "blind", observe=blind)
    for game, cards in ("stop", 1), ("blind", 0):
        env = envs.env("stop", observation="raw")
        env.reset(seed=0)
        for kind in "summary", "raw":
            seen = Spec.of(game).observed(kind).look(env._live.records, np.zeros(1, np.int64))[0][0]
            assert seen[observation.CARD : observation.GAVE].sum() == cards
            assert seen[observation.WAITING] == 1


def test_a_game_made_from_manaccia_is_reacted_to():
    envs.variant("manaccia", "slow_manaccia", by_lot=lambda table, slapped: 0)
    expert = agents.load("expert", game="slow_manaccia", rules={"noise": 0})
    assert [expert.react("3B", 3), expert.react("3B", 4)] == [300, None]
    assert agents.load("expert").react("3B", 3, game="slow_manaccia", rules={"noise": 0}) == 300


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        (
            "mine",
            {"penalties": lambda table, seat: 2},
            "penalties: Stop has no such rule; did you mean 'penalty'",
        ),
        ("mine", {"penalty": lambda table: 2}, r"penalty: must be a Python function of \(table, seat\)"),
        ("mine", {"penalty": 2}, "penalty: must be a Python function"),
        ("mine", {"penalty": lambda table, seat: rank(seat), "rank": lambda card: 1}, "rank: is the name of"),
        ("my stop", {}, "name: must be letters"),
        ("stop-v0", {}, "name: must be letters, digits and _, with no version"),
        ("mine", {"version": "1"}, "version: must be a whole number"),
    ],
)
def test_a_variant_that_cannot_be_made_is_refused_by_name_and_leaves_nothing(name, rules, message):
    before = registry.games()
    with pytest.raises(envs.InputError, match=message):
        envs.variant("stop", name, **rules)
    assert registry.games() == before


SCRIPT = """
import sys
import costs
from trevite import envs
from trevite.envs.spec import Spec
from trevite.envs.stop import observation

envs.variant("giardino_fiorito-v0", "mine", highest_stake=lambda table, seat: costs.top(table))
spec = Spec.of("mine")
print([int(spec.kernels.allowed(spec.blank(), 0, 5)), spec.kernels.allowed.stats.cache_hits.total()])
"""
COSTS = """
import sys
from trevite.common.compute.jit import rule

LESS = int(sys.argv[1])

@rule
def top(table):
    return 3 - LESS
"""


@pytest.mark.slow
def test_the_disk_cache_never_serves_a_house_rule_as_it_was_before_a_change(tmp_path, monkeypatch):
    def played_and_hits(less):
        command = [sys.executable, "-B", "script.py", str(less)]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "costs.py").write_text(COSTS)
    assert [played_and_hits(0), played_and_hits(0), played_and_hits(1)] == [[5, 0], [5, 1], [4, 0]]
    (tmp_path / "costs.py").write_text(COSTS.replace("3 - LESS", "1 + LESS"))
    assert played_and_hits(0) == [3, 0]


@every_game
def test_each_rule_that_a_games_page_lists_can_be_replaced(game):
    page = (EXAMPLE.parents[1] / "docs" / "games" / f"{game}.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)\((.*?)\)`", page.partition("## Replaceable rules")[2], re.MULTILINE)
    for name, given in listed:
        envs.variant(game, f"{game}_{name}", **{name: eval(f"lambda {given}: 0")})
        assert registry.find(f"{game}_{name}").replaced == {name}
    assert len(listed) > 4

"""The general method on games that have no solver. One variant holds all the house rules, to compile once."""

import numpy as np
import pytest
from exact_tables import Whimsical, within_chance
from registered import example_games, own_registry  # noqa: F401

from trevite import agents, envs
from trevite.agents.exact import can_exploit, exploit, is_cheap, solve
from trevite.agents.exact.exploitability import why_not_exploitable
from trevite.agents.exact.forest import grow_forest
from trevite.agents.exact.grower import Grower, rules_hash
from trevite.agents.exact.replies import best_reply
from trevite.agents.exact.tables import plan_of
from trevite.arena import evaluate
from trevite.arena.charts import chart_text
from trevite.envs.engine import ASSO, note, rank
from trevite.envs.engine.cards import CAVALLO, CODES
from trevite.envs.spec import Spec
from trevite.envs.stop import observation, rules
from trevite.envs.stop.table import KING_SHOWN, STOPPED

TWO_OF_COPPE = CODES["2C"]
FORGETS_GAVE, FORGETS_LIVES = 1, 4  # starting lives at which the observation is poorer


def penalty(table, seat):
    return 2 if rank(table.card[seat]) == ASSO or table.card[seat] == TWO_OF_COPPE else 1


def cavallo_stops_too(table, seat):
    neighbour = table.after[seat]
    if rank(table.card[neighbour]) != CAVALLO:
        return rules.swap_with_neighbour(table, seat)
    note(table, KING_SHOWN, neighbour, table.card[neighbour])
    rules.record_call(table, neighbour, STOPPED)
    return neighbour


def observe(table, seat, out):
    observation.observe(table, seat, out)
    if table.starting_lives == FORGETS_GAVE:
        out[observation.GAVE : observation.HEAD] = 0
    if table.starting_lives == FORGETS_LIVES:
        out[2] = out[observation.HEAD] = out[observation.HEAD + observation.SLOT] = 0


@pytest.fixture(scope="module", autouse=True)
def house(example_games):  # noqa: F811
    envs.variant("stop", "house", penalty=penalty, swap_with_neighbour=cavallo_stops_too, observe=observe)


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.parametrize("game", ["house", "alto_basso"])
def test_a_best_reply_wins_its_figure_in_the_engine(game, players):
    found = exploit(agents.load("casual", game, players, {"lives": 2}))
    played = evaluate(found.reply, "casual", games=100_000)
    assert found.gain > 0.01
    assert within_chance(played.win_rate, found.best_response_win_rate, played.games)


@pytest.mark.parametrize(
    ("game", "players", "most"), [("house", 2, 1e-9), ("alto_basso", 2, 1e-9), ("house", 3, 1e-5)]
)
def test_nothing_gains_on_the_solution(game, players, most):
    solution = solve(Spec.of(game, players, {"lives": 2}))
    assert -1e-12 < exploit(solution.agent).gain == solution.gain < most
    assert sum(solution.win_by_position) == pytest.approx(1, abs=1e-12)


def test_a_card_that_a_rule_singles_out_is_not_merged_with_its_rank():
    spec = Spec.of("house", 2, {"lives": 5})
    plan = plan_of(spec)
    assert [plan.alike[CODES[f"2{suit}"]] for suit in "DCSB"] == [8, 9, 8, 8]
    assert len(set(plan.alike[4:44])) == 11

    def gain(alike):
        return best_reply(Whimsical(), spec, grow_forest(Grower(spec, plan.cuts, alike), int)).gain

    assert exploit(Whimsical(), spec).gain == pytest.approx(gain(None), abs=1e-12)
    assert abs(gain(np.arange(64) & ~3) - gain(plan.alike)) > 1e-5


@pytest.mark.parametrize("lives", [FORGETS_GAVE, FORGETS_LIVES])
def test_an_observation_that_forgets_what_matters_gets_no_exact_figure(lives):
    spec = Spec.of("house", 2, {"lives": lives})
    assert not can_exploit(spec)
    assert not is_cheap(spec)
    with pytest.raises(envs.InputError, match="leaves out something"):
        exploit("random", spec)


def test_the_rules_hash_changes_with_a_house_rule():
    hashes = {rules_hash(Spec.of(game, 2)) for game in ("stop", "stop_asso", "house")}
    assert len(hashes) == 3


def test_a_chart_leaves_out_the_positions_that_a_strategy_never_meets():
    spec = Spec.of("house", 2, {"lives": 2})
    cavallo_taken = chart_text(solve(spec).agent, spec).splitlines()[-1]
    assert cavallo_taken.split() == ["9", *"-" * 10]


def test_a_forest_that_outgrows_its_estimate_gives_the_reason_and_no_figure(monkeypatch):
    monkeypatch.setattr("trevite.agents.exact.forest.MAX_BYTES", 1000)
    agent = agents.load("casual", "house", 2, {"lives": 7})
    assert can_exploit(agent.spec)
    assert "its trees take over" in why_not_exploitable(agent, agent.spec)
    assert not can_exploit(agent.spec)
